"""Records of invented people, as several systems would have written them down."""

from collections.abc import Iterator, Sequence
from datetime import date

from stream_er.records import Record
from stream_er.synthetic import noise as slips
from stream_er.synthetic.assembly import Row, assemble, check_options, extra_copies
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.places import street_line
from stream_er.synthetic.population import Person, Population
from stream_er.synthetic.vocabulary import MEN, WOMEN

_USUAL_COLUMNS = ("first_name", "surname", "dob", "street", "city", "postcode", "email", "phone")
PERSON_COLUMNS = (*_USUAL_COLUMNS, "full_name", "gender", "national_id")

_NICKNAMES = WOMEN | MEN
_MISSING = {
    "dob": 0.08,
    "street": 0.07,
    "city": 0.04,
    "postcode": 0.08,
    "email": 0.22,
    "phone": 0.22,
    "gender": 0.08,
    "national_id": 0.25,
}
_FILLERS = {"dob": "1900-01-01", "phone": "000-000-0000", "postcode": "00000"}


def people(
    count: int,
    seed: int,
    *,
    columns: Sequence[str] = _USUAL_COLUMNS,
    duplicates: float = 0.4,
    noise: float = 1.0,
) -> list[tuple[Record, str]]:
    """Exactly `count` shuffled records, each with its true entity.

    About the share `duplicates` of them repeat a person. `noise` scales every kind of error
    and change: at 0 a person's records are identical, and at 2 they differ twice as often.
    """
    check_options(columns, PERSON_COLUMNS, duplicates, noise)
    dice = Dice(seed)
    return assemble(_rows(dice, duplicates, noise), count, columns, "people", dice)


def _rows(dice: Dice, duplicates: float, noise: float) -> Iterator[Row]:
    population = Population(dice)
    for number, person in enumerate(population):
        entity = f"person-{number}"
        yield _write(person, dice, noise / 2), entity
        for _ in range(extra_copies(dice, duplicates)):
            person = population.later(person, noise)
            yield _write(person, dice, noise), entity


def _write(person: Person, dice: Dice, noise: float) -> dict[str, str]:
    roll = dice.roll
    given, surname = _write_names(person, dice, noise)
    born = date.fromordinal(person.born)
    if roll() < 0.06 * noise:
        born = slips.date_slip(born, dice)
    row = {
        "first_name": given,
        "surname": surname,
        "full_name": f"{surname}, {given}" if roll() < 0.1 * noise else f"{given} {surname}",
        "gender": person.gender,
        "dob": slips.respell_date(born, dice) if roll() < 0.1 * noise else born.isoformat(),
        "street": street_line(person.address, dice, 0.3 * noise),
        "city": person.address.city,
        "postcode": person.address.postcode,
        "email": person.email,
        "phone": person.phone,
        "national_id": person.national_id,
    }
    row["full_name"] = row["full_name"].strip(", ")
    for column, rate in (("street", 0.1), ("city", 0.06), ("email", 0.04)):
        if roll() < rate * noise:
            row[column] = slips.typo(row[column], dice)
    for column in ("postcode", "phone", "national_id"):
        if roll() < 0.04 * noise:
            row[column] = slips.digit_slip(row[column], dice)
    if roll() < 0.3 * noise:
        row["phone"] = slips.respell_phone(row["phone"], dice)
    # Some forms ask for little, so gaps come together.
    gaps = noise * (4 if roll() < 0.06 else 1)
    for column, rate in _MISSING.items():
        if roll() < min(rate * gaps, 0.9):
            row[column] = _FILLERS.get(column, "n/a") if roll() < 0.05 else ""
    if roll() < 0.05 * noise:
        return {column: value.upper() for column, value in row.items()}
    return row


def _write_names(person: Person, dice: Dice, noise: float) -> tuple[str, str]:
    roll = dice.roll
    given, surname = person.given, person.surname
    if _NICKNAMES.get(given) and roll() < 0.18 * noise:
        given = dice.pick(_NICKNAMES[given])
    elif roll() < 0.04 * noise:
        given = given[0]
    if not (given + surname).isascii() and roll() < 0.5 * noise:
        given, surname = slips.without_accents(given, dice), slips.without_accents(surname, dice)
    if roll() < 0.1 * noise:
        given = slips.typo(given, dice)
    if roll() < 0.12 * noise:
        surname = slips.typo(surname, dice)
    if person.suffix and roll() >= 0.3 * noise:
        surname = f"{surname} {person.suffix}"
    if roll() < 0.025 * noise:
        return surname, given
    if roll() < 0.03 * noise:
        return ("", surname) if roll() < 0.6 else (given, "")
    return given, surname
