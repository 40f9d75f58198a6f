"""Tells the keys of entities, which are strong evidence, from the keys and times of rows."""

from collections.abc import Sequence

from stream_er.records import Record
from stream_er.values.headers import header_key, read_header
from stream_er.values.kinds import Kind
from stream_er.values.profiling import ColumnProfile
from stream_er.values.repeats import Repeats

_ENOUGH_TO_EXPECT_A_REPEAT = 100  # records


def check_for_keys(
    kind: Kind, column: str, profile: ColumnProfile, holders: Sequence[Record], repeats: Repeats
) -> Kind:
    """The guessed kind, or IDENTIFIER or IGNORED if the way that values repeat says so."""
    header = read_header(column)
    is_token = profile.shaped("token") > 0.8
    is_varied = profile.distinct >= 0.3 * profile.size
    if header.field.kind is Kind.IGNORED:
        key = header_key(column)
        may_be_key = key.endswith("id") and "row" not in key and (is_token or is_varied)
        return Kind.IDENTIFIER if may_be_key and repeats.mark_entities(column) else Kind.IGNORED

    is_open = header.concept in ("", "id", "code")
    if (is_open or kind is Kind.DATE) and profile.shaped("moment") > 0.8:
        return kind if is_varied and repeats.mark_entities(column) else Kind.IGNORED
    if not is_open:
        return kind

    is_counter = profile.shaped("integer") > 0.95 and len(holders) >= 3
    if is_token or (is_counter and repeats.counts_rows(column, holders)):
        return Kind.IDENTIFIER if repeats.mark_entities(column) else Kind.IGNORED
    if not is_varied or kind is not Kind.CODE:
        return kind
    is_named_key = header.concept == "id"
    is_long = profile.mean_length >= 7 and profile.of_one_length > 0.8
    if not is_named_key and (not is_long or profile.shaped("postcode") > 0.5):
        return kind
    marks_entities = repeats.mark_entities(column)
    if marks_entities is None and is_named_key and len(holders) >= _ENOUGH_TO_EXPECT_A_REPEAT:
        return Kind.IGNORED
    return Kind.IDENTIFIER if marks_entities else kind
