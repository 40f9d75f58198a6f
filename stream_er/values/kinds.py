"""What a column can hold."""

from enum import IntEnum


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
