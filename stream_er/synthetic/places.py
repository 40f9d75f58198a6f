"""Invented addresses and phone numbers."""

import zlib
from typing import NamedTuple

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.vocabulary import PLACE_ENDINGS, STREET_TYPES, SURNAME_ENDINGS, Words

_STREET_TYPES = list(STREET_TYPES)


class Address(NamedTuple):
    number: int
    street: str
    street_type: str
    unit: str
    city: str
    postcode: str


class Places:
    def __init__(self, dice: Dice, cities: int = 2000) -> None:
        self._dice = dice
        self._cities = Words(dice, PLACE_ENDINGS, size=cities, flatness=2)
        self._streets = Words(dice, SURNAME_ENDINGS[:-2], size=20_000, flatness=15)

    def address(self, city: str | None = None) -> Address:
        dice = self._dice
        city = city or self._cities.draw()
        street = self._streets.draw()
        # A city has a run of postcodes, and a street lies in one of them.
        postcode = 1000 + zlib.crc32(city.encode()) % 98_000 + zlib.crc32(street.encode()) % 12
        unit = f"Apt {dice.between(1, 40)}" if dice.chance(0.12) else ""
        number = 1 + dice.rank(2000, 15)
        return Address(number, street, dice.favourite(_STREET_TYPES), unit, city, f"{postcode:05}")

    def move(self, old: Address) -> Address:
        return self.address(old.city if self._dice.chance(0.5) else None)

    def phone(self) -> str:
        """North American area codes with a 9 in the middle are reserved, so these ring nobody."""
        between = self._dice.between
        return f"{between(2, 9)}9{between(0, 9)}{between(2_000_000, 9_999_999)}"


def street_line(address: Address, dice: Dice, variation: float) -> str:
    """The address's first line, written another way with about the given probability."""
    kind = address.street_type
    if STREET_TYPES[kind] and dice.chance(variation):
        kind = STREET_TYPES[kind][0]
    line = f"{address.number} {address.street} {kind}"
    return f"{line}, {address.unit}" if address.unit and not dice.chance(variation) else line
