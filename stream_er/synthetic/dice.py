"""Seeded choices that are the same in every Python version."""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


class Dice:
    """Built on `random()` alone, the only method whose sequence Python promises to keep."""

    def __init__(self, seed: int) -> None:
        self.roll = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self.roll() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int(self.roll() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.roll() * len(options))]

    def scale(self, low: float, high: float) -> float:
        """Between two positive numbers, with each order of magnitude as likely."""
        return low * (high / low) ** self.roll()

    def some(self, options: Sequence[T], count: int) -> list[T]:
        items = list(options)
        self.shuffle(items)
        return items[:count]

    def digits(self, count: int) -> str:
        return str(self.between(10 ** (count - 1), 10**count - 1))

    def rank(self, size: int, flatness: int) -> int:
        """A rank below `size`, with odds that fall as 1 / (rank + flatness): Zipf's law."""
        return min(size - 1, int(flatness * (1 + size / flatness) ** self.roll()) - flatness)

    def favourite(self, options: Sequence[T]) -> T:
        """Earlier options are more likely."""
        return options[self.rank(len(options), 4)]

    def shuffle(self, items: list[T]) -> None:
        for last in range(len(items) - 1, 0, -1):
            other = int(self.roll() * (last + 1))
            items[last], items[other] = items[other], items[last]
