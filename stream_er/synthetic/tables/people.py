"""Tables of people: registers, customers, patients and contact lists."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

from msgspec.structs import replace

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.places import Places, street_line
from stream_er.synthetic.population import Person, Population
from stream_er.synthetic.tables import rewriting as by
from stream_er.synthetic.tables.subject import Column, Row, Subject
from stream_er.synthetic.vocabulary import BRAND_ENDINGS, MEN, PLACE_ENDINGS, TRADES, WOMEN, Words

_GIVEN_ERRORS = (*by.NAME_ERRORS, by.nickname, by.nickname, by.initial, by.middle_name)
_STREET_ERRORS = (by.typo, by.typo, by.digit_slip, by.readdress)
_BIRTH = ("dob", "birth_year", "birth_month", "birth_day")
_PLACEHOLDERS = ("Baby", "Infant", "Twin", "Baby Twin")


def people(dice: Dice) -> Subject:
    if dice.chance(0.35):
        errors = (*_GIVEN_ERRORS, by.typo, by.add_words, by.new_surname)
        names = [Column("full_name name customer holder", 1, errors, [by.surname_first])]
    else:
        names = [
            Column("first_name given_name forename", 1, _GIVEN_ERRORS),
            Column("middle_name", 0.2, [by.typo], [by.initial], 0.03),
            Column("surname last_name", 1, by.NAME_ERRORS, change=0.07),
            Column("suffix", 0.3),
        ]
    births = [Column("dob birth_date", 0.75, [by.date_slip])]
    if dice.chance(0.3):
        births = [
            Column(
                f"birth_{part} {part}_born b{part[0]}",
                0.95,
                [by.off_by_one, by.wrong_digit],
                change=0.03,
            )
            for part in ("year", "month", "day")
        ]
    # Some forms ask for little, and some for everything.
    home, contact, work = (dice.pick((0.0, 0.0, 0.5, 0.95, 0.95)) for _ in range(3))
    are_numbered, has_gender = dice.chance(0.3), dice.chance(0.45)
    columns = [
        *names,
        *births,
        Column("gender sex", 0.999 * has_gender, change=0.005),
        Column("city town", 0.7, [by.typo], change=0.35),
        Column("street address", home, _STREET_ERRORS, [by.shorten], 0.4, "city"),
        Column("building address_2", home * 0.2, [by.typo], change=0.4, changes_with="city"),
        Column("postcode zip", home * 0.9, [by.digit_slip], change=0.4, changes_with="city"),
        Column("birth_place", 0.12, [by.typo], change=0.1),
        Column("nationality country", 0.15, change=0.02),
        Column("state", home * 0.3, change=0.4, changes_with="city"),
        Column("email", contact, [by.typo], change=0.4),
        Column("work_email", contact * 0.2, [by.typo], change=0.3),
        Column("phone home_phone", contact * 0.9, [by.digit_slip], change=0.3),
        Column("mobile", contact * 0.3, [by.digit_slip], change=0.3),
        Column("national_id ssn passport", 0.999 * are_numbered, [by.digit_slip], change=0.02),
        Column("occupation", work * 0.25, [by.typo], change=0.3),
        Column("employer", work * 0.2, [by.typo], [by.shorten], 0.3),
    ]
    if dice.chance(0.12):  # a list of addresses or numbers, perhaps with one more column
        key = dice.pick(("email", "phone"))
        contact_column = next(column for column in columns if column.key == key)
        own_errors = [*contact_column.errors] * dice.chance(0.3)
        columns = [contact_column._replace(share=1, errors=own_errors, change=0)]
        columns += dice.some([*names, *births], dice.pick((0, 0, 1)))
        return Subject(columns, _families(dice, False), near_twin=_next_desk)
    near_twin = partial(_near_twin, are_numbered=are_numbered, has_gender=has_gender)
    return Subject(columns, _families(dice, are_numbered), has_namesakes=True, near_twin=near_twin)


def _families(dice: Dice, are_numbered: bool) -> Iterator[list[Row]]:
    population = Population(dice, int(dice.scale(80, 200_000)), dice.pick((0.0, 0.5, 0.8, 1.0)))
    kinship = dice.pick((0.15, 0.4, 1.0, 1.0, 2.0, 3.0))
    twins = dice.pick((0.04, 0.08, 0.15))
    places, firms = Places(dice), Words(dice, BRAND_ENDINGS, 3000, 4)
    towns = Places(dice, int(dice.scale(5, 2000)))
    nations = Words(dice, PLACE_ENDINGS, 80, 1)
    given_names, trades = [*MEN, *WOMEN], list(TRADES)
    while True:
        group = _entwined(list(population.group(kinship)), twins, are_numbered, dice)
        town, employer = towns.address(), f"{firms.draw()} {dice.favourite(trades)}"
        nation, rows = nations.draw(), []
        for person in group:
            born, is_home = date.fromordinal(person.born), person.address == group[0].address
            place = town if is_home or dice.chance(0.5) else towns.address()
            middle = dice.favourite(given_names) if dice.chance(0.5) else ""
            is_colleague = len(group) > 3 and dice.chance(0.7)
            rows.append(
                {
                    "full_name": f"{person.given} {person.surname} {person.suffix}".strip(),
                    "first_name": person.given,
                    "middle_name": middle,
                    "surname": person.surname,
                    "suffix": person.suffix,
                    **_born(born),
                    "gender": person.gender,
                    "street": street_line(person.address, dice, 0),
                    "building": f"{person.address.street[::-1].title()} House",
                    "city": place.city,
                    "postcode": place.postcode,
                    "birth_place": dice.pick((town, towns.address())).city,
                    "nationality": nation,
                    "state": place.city[:2].upper(),
                    "email": person.email,
                    "work_email": f"{person.given[0]}{person.surname}@{firms.draw()}.example",
                    "phone": person.phone,
                    "mobile": places.phone(),
                    "national_id": person.national_id,
                    "occupation": dice.favourite(trades),
                    "employer": employer if is_colleague else f"{firms.draw()} {dice.pick(trades)}",
                }
            )
        yield rows


def _near_twin(row: Row, other: Row, dice: Dice, *, are_numbered: bool, has_gender: bool) -> Row:
    """A colleague, spouse, child or twin, for whom somebody has copied the first one's details."""
    if other["first_name"] == row["first_name"]:
        return row
    given, roll = ("first_name", "middle_name", "gender"), dice.roll()
    if roll < 0.25:
        changed = {key: other[key] for key in (*given, "surname", *_BIRTH)}
    elif roll < 0.45:
        changed = {key: other[key] for key in (*given, *_BIRTH)}
    elif roll < 0.57:
        changed = {key: other[key] for key in given}
    elif roll < 0.68 and are_numbered:
        changed = {"first_name": dice.pick("BDJKLMRT") + row["first_name"][1:]}
    elif roll < 0.85 and (has_gender or are_numbered):
        name = row["first_name"] + dice.pick(("a", "e", "ia"))
        changed = {"first_name": name, "gender": "MF"[row["gender"] == "M"]}
        changed |= {"middle_name": other["middle_name"]}
    else:
        born = date.fromisoformat(row["dob"]) + timedelta(dice.between(7000, 13_000))
        changed = _born(born)
    next_id = str(int(row["national_id"]) + 1)
    twin = (
        row
        | changed
        | {"work_email": other["work_email"], "email": dice.pick((row, other))["email"]}
    )
    twin["national_id"] = next_id if dice.chance(0.5) and roll < 0.85 else other["national_id"]
    return twin | {"full_name": f"{twin['first_name']} {twin['surname']}".strip()}


def _next_desk(row: Row, other: Row, dice: Dice) -> Row:
    mailbox, domain = row["email"].split("@")
    email = f"{other['first_name'].lower()}.{mailbox.split('.')[-1]}@{domain}"
    return other | {"email": email, "phone": str(int(row["phone"]) + dice.between(1, 20))}


def _born(day: date) -> Row:
    return dict(zip(_BIRTH, map(str, (day, day.year, day.month, day.day)), strict=True))


def _entwined(group: list[Person], twins: float, are_numbered: bool, dice: Dice) -> list[Person]:
    """Relatives share more than a home: a mailbox, a run of numbers, or names that rhyme."""
    first, has_one_mailbox = group[0], dice.chance(0.25)
    for place, person in enumerate(group[1:], 1):
        if person.address != first.address:
            if dice.chance(0.15):  # namesakes who were both given the first of January
                born = date(date.fromordinal(first.born).year, 1, 1).toordinal()
                group[0], group[place] = replace(first, born=born), replace(person, born=born)
            continue
        if place == 1 and not person.suffix and dice.chance(twins):
            person = replace(person, born=first.born, surname=first.surname, phone=first.phone)
        if has_one_mailbox:
            person = replace(person, email=first.email, phone=first.phone)
        if dice.chance(0.5 if person.born == first.born else 0.1):
            person = replace(person, national_id=str(int(first.national_id) + place))
        if person.born == first.born and person.given != first.given and dice.chance(0.4):
            if person.gender != first.gender:
                ending = dice.pick(("a", "e", "ia")) if dice.chance(0.5) else ""
                person = replace(person, given=first.given + ending if ending else person.given)
            elif dice.chance(0.6):
                label, marks = dice.pick(_PLACEHOLDERS), dice.pick(("AB", "AB", "12"))
                group[0] = replace(first, given=f"{label} {marks[0]}")
                person = replace(person, given=f"{label} {marks[1]}")
            elif are_numbered:
                person = replace(person, given=dice.pick("BDKLMRT") + first.given[1:])
        group[place] = person
    return group
