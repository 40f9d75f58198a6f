"""The screen: lets most records leave before any costly feature is computed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Screen:
    """A model learns it from its own scores. By default it lets everything through."""

    floor: float = 0.0  # a record with no candidate at this cosine has no duplicate


OPEN = Screen()
