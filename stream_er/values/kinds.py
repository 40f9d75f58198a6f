"""What a column can hold."""

from enum import IntEnum

from stream_er.errors import SettingsError


class Kind(IntEnum):
    """The numbers are stored in model bundles, so they never change."""

    TEXT = 0
    GIVEN_NAME = 1
    SURNAME = 2
    NAME = 3  # a person's whole name
    ORGANISATION = 4
    ADDRESS = 5  # a street address
    DATE = 6
    BIRTH_DATE = 7
    PHONE = 8
    EMAIL = 9
    NUMBER = 10  # a quantity, for which near is similar
    CODE = 11  # a label that many may share, such as a postcode or a model number
    IDENTIFIER = 12  # a code that belongs to one entity, such as a national id
    IGNORED = 13
    COORDINATE = 14  # a latitude or longitude, in degrees


KINDS_BY_NAME = {kind.name.lower(): kind for kind in Kind}
DATE_KINDS = frozenset({Kind.DATE, Kind.BIRTH_DATE})
PERSON_KINDS = frozenset({Kind.GIVEN_NAME, Kind.SURNAME, Kind.NAME})

_OTHER_SPELLINGS = {"organization": Kind.ORGANISATION, "ignore": Kind.IGNORED}


def parse_kind(name: str) -> Kind:
    """The kind that a setting names, such as `birth_date` or `Birth date`."""
    key = name.strip().lower().replace("-", "_").replace(" ", "_")
    kind = KINDS_BY_NAME.get(key, _OTHER_SPELLINGS.get(key))
    if kind is None:
        raise SettingsError(f"unknown kind {name!r}: use one of {', '.join(KINDS_BY_NAME)}")
    return kind
