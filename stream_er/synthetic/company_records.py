"""Records of invented companies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from anyascii import anyascii

from stream_er.records import Record
from stream_er.synthetic import noise as slips
from stream_er.synthetic.assembly import Row, assemble, check_options, extra_copies
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.places import Address, Places, street_line
from stream_er.synthetic.vocabulary import (
    BRAND_ENDINGS,
    QUALIFIERS,
    SURNAME_ENDINGS,
    TRADES,
    Words,
    invent,
)

COMPANY_COLUMNS = ("company", "street", "city", "postcode", "phone", "website")

_TRADES, _QUALIFIERS = list(TRADES), list(QUALIFIERS)
_SHORT_FORMS = TRADES | QUALIFIERS | {"&": ["and"], "Brothers": ["Bros"]}
_LEGAL_FORMS = (
    ("Ltd", "Limited", "Ltd."),
    ("Inc", "Inc.", "Incorporated"),
    ("LLC", "L.L.C."),
    ("Corp", "Corporation", "Corp."),
    ("Co", "Company", "& Co."),
    ("GmbH", "G.m.b.H."),
    ("PLC", "plc", "P.L.C."),
    ("SA", "S.A."),
)
_MISSING = {"street": 0.15, "city": 0.08, "postcode": 0.15, "phone": 0.3, "website": 0.4}
_LARGE_SHARE = 0.01


class _Company(NamedTuple):
    words: tuple[str, ...]
    legal_forms: tuple[str, ...]
    address: Address
    phone: str


def companies(
    count: int,
    seed: int,
    *,
    columns: Sequence[str] = COMPANY_COLUMNS,
    duplicates: float = 0.4,
    noise: float = 1.0,
) -> list[tuple[Record, str]]:
    """Exactly `count` shuffled records, each with its true entity.

    The options are those of `people`, but one company in a hundred has up to 100 more records.
    """
    check_options(columns, COMPANY_COLUMNS, duplicates, noise)
    dice = Dice(seed)
    largest = min(100, count // 20) if duplicates else 0
    return assemble(_rows(dice, duplicates, noise, largest), count, columns, "companies", dice)


def _rows(dice: Dice, duplicates: float, noise: float, largest: int) -> Iterator[Row]:
    places = Places(dice)
    for number, company in enumerate(_register(dice, places)):
        entity = f"company-{number}"
        yield _write(company, dice, noise / 2), entity
        copies = extra_copies(dice, duplicates)
        if largest and dice.chance(_LARGE_SHARE):
            copies += dice.rank(largest, 20)
        for _ in range(copies):
            branch = company
            if dice.chance(0.1 * noise):
                branch = branch._replace(address=places.move(company.address))
            if dice.chance(0.12 * noise):
                branch = branch._replace(phone=places.phone())
            yield _write(branch, dice, noise), entity


def _register(dice: Dice, places: Places) -> Iterator[_Company]:
    """Companies whose names all differ, though often by one word only."""
    founders = Words(dice, SURNAME_ENDINGS, size=50_000, flatness=30)
    taken: set[tuple[str, ...]] = set()
    last = None
    while True:
        words, address = _name(dice, founders), places.address()
        roll = dice.roll()
        if last and roll < 0.06:  # another trade under the same name
            words = (last.words[0], dice.favourite(_TRADES))
        elif last and roll < 0.14:  # a rival in the same town
            words, address = (words[0], *last.words[1:]), places.address(last.address.city)
        elif last and roll < 0.22:  # the same office block
            address = last.address
        if words not in taken:
            taken.add(words)
            last = _Company(words, dice.favourite(_LEGAL_FORMS), address, places.phone())
            yield last


def _name(dice: Dice, founders: Words) -> tuple[str, ...]:
    trade, roll = dice.favourite(_TRADES), dice.roll()
    if roll < 0.3:
        return founders.draw(), trade
    if roll < 0.5:
        return invent(dice, BRAND_ENDINGS), trade
    if roll < 0.6:
        return (invent(dice, BRAND_ENDINGS),)
    if roll < 0.7:
        return founders.draw(), "&", founders.draw()
    if roll < 0.75:
        return founders.draw(), "Brothers", trade
    if roll < 0.9:
        return invent(dice, BRAND_ENDINGS), dice.favourite(_QUALIFIERS), trade
    return dice.favourite(_QUALIFIERS), dice.pick(_TRADES[6:]), dice.pick(_TRADES[:6])


def _write(company: _Company, dice: Dice, noise: float) -> dict[str, str]:
    host = anyascii("".join(company.words)).lower().replace("&", "")
    row = {
        "company": _write_name(company, dice, noise),
        "street": street_line(company.address, dice, 0.3 * noise).replace("Apt", "Suite"),
        "city": company.address.city,
        "postcode": company.address.postcode,
        "phone": company.phone,
        "website": f"https://www.{host}.example" if dice.chance(0.3 * noise) else f"{host}.example",
    }
    if dice.chance(0.1 * noise):
        row["street"] = slips.typo(row["street"], dice)
    if dice.chance(0.3 * noise):
        row["phone"] = slips.respell_phone(company.phone, dice)
    for column, rate in _MISSING.items():
        if dice.chance(min(rate * noise, 0.9)):
            row[column] = ""
    return row


def _write_name(company: _Company, dice: Dice, noise: float) -> str:
    words = [
        _SHORT_FORMS[word][0] if _SHORT_FORMS.get(word) and dice.chance(0.25 * noise) else word
        for word in company.words
    ]
    if len(words) > 2 and "&" not in company.words and dice.chance(0.08 * noise):
        words.pop()
    name = " ".join(words)
    if dice.chance(0.15 * noise):
        name = slips.typo(name, dice)
    if dice.chance(0.03 * noise):
        name = f"The {name}"
    if not dice.chance(0.3 * noise):
        forms = company.legal_forms
        name = f"{name} {dice.pick(forms) if dice.chance(0.6 * noise) else forms[0]}"
    return name.upper() if dice.chance(0.12 * noise) else name
