"""One spelling for each value."""

from collections.abc import Callable, Sequence

from stream_er.values.addresses import normalise_addresses
from stream_er.values.codes import normalise_codes
from stream_er.values.dates import normalise_dates
from stream_er.values.emails import normalise_emails
from stream_er.values.field import Field
from stream_er.values.fillers import blank_hashed
from stream_er.values.kinds import Kind
from stream_er.values.names import normalise_names
from stream_er.values.organisations import normalise_organisations
from stream_er.values.phones import normalise_phones
from stream_er.values.quantities import normalise_coordinates, normalise_numbers
from stream_er.values.text import normalise_text

_NORMALISERS: dict[Kind, Callable[[Sequence[str], Field], list[str]]] = {
    Kind.TEXT: normalise_text,
    Kind.GIVEN_NAME: lambda values, _: normalise_names(values),
    Kind.SURNAME: lambda values, _: normalise_names(values),
    Kind.NAME: lambda values, _: normalise_names(values),
    Kind.ORGANISATION: lambda values, _: normalise_organisations(values),
    Kind.ADDRESS: lambda values, _: normalise_addresses(values),
    Kind.DATE: normalise_dates,
    Kind.BIRTH_DATE: normalise_dates,
    Kind.PHONE: lambda values, _: normalise_phones(values),
    Kind.EMAIL: lambda values, _: normalise_emails(values),
    Kind.NUMBER: lambda values, field: normalise_numbers(values, field.decimal_comma),
    Kind.COORDINATE: lambda values, _: normalise_coordinates(values),
    Kind.CODE: normalise_codes,
    Kind.IDENTIFIER: normalise_codes,
    Kind.IGNORED: lambda values, _: [""] * len(values),
}


def normalise(values: Sequence[str], field: Field) -> list[str]:
    """Each value as words of [a-z0-9] between single spaces, with "." only between digits.

    A negative quantity starts with "-". An empty result is no evidence. A result depends only on
    its own value and on the field.
    """
    if not values:
        return []
    results = _NORMALISERS[field.kind](values, field)
    return blank_hashed(results, field.fillers) if field.fillers else results
