"""`search`: by some words, or by a whole record."""

from pathlib import Path

import click

from stream_er.cli.stores import StoreAccess, print_json, say, store_options


def _by_column(values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.UsageError("write each value as COLUMN=VALUE")
    return dict(value.split("=", 1) for value in values)


@click.command()
@click.argument("terms", nargs=-1, required=True, metavar="(WORD... | COLUMN=VALUE...)")
@click.option(
    "--within",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="For words: the value to search within, if the store has that rule.",
)
@click.option("--offset", type=click.IntRange(0), help="For words: skip this many records.")
@click.option("--limit", type=click.IntRange(0), help="For words: show this many.  [default: 50]")
@store_options
def search(
    access: StoreAccess,
    terms: tuple[str, ...],
    within: tuple[str, ...],
    offset: int | None,
    limit: int | None,
) -> None:
    """Find stored records, as JSON.

    Given words, it shows the records that have them all, allowing for typos. Given values by
    column, it shows those that may be duplicates of that record. Nothing is added.
    """
    from stream_er.search.finding import PAGE, TextSearch
    from stream_er.search.local import find_without_engine
    from stream_er.storage.owner import owner_url

    if any("=" in term for term in terms):
        row = _by_column(terms)
        if within or offset is not None or limit is not None:
            raise click.UsageError("--within, --offset and --limit are for a search by words")
        with access.store_or_client() as store:
            return print_json(store.search(row))
    text, tenant = " ".join(terms), _by_column(within)
    offset, limit = offset or 0, PAGE if limit is None else limit
    findings, wanted = None, TextSearch(text, tenant, offset, limit)
    # A running service is asked instead, since a standby's files would lag.
    if isinstance(access.place, Path) and not owner_url(access.place):
        findings = find_without_engine(access.place, access.settings.input, wanted)
    if findings is None:
        with access.store_or_client() as store:
            findings = store.find(text, within=tenant, offset=offset, limit=limit)
    print_json(findings)
    if findings.unindexed:
        say(f"The service has yet to index {findings.unindexed:,} records. Search again soon.")
    if (end := offset + len(findings.found)) < findings.total:
        say(f"{len(findings.found):,} of {findings.total:,} records. --offset {end} shows more.")
