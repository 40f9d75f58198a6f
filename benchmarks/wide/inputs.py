"""Seeded rows of shapes that the product was not tuned to. About 40% repeat another."""

from collections.abc import Callable

from stream_er.synthetic import people
from stream_er.synthetic.assembly import extra_copies
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.noise import typo
from stream_er.synthetic.vocabulary import BRAND_ENDINGS, SURNAME_ENDINGS, Words

Values = dict[str, str]

_LATIN = "abcdefghijklmnopqrstuvwxyz"
_SCRIPTS = [
    str.maketrans(_LATIN, letters)
    for letters in (
        "абцдефгхийклмнопщрстувшжыз",
        "ابتثجحخدذرزسشصضطظعغفقكلمنه",
        "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许",
    )
]


def plain(count: int) -> list[Values]:
    """People with eight short fields, to compare the others with."""
    return [record.values for record, _ in people(count, 1)]


def long_text(count: int) -> list[Values]:
    """Products with descriptions of 100 to 300 words, a few of them accented."""
    dice = Dice(1)
    brands, words = Words(dice, BRAND_ENDINGS, 500, 10), Words(dice, SURNAME_ENDINGS, 50_000, 3)

    def text(shortest: int, longest: int) -> str:
        return " ".join(words.draw().lower() for _ in range(dice.between(shortest, longest)))

    def product() -> Values:
        brand = brands.draw()
        return {
            "title": f"{brand} {text(4, 12)} {brand[:2].upper()}-{dice.between(100, 99_999)}",
            "brand": brand,
            "description": text(100, 300),
            "price": f"{dice.between(100, 99_999) / 100:.2f}",
        }

    return _with_copies(count, dice, product)


def many_columns(count: int) -> list[Values]:
    """40 columns: categories, words, phrases, codes and amounts."""
    dice = Dice(1)
    words = [Words(dice, SURNAME_ENDINGS, 5 * 4**size, 4) for size in range(8)]

    def row() -> Values:
        values = {}
        for number, vocabulary in enumerate(words):
            values[f"category_{number}"] = words[0].draw()
            values[f"word_{number}"] = vocabulary.draw()
            values[f"phrase_{number}"] = " ".join(vocabulary.draw() for _ in range(3))
            values[f"code_{number}"] = f"K{dice.between(0, 10 ** (number + 1))}"
            values[f"amount_{number}"] = f"{dice.between(0, 10 ** (number + 1)) / 100:.2f}"
        return values

    return _with_copies(count, dice, row)


def non_latin(count: int) -> list[Values]:
    """The people with their names and addresses in Cyrillic, Arabic or Chinese letters."""
    scripts, written, rows = {}, ("first_name", "surname", "street", "city"), []
    for record, entity in people(count, 1):
        script = scripts.setdefault(entity, _SCRIPTS[len(scripts) % len(_SCRIPTS)])
        values = record.values.items()
        rows.append({c: v.lower().translate(script) if c in written else v for c, v in values})
    return rows


def shared_value(count: int) -> list[Values]:
    """The people, half of whom give the same email address."""
    shared = {"email": "reception@quarrington.example"}
    return [row | shared if number % 2 else row for number, row in enumerate(plain(count))]


def _with_copies(count: int, dice: Dice, original: Callable[[], Values]) -> list[Values]:
    def reworded(text: str) -> str:
        kept = (word for word in text.split() if dice.chance(0.9))
        return " ".join(typo(word, dice) if dice.chance(0.05) else word for word in kept)

    rows = []
    while len(rows) < count:
        rows.append(values := original())
        for _ in range(extra_copies(dice, 0.4)):
            rows.append({c: text for c, value in values.items() if (text := reworded(value))})
    dice.shuffle(rows)
    return rows[:count]


INPUTS = {f.__name__: f for f in (plain, long_text, many_columns, non_latin, shared_value)}
