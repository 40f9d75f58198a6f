"""Invented pianos, by the article's rules.

It gives only distances from the anchor. Filled in here: tension and resonance start from 50 to 100,
and negatives stay within 20 of them; dates start from 1980 to 2020, and each part moves separately.
Draws are uniform, and a negative keeps all its rules at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.siamese.towers import Towers
from stream_er.encoding.words import field_hash, split_words
from stream_er.kernels import Array
from stream_er.records import Record, RecordKey
from stream_er.synthetic.dice import Dice
from stream_er.training.siamese import Examples
from stream_er.values import Field, infer_schema, parse_kind

KINDS = {"tension": "number", "resonance": "number", "longevity": "date", "quality": "code"}
FEATURES = tuple(KINDS)
FIFTEEN_TRUTH = np.array([0] * 5 + [1] * 5 + [0, 0, 0, 0, 1])
_FARTHEST = 20  # of a negative's tension and resonance


@dataclass(frozen=True)
class Piano:
    tension: float
    resonance: float
    longevity: tuple[int, int, int]  # a year, a month and a day
    quality: int

    @classmethod
    def draw(cls, dice: Dice) -> Self:
        longevity = dice.between(1980, 2020), dice.between(1, 12), dice.between(1, 28)
        return cls(50 + 50 * dice.roll(), 50 + 50 * dice.roll(), longevity, dice.between(0, 9))

    def positive(self, dice: Dice) -> Self:
        return self._moved(dice, (0, 4), (0, 6), (0, 5), (0, 2), (0, 5), (0, 2))

    def negative(self, dice: Dice) -> Self:
        return self._moved(dice, (4, _FARTHEST), (5.3, _FARTHEST), (6, 10), (3, 4), (0, 28), (4, 9))

    def variation(self, dice: Dice) -> Self:
        return self._moved(dice, (0, 0.5), (0, 0.5), (0, 0), (0, 0), (0, 2), (0, 0))

    def _moved(self, dice: Dice, tension, resonance, years, months, days, quality) -> Self:
        """Each argument is the least and the most by which that part moves, up or down."""

        def real(value, least, most):
            return value + dice.pick([-1, 1]) * (least + (most - least) * dice.roll())

        def whole(value, least, most, allowed):
            return dice.pick([each for each in allowed if least <= abs(each - value) <= most])

        year, month, day = self.longevity
        longevity = (
            whole(year, *years, range(year - 10, year + 11)),
            whole(month, *months, range(1, 13)),
            whole(day, *days, range(1, 29)),
        )
        return type(self)(
            real(self.tension, *tension),
            real(self.resonance, *resonance),
            longevity,
            whole(self.quality, *quality, range(10)),
        )

    def values(self) -> dict[str, str]:
        return {
            "tension": f"{self.tension:.2f}",
            "resonance": f"{self.resonance:.2f}",
            "longevity": "{}-{:02}-{:02}".format(*self.longevity),
            "quality": f"q{self.quality}",  # a bare 0 would be read as a missing code
        }

    def numbers(self) -> list[float]:
        year, month, day = self.longevity
        return [self.tension, self.resonance, year + (month + day / 31) / 12, self.quality]


def triplets(count: int, dice: Dice) -> list[Piano]:
    """An anchor, its positive and its negative, and then the next anchor."""
    anchors = [Piano.draw(dice) for _ in range(count)]
    return [piano for a in anchors for piano in (a, a.positive(dice), a.negative(dice))]


def rows_of(pianos: Sequence[Piano]) -> Array:
    return np.arange(len(pianos)).reshape(-1, 3)


def examples_of(pianos: Sequence[Piano]) -> Examples:
    rows = rows_of(pianos)
    return Examples.of_pairs(len(pianos), rows[:, [0, 1]], rows[:, [0, 2]])


def fifteen_records(dice: Dice) -> list[Piano]:
    """The first ten are the 10-record test: five variations each of a positive and a negative.

    The next four are record 0 with one feature of record 5. The last is record 5 with record 0's
    quality.
    """
    _, *models = triplets(1, dice)
    ten = [model.variation(dice) for model in models for _ in range(5)]
    crossed = [replace(ten[0], **{name: getattr(ten[5], name)}) for name in FEATURES]
    return [*ten, *crossed, replace(ten[5], quality=ten[0].quality)]


def tower_of(towers: Towers, feature: str) -> int:
    return towers.fields.tolist().index(field_hash(Field(feature, parse_kind(KINDS[feature]))))


def encode(pianos: Sequence[Piano]) -> Encoded:
    records = [Record(RecordKey("pianos", str(i)), each.values()) for i, each in enumerate(pianos)]
    return split_words(records, infer_schema(records[:10], KINDS))
