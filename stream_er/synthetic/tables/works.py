"""Tables of publications, and of things that have only a title."""

from collections.abc import Iterator

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import rewriting as by
from stream_er.synthetic.tables.subject import Column, Row, Subject, differing_in
from stream_er.synthetic.vocabulary import (
    MEN,
    PLACE_ENDINGS,
    QUALIFIERS,
    SURNAME_ENDINGS,
    WOMEN,
    Prose,
    Words,
    invent,
)

_PERIODICALS = ("Journal of", "Annals of", "Review of", "")
_SEQUELS = (("I", "II", "III"), ("1", "2", "3"), ("A", "B", "C"))


def publications(dice: Dice) -> Subject:
    full, has_abstracts = dice.pick((0.1, 0.9, 0.95)), dice.chance(0.08)
    columns = [
        Column("title article_title", 1, by.TEXT_ERRORS),
        Column("authors author creator", 0.9, [by.typo, by.truncate], [by.author_style]),
        Column(
            "journal venue publication_title", 0.85, [by.acronym, by.pad], [by.abbreviate], 0.25
        ),
        Column("journal_abbreviation", full * 0.25),
        Column("issn", full * 0.3),
        Column("publisher", 0.2, change=0.2),
        Column("year publication_year", 0.9, [by.off_by_one]),
        Column("date", full * 0.25),
        Column("volume", full, change=0.01),
        Column("issue number", full * 0.9),
        Column("pages", full, (), [by.page_style], 0.01),
        Column("doi", full * 0.45),
        Column("abstract", 0.99 * has_abstracts, [by.truncate, by.typo, by.add_words]),
        Column("language", 0.15),
    ]
    return Subject(
        columns,
        _issues(dice, has_abstracts),
        near_twin=differing_in(
            "title abstract",
            "title abstract pages",
            "title abstract authors pages",
            "year date volume issue pages doi",
        ),
    )


def titles(dice: Dice) -> Subject:
    """Seasons, stations and the like: a few patterns, with years and places."""
    errors = (*by.TEXT_ERRORS[:-1], by.drop_word, by.reword, by.reword, by.abbreviate, by.rename)
    columns = [
        Column("title name label", 1, errors, [by.shorten, by.add_words]),
        Column("category type", 0.15, change=0.3),
        Column("year", 0.15, [by.off_by_one]),
    ]
    return Subject(columns, _titles(dice))


def _issues(dice: Dice, has_abstracts: bool) -> Iterator[list[Row]]:
    prose, surnames = Prose(dice), Words(dice, SURNAME_ENDINGS, int(dice.scale(1000, 50_000)), 20)
    given = [*MEN, *WOMEN]
    journals = [
        (
            f"{dice.pick(_PERIODICALS)} {prose.terms(1, 3)}".title(),
            dice.digits(8),
        )
        for _ in range(int(dice.scale(2, 500)))
    ]
    regulars = [prose.terms(1, 3) for _ in range(6)]
    longest, kinship, recurring = (
        int(dice.scale(1, 80)),
        dice.scale(0.02, 0.3),
        dice.scale(0.003, 0.1),
    )
    span = int(dice.scale(2, 40))

    def authors(count: int) -> list[str]:
        return [f"{dice.favourite(given)} {surnames.draw()}" for _ in range(count)]

    editors = {journal: authors(1) for journal, _ in journals}
    while True:
        (journal, issn), year, issue = (
            dice.favourite(journals),
            2024 - dice.rank(span, 5),
            dice.between(1, 12),
        )
        family: list[Row] = []
        page, title, team = dice.between(1, 900), "", [""]
        for _ in range(dice.between(1, longest)):
            roll, when = dice.roll() / kinship if family else 9, year
            if dice.chance(recurring):
                title, team = regulars[(int(issn) + dice.rank(6, 1)) % 6], editors[journal]
            elif roll < 0.15:  # the next part
                first, second, _ = dice.pick(_SEQUELS)
                family[-1]["title"] += f" part {first} {prose.sentence(0, 3)}"
                title = f"{title} part {second} {prose.sentence(0, 3)}"
            elif roll < 0.3:  # a later edition, or the same work in another venue
                team, when = team + authors(dice.between(0, 1)), year + dice.between(2, 12)
            elif roll < 1:  # the same group on the same topic
                words = title.split()
                title = " ".join([prose.sentence(1, 6), *words[dice.between(1, len(words)) :]])
                team = dice.some(team, dice.between(1, len(team))) + authors(dice.between(0, 2))
            else:
                title, team = prose.sentence(4, 16), authors(1 + dice.rank(9, 2))
            last = page + dice.between(1, 14)
            family.append(
                {
                    "title": title.capitalize(),
                    "authors": "; ".join(team),
                    "journal": journal,
                    "journal_abbreviation": " ".join(word[:4] for word in journal.split()),
                    "issn": f"{issn[:4]}-{issn[4:]}",
                    "publisher": regulars[int(issn) % 6],
                    "year": str(when),
                    "date": f"{when}-{issue:02}",
                    "volume": str(when - 1900 - int(issn) % 80),
                    "issue": str(issue),
                    "pages": f"{page}-{last}",
                    "doi": f"10.{issn[:4]}/{journal[-3:]}.{when}.{issue:02}{page:04}",
                    "abstract": f"{title} {prose.sentence(25, 120)}" if has_abstracts else "",
                    "language": "eng",
                }
            )
            page = last + 1
        yield family


def _titles(dice: Dice) -> Iterator[list[Row]]:
    prose, places = Prose(dice), Words(dice, PLACE_ENDINGS, int(dice.scale(50, 20_000)), 20)
    kinds = [prose.terms(1, 3).title() for _ in range(int(dice.scale(2, 40)))]
    patterns = dice.some(
        (
            "{place} {kind}, {year}",
            "{year} {place} {kind}",
            "{name} {kind}",
            "{name} {kind} ({place})",
            "{qualifier} {kind} of {place}",
            "{name} {name2} {kind}",
            "{kind} {number} ({place})",
            "{place} {qualifier} {kind}",
            "{words}",
            "{words} {numeral}",
        ),
        dice.between(1, 4),
    )
    makers = {
        "place": places.draw,
        "kind": lambda: dice.favourite(kinds),
        "year": lambda: str(2024 - dice.rank(120, 20)),
        "name": lambda: invent(dice, SURNAME_ENDINGS),
        "name2": lambda: invent(dice, SURNAME_ENDINGS),
        "qualifier": lambda: dice.favourite(list(QUALIFIERS)),
        "number": lambda: str(1 + dice.rank(300, 10)),
        "numeral": lambda: dice.pick(dice.pick(_SEQUELS)),
        "words": lambda: prose.sentence(2, 6).title(),
    }
    kinship, longest = dice.scale(0.03, 0.9), int(dice.scale(2, 30))
    while True:
        pattern, parts = dice.favourite(patterns), {key: make() for key, make in makers.items()}
        varying = dice.pick([key for key in makers if f"{{{key}}}" in pattern])
        size = dice.between(2, longest + 1) if dice.chance(kinship) else 1
        filled = [parts | {varying: makers[varying]()} for _ in range(size)]
        yield [
            {"title": pattern.format(**p), "category": p["kind"], "year": p["year"]} for p in filled
        ]
