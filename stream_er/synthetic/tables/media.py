"""Tables of films and of recordings, whose short titles recur by chance and in series."""

from collections.abc import Callable, Iterator

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import rewriting as by
from stream_er.synthetic.tables.subject import Column, Row, Subject
from stream_er.synthetic.vocabulary import MEN, SURNAME_ENDINGS, WOMEN, Prose, Words

_TITLE_ERRORS = (by.typo, by.typo, by.respace, by.add_words, by.drop_word, by.pad)


def films(dice: Dice) -> Subject:
    """Each source credits other people, and a film may go by another title abroad."""
    credited = by.some_items(dice.pick((1, 1, 3, 8)))
    columns = [
        Column("title name film", 1, _TITLE_ERRORS, [by.article_last, _with_year], 0.02),
        Column("year released", 0.7, [by.off_by_one]),
        Column("director maker author", 0.7, by.NAME_ERRORS, [by.surname_first], 0.15),
        Column("cast starring actor", 0.65, [by.typo], is_context=True, shown=credited),
        Column("genre tags", 0.5, change=0.2, is_context=True, shown=by.some_items(3)),
        Column("runtime length minutes", 0.35, (), [by.drift], is_context=True),
        Column("plot summary", 0.2, change=0.1, is_context=True, shown=by.paraphrase),
    ]
    return Subject(columns, _films(dice))


def recordings(dice: Dice) -> Subject:
    """An album's tracks, or a season's episodes, share all but a title and a number."""
    columns = [
        Column("title track song episode", 1, _TITLE_ERRORS, [by.add_words]),
        Column("artist performer creator", 0.85, by.NAME_ERRORS, [by.surname_first]),
        Column("album series release", 0.8, _TITLE_ERRORS, [by.article_last], 0.1),
        Column("number position", 0.6, change=0.05, is_context=True),
        Column("length duration", 0.5, (), [by.drift], is_context=True),
        Column("year", 0.6, [by.off_by_one], change=0.05, is_context=True),
        Column("genre language", 0.4, change=0.2, is_context=True),
    ]
    return Subject(columns, _albums(dice))


def _with_year(title: str, dice: Dice) -> str:
    return f"{title} ({1930 + sum(title.encode()) % 90})"


def _people(dice: Dice) -> Callable[[], str]:
    """A few of them work much, and most seldom."""
    surnames, given = Words(dice, SURNAME_ENDINGS, int(dice.scale(500, 50_000)), 20), [*MEN, *WOMEN]

    def person() -> str:
        surname = surnames.draw()
        return f"{given[sum(surname.encode()) % len(given)]} {surname}"

    return person


def _title(prose: Prose, dice: Dice) -> str:
    return ("The " * dice.chance(0.25) + prose.sentence(1, 4)).title()


def _films(dice: Dice) -> Iterator[list[Row]]:
    prose, person, kinship = Prose(dice), _people(dice), dice.scale(0.02, 0.3)
    genres = [prose.terms(1, 1) for _ in range(18)]

    def film() -> Row:
        return {
            "title": _title(prose, dice),
            "year": str(2024 - dice.rank(100, 25)),
            "director": person(),
            "cast": ", ".join(person() for _ in range(dice.between(2, 8))),
            "genre": ", ".join(dice.favourite(genres) for _ in range(3)),
            "runtime": str(dice.between(70, 160)),
            "plot": prose.sentence(10, 30),
        }

    while True:
        family = [first := film()]
        for place in range(dice.between(1, 3) * dice.chance(kinship)):
            team = {key: first[key] for key in ("director", "cast", "genre")}
            sequel = f"{first['title']} {dice.pick((place + 2, 'I' * (place + 2), 'Returns'))}"
            remake = {"title": first["title"]}
            family.append(film() | dice.pick((team, team, team | {"title": sequel}, remake)))
        yield family


def _albums(dice: Dice) -> Iterator[list[Row]]:
    prose, person, longest = Prose(dice), _people(dice), int(dice.scale(1, 16))
    genres = [prose.terms(1, 1) for _ in range(12)]
    while True:
        album = {
            "artist": person() if dice.chance(0.6) else _title(prose, dice),
            "album": _title(prose, dice),
            "year": str(2024 - dice.rank(70, 25)),
            "genre": dice.favourite(genres),
        }
        stem = _title(prose, dice) if dice.chance(0.1) else ""
        yield [
            album
            | {
                "title": f"{stem} Part {number}" if stem else _title(prose, dice),
                "number": str(number),
                "length": str(dice.between(100, 500)),
            }
            for number in range(1, dice.between(1, longest) + 1)
        ]
