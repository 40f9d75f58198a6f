"""The choices in training."""

from dataclasses import dataclass
from typing import Literal, get_args

Loss = Literal["triplet", "contrastive"]
# "hardest" keeps the triplets of a batch whose negatives are nearest, as the article does.
# "nearest" gives every anchor the nearest record of another entity in the batch as a negative.
Mining = Literal["none", "hardest", "nearest"]


@dataclass(frozen=True)
class Recipe:
    loss: Loss = "triplet"
    margin: float = 0.5  # a distance between unit vectors, so at most 2
    mining: Mining = "nearest"
    reconstruction: float = 1.0  # the weight of that loss
    calibrate: bool = False
    steps: int = 300  # a clock would bound the time too, but not give the same network twice
    seed: int = 0

    def __post_init__(self) -> None:
        for found, options in ((self.loss, get_args(Loss)), (self.mining, get_args(Mining))):
            if found not in options:
                raise ValueError(f"unknown choice {found!r}: use one of {', '.join(options)}")
        if not 0 < self.margin <= 2:
            raise ValueError("the margin must be above 0 and at most 2")
