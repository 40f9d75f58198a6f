"""Email addresses as two words: the mailbox and the domain."""

import re
from collections.abc import Sequence

from stream_er.values.fillers import FILLERS, SQUASHED_FILLERS
from stream_er.values.folding import ascii_lines, squash

# Nan, Nat and Nil have mailboxes.
_NO_MAILBOX = (SQUASHED_FILLERS | FILLERS["mailbox"] | {""}) - {"nan", "nat", "nil", "ka", "nd"}
_NO_DOMAIN = frozenset(
    host + ending
    for host in FILLERS["mail host"]
    for ending in ("", "com", "org", "net", "example")
)
_TAG = re.compile(r"\+[a-z0-9._-]{0,64}@")
_SEPARATORS = re.compile(r"[\s,;|<>]+")


def normalise_emails(values: Sequence[str]) -> list[str]:
    text = _TAG.sub("@", ascii_lines(values).replace("mailto:", ""))
    emails = []
    for line in squash(text, keep=b"@ ,;|<>").split("\n"):
        mailbox, _, domain = line.partition("@")
        if not (mailbox.isalnum() and domain.isalnum()):
            emails.append(_read_untidy(line))
        elif mailbox in _NO_MAILBOX or domain in _NO_DOMAIN:
            emails.append("")
        else:
            emails.append(f"{mailbox} {domain}")
    return emails


def _read_untidy(line: str) -> str:
    """A list, an address after a display name, or one with a stray space or no @."""
    if squash(line) in SQUASHED_FILLERS:
        return ""
    if line.count("@") > 1 or "<" in line:
        addresses = [part for part in _SEPARATORS.split(line) if "@" in part]
    else:
        addresses = [line]
    found = []
    for address in addresses:
        mailbox, _, domain = map(squash, address.partition("@"))
        if mailbox not in _NO_MAILBOX and domain not in _NO_DOMAIN:
            found += [mailbox, domain]
    return " ".join(filter(None, found))
