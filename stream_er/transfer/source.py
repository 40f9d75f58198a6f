"""A source: another data set's labelled pairs."""

from dataclasses import dataclass

from stream_er.kernels import Array


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    vectors: Array  # one row a pair, with the same columns as the target's
    labels: Array  # 1 for a match, 0 for a distinct pair
    weights: Array | None = None  # how many pairs each row stands for, if they were sampled
