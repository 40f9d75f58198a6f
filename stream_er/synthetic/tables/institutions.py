"""Tables of institutions as people write them: a name, among a department and an address."""

from collections.abc import Iterator

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import rewriting as by
from stream_er.synthetic.tables.subject import Column, Row, Subject
from stream_er.synthetic.vocabulary import PLACE_ENDINGS, SURNAME_ENDINGS, Prose, Words

_PATTERNS = (
    "{kind} of {town}",
    "{town} {kind}",
    "{founder} {kind}",
    "{town} {kind} of {field}",
    "{founder} {field} {kind}",
)


def institutions(dice: Dice) -> Subject:
    prose, wordiness = Prose(dice), dice.pick((0.1, 0.4, 0.7))
    units = [
        f"{dice.favourite(('Department of', 'School of', 'Office of', ''))} {prose.terms(1, 2)}"
        for _ in range(int(dice.scale(3, 60)))
    ]

    def shown(text: str, dice: Dice) -> str:
        name, *details = text.split(", ")
        parts = [dice.favourite(units).title()] * dice.chance(wordiness)
        return ", ".join([*parts, name, *(part for part in details if dice.chance(wordiness))])

    errors = (by.typo, by.drop_word, by.abbreviate, by.add_words, by.reword, by.respace)
    columns = [
        Column("institution affiliation name organisation", 1, errors, shown=shown),
        Column("country", 0.2, is_context=True),
        Column("type sector", 0.1, change=0.2, is_context=True),
    ]
    return Subject(columns, _institutions(dice, prose))


def _institutions(dice: Dice, prose: Prose) -> Iterator[list[Row]]:
    towns = Words(dice, PLACE_ENDINGS, int(dice.scale(200, 20_000)), 30)
    founders, countries = Words(dice, SURNAME_ENDINGS, 20_000, 50), Words(dice, ["ia"], 40, 1)
    kinds = [prose.terms(1, 2).title() for _ in range(dice.between(2, 8))]
    fields, kinship = [prose.terms(1, 1).title() for _ in range(12)], dice.scale(0.03, 0.3)

    def named(town: str) -> str:
        kind, field = dice.favourite(kinds), dice.favourite(fields)
        pattern = dice.favourite(_PATTERNS)
        return pattern.format(kind=kind, field=field, town=town, founder=founders.draw())

    while True:
        town, country = towns.draw(), countries.draw()
        sites = [(name := named(town), town)]
        for _ in range(dice.between(1, 3) * dice.chance(kinship)):
            branch = towns.draw()
            sites.append(dice.pick(((named(town), town), (f"{name} at {branch}", branch))))
        yield [
            {
                "institution": f"{name}, {town}, {town[:2].upper()} {dice.digits(5)}, {country}",
                "country": country,
                "type": dice.favourite(kinds),
            }
            for name, town in dict(sites).items()
        ]
