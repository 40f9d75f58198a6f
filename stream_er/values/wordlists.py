"""The word lists in `lists/`: entries between commas, with `#` comments."""

from pathlib import Path

_FOLDER = Path(__file__).parent / "lists"


def read_groups(name: str) -> dict[str, list[str]]:
    """Entries by heading, from lines of `heading: entry, entry`. A heading may come again."""
    groups: dict[str, list[str]] = {}
    for line in (_FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            heading, _, entries = line.partition(":")
            groups.setdefault(heading, []).extend(entry.strip() for entry in entries.split(","))
    return groups


def read_spellings(name: str) -> dict[str, str]:
    """Each entry's heading."""
    return {entry: heading for heading, group in read_groups(name).items() for entry in group}
