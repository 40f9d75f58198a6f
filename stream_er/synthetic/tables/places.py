"""Tables of firms, of their outlets, and of addresses."""

import zlib
from collections.abc import Iterator

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.places import Address, Places
from stream_er.synthetic.tables import rewriting as by
from stream_er.synthetic.tables.subject import Column, Row, Subject, differing_in
from stream_er.synthetic.vocabulary import (
    BRAND_ENDINGS,
    MEN,
    QUALIFIERS,
    SURNAME_ENDINGS,
    TRADES,
    Words,
    invent,
)

_NAME_ERRORS = (
    by.typo,
    by.typo,
    by.respace,
    by.drop_word,
    by.add_words,
    by.truncate,
    by.reword,
    by.acronym,
    by.abbreviate,
    by.reorder,
)
_ADDRESS_ERRORS = (by.typo, by.add_words, by.readdress)
_FORMS = ("Ltd", "Ltd", "Inc", "LLC", "GmbH", "Company", "")
_COMPASS = ("North", "South", "East", "West")
_UNITS = ("Apt", "Flat", "Unit", "Suite")


def firms(dice: Dice) -> Subject:
    """A firm may move or have several offices, so its name and its number decide."""
    is_registered = dice.chance(0.35)
    columns = [
        Column("company organisation name supplier", 1, _NAME_ERRORS, [by.shorten]),
        Column("registration_number vat reg", 0.999 * is_registered, [by.digit_slip]),
        *_location(dice, dice.pick((0.0, 0.9, 0.9)), moving=0.5),
        Column("phone", 0.4, [by.digit_slip], change=0.4),
        Column("website url", 0.3, (), [by.with_page], 0.25),
        Column(
            "officers contacts people", 0.15, change=0.1, is_context=True, shown=by.some_items(6)
        ),
        Column("codes classes products", 0.15, change=0.1, is_context=True, shown=by.some_items(9)),
        Column("sector category", 0.3, change=0.3),
    ]
    return Subject(
        columns,
        _firms(dice, is_registered),
        near_twin=differing_in("company registration_number website", "registration_number"),
    )


def outlets(dice: Dice) -> Subject:
    """A chain has many outlets and a road has many chains, so name and address both decide."""
    columns = [
        Column("name site_name business", 1, _NAME_ERRORS[:5], [by.shorten]),
        *_location(dice, 1, moving=0),
        Column("phone", 0.5, [by.digit_slip], change=0.2),
        Column("website url", 0.45, (), [by.with_page], 0.25),
        Column("listing slug path", 0.15, [by.with_page], [by.digit_slip], is_context=True),
        Column("sector category type", 0.4, change=0.4),
    ]
    return Subject(columns, _outlets(dice), near_twin=_next_outlet)


def addresses(dice: Dice) -> Subject:
    columns = _location(dice, 1, moving=0)
    if dice.chance(0.3):
        columns[:1] = [
            Column("house_number number no", 1),
            Column("road street", 1, [by.typo], [by.shorten]),
            Column("unit flat", 1),
        ]
    return Subject(columns, _addresses(dice), near_twin=_next_door)


def _location(dice: Dice, share: float, moving: float) -> list[Column]:
    mapped = 0.999 * dice.chance(0.3) * (not moving)  # what has coordinates stays there
    return [
        Column("address street addr", share, _ADDRESS_ERRORS, [by.shorten], moving, "city"),
        Column("city town", 0.85, [by.typo], change=moving or 0.03),
        Column("postcode zip", share * 0.7, [by.digit_slip], change=moving, changes_with="city"),
        Column("state region", 0.35, change=moving, changes_with="city"),
        Column("latitude lat", mapped, (), [by.resurvey], moving, "city"),
        Column("longitude lon", mapped, (), [by.resurvey], moving, "city"),
    ]


def _at(address: Address, side: str = "") -> Row:
    town, street = (zlib.crc32(name.encode()) for name in (address.city, address.street))
    road = f"{side} {address.street} {address.street_type}".strip()
    line = f"{address.number} {road}"
    if address.unit:
        line = f"{address.unit}, {line}" if town % 3 == 0 else f"{line} {address.unit}"
    along = address.number * 2e-5
    return {
        "address": line,
        "house_number": str(address.number),
        "road": road,
        "unit": address.unit,
        "city": address.city,
        "postcode": address.postcode,
        "state": address.city[:2].upper(),
        "latitude": f"{30 + town % 1500 / 100 + street % 97 / 1000 + along:.5f}",
        "longitude": f"{-120 + town % 4001 / 100 + street % 89 / 1000 + along:.5f}",
    }


def _next_door(row: Row, other: Row, dice: Dice) -> Row:
    """`row` may be given a side of the street or a flat, for its neighbour to differ in."""
    number, roll = row["house_number"], dice.roll()
    road, unit, twin = row["road"], row["unit"], dict(row)
    if roll < 0.4 and road.split()[0] not in _COMPASS:
        for place, side in zip((row, twin), dice.some(_COMPASS, 2), strict=True):
            place["road"] = f"{side} {road}"
    elif roll < 0.7 and not unit:
        marks = dice.pick(("ABCD", "1234", ["12", "14", "21"]))
        for place, mark in zip((row, twin), dice.some(marks, 2), strict=True):
            place["unit"] = f"Unit {mark}"
    else:
        twin["house_number"] = str(int(number) + dice.pick((1, 2, 2, 10)))
    for place in (row, twin):
        place["address"] = "{house_number} {road} {unit}".format_map(place).strip()
    return twin


def _next_outlet(row: Row, other: Row, dice: Dice) -> Row:
    changes = differing_in("name website listing", "name website listing phone", "address listing")
    if dice.chance(0.2):  # a counter inside the shop
        return row | {"name": f"{other['name']} at {row['name']}", "website": other["website"]}
    return changes(row, other, dice)


def _trading_name(dice: Dice, founders: Words) -> list[str]:
    trade, roll = dice.favourite(list(TRADES)), dice.roll()
    if roll < 0.1:
        return [dice.pick(("", "-", " ")).join(dice.some("ABCDEGHJKLMNPRSTVW", 3)), trade]
    if roll < 0.25:
        return [founders.draw(), "and", founders.draw()]
    if roll < 0.4:
        return [dice.favourite(list(QUALIFIERS)), founders.draw(), trade]
    if roll < 0.5:
        return [invent(dice, BRAND_ENDINGS)]
    return [founders.draw() if roll < 0.8 else invent(dice, BRAND_ENDINGS), trade]


def _firms(dice: Dice, is_registered: bool) -> Iterator[list[Row]]:
    places = Places(dice, int(dice.scale(5, 2000)))
    founders = Words(dice, SURNAME_ENDINGS, int(dice.scale(2000, 100_000)), 30)
    kinship, given, staff = dice.scale(0.05, 0.4), list(MEN), int(dice.scale(2, 12))
    while True:
        words, address, form = _trading_name(dice, founders), places.address(), dice.pick(_FORMS)
        family, phone, number = [], places.phone(), int(dice.digits(8))
        for place in range(dice.between(2, 5) if dice.chance(kinship) else 1):
            name, roll = words, dice.roll() if place else 1
            if roll < 0.1 and is_registered:  # a successor, which only its number tells apart
                pass
            elif roll < 0.35:  # a group's other company
                name = [*words, dice.pick([*TRADES, *QUALIFIERS, "II", "2"])]
            elif roll < 0.45:
                name = [dice.pick((founders.draw(), dice.pick(list(QUALIFIERS)))), *words]
            elif roll < 0.65:
                name = [words[0], dice.pick(list(TRADES))]
            elif roll < 1:  # a neighbour in the building
                name = _trading_name(dice, founders)
            family.append(
                _at(address if dice.chance(0.7) else places.move(address))
                | {
                    "company": " ".join([*name, form]).strip(),
                    "registration_number": str(number + place)
                    if dice.chance(0.2)
                    else dice.digits(8),
                    "phone": phone if dice.chance(0.4) else places.phone(),
                    "website": f"{name[0].replace(' ', '')}{name[-1]}.example".lower(),
                    "sector": name[-1] if name[-1] in TRADES else dice.favourite(list(TRADES)),
                    "officers": ", ".join(
                        f"{dice.favourite(given)} {founders.draw()}" for _ in range(staff)
                    ),
                    "codes": ", ".join(f"K{dice.rank(600, 30)}" for _ in range(12)),
                }
            )
        yield family


def _outlets(dice: Dice) -> Iterator[list[Row]]:
    places, founders = (
        Places(dice, int(dice.scale(3, 3000))),
        Words(dice, SURNAME_ENDINGS, 50_000, 30),
    )
    chains = [
        (_trading_name(dice, founders), places.phone()) for _ in range(int(dice.scale(8, 400)))
    ]
    in_chains, crowding = dice.pick((0.05, 0.3, 0.9, 0.98)), dice.scale(0.06, 0.7)
    has_local_names = dice.chance(0.4)
    while True:
        address, family = places.address(), list[Row]()
        for _ in range(dice.between(2, 6) if dice.chance(crowding) else 1):
            name, hotline = _trading_name(dice, founders), ""
            if dice.chance(in_chains):
                name, hotline = dice.favourite(chains)
            if hotline and has_local_names:
                name = [*name, dice.pick((founders.draw(), address.street, address.city))]
            if dice.chance(0.75):
                address = address._replace(number=address.number + dice.between(1, 90))
            elif family and dice.chance(0.2):  # or else it is in the same mall, or the same shop
                name = [*name, dice.pick(("at", "in", "inside")), family[-1]["name"]]
            chain_number = zlib.crc32(name[0].encode())
            family.append(
                _at(address)
                | {
                    "name": " ".join(name),
                    "phone": hotline if hotline[-1:] in set("123") else places.phone(),
                    "parent": hotline,
                    "listing": f"{address.city}/{address.number}{address.street}/{chain_number}",
                    "website": f"{''.join(name[:2])}.example".lower(),
                    "sector": name[-1] if name[-1] in TRADES else "Retail",
                }
            )
        yield family


def _addresses(dice: Dice) -> Iterator[list[Row]]:
    places, unit = Places(dice, int(dice.scale(1, 500))), dice.pick(_UNITS)
    longest, flats, sided = int(dice.scale(1, 120)), dice.pick((0.02, 0.1, 0.9)), dice.roll() * 0.4
    crowding = dice.pick((0.06, 0.3, 1.0))
    while True:
        first, step = places.address()._replace(unit=""), dice.pick((1, 2, 2, 10))
        size = dice.between(2, longest + 2) if dice.chance(crowding) else 1
        sides = dice.some(_COMPASS, 2) if dice.chance(sided) else [""]
        if dice.chance(flats):
            letter = dice.pick(("", "", "A", "0"))
            street = [
                first._replace(
                    number=first.number + n // 24 * step, unit=f"{unit} {n % 24 + 1}{letter}"
                )
                for n in range(size)
            ]
        else:
            start = dice.pick((1, first.number))
            street = [first._replace(number=start + n * step) for n in range(size)]
        yield [_at(address, side) for address in street for side in sides[: 1 + (size > 1)]]
