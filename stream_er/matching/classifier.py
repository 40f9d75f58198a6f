"""From a pair's features to the log-odds of a match.

A few networks, learned from the sources, each read the pair in the light of the table's profile,
and give a verdict together. A linear head, learned from people's answers, weighs that verdict with
the features of the records and of each field. With no answers it passes the verdict on.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from stream_er.encoding.columns import GENERAL_SLOTS
from stream_er.kernels import Array, kernel, leaf
from stream_er.matching.comparison.features import RECORD_FEATURES, Comparisons, as_matrix
from stream_er.matching.network import Network, Reader
from stream_er.matching.profile import Profile
from stream_er.methods.ensemble.scoring import Ensemble

# A field's similarity falls in one level: from wholly different, through slips, to equal.
LEVEL_BOUNDS = np.array([0.25, 0.5, 0.7, 0.85, 0.999], np.float32)
LEVELS = len(LEVEL_BOUNDS) + 1

# Places among the head's inputs. Each of the encoder's own fields has its levels, its rarity as
# far as it agrees, and its similarity. They are all 0 unless both records have the field.
CONSTANT, VERDICT, RECORDS, FIELDS = 0, 1, 2, 2 + len(RECORD_FEATURES)
AGREEMENT, SIMILARITY, FIELD_INPUTS = LEVELS, LEVELS + 1, LEVELS + 2

_HOPELESS = -8  # log-odds from the first network, below which the others are spared the work
# Equal records that say several times what would single one out match, however strange the table.
_RICH, _COPY = 1.6, 4
_CAUTION = 0.1  # the say of the least convinced network, against that of their mean


def plain_head(field_count: int) -> Array:
    """The head that passes the verdict on."""
    head = np.zeros(FIELDS + field_count * FIELD_INPUTS)
    head[VERDICT] = 1
    return head


def _are_rich_copies(records: Array) -> Array:
    is_equal = np.minimum(records["least_similarity"], records["word_coverage"]) > 0.999
    return np.asarray(is_equal & (records["information"] > _RICH))


def verdicts_of(opinions: Array) -> Array:
    """Networks that agree on familiar pairs differ on strange ones, which go to review."""
    return (1 - _CAUTION) * opinions.mean(axis=0) + _CAUTION * opinions.min(axis=0)


@dataclass(frozen=True)
class Classifier:
    networks: tuple[Network, ...]
    profile: Profile
    head: Array
    ensemble: Ensemble | None = None  # reads the head's inputs, and takes its place

    @classmethod
    def of(cls, networks: tuple[Network, ...], profile: Profile) -> Self:
        return cls(networks, profile, plain_head(len(profile.slots)))

    def with_head(self, head: Array) -> Self:
        return replace(self, head=head, ensemble=None)

    @cached_property
    def _readers(self) -> list[Reader]:
        return [network.for_table(self.profile) for network in self.networks]

    def opinions(self, compared: Comparisons) -> Array:
        """Each network's log-odds, by network and pair."""
        first, *others = self._readers
        opinions = np.empty((len(self.networks), compared.pair_count))
        opinions[:] = first.log_odds(compared, np.arange(compared.pair_count))
        open_pairs = np.flatnonzero(opinions[0] > _HOPELESS)
        for line, reader in enumerate(others, 1):
            opinions[line, open_pairs] = reader.log_odds(compared, open_pairs)
        is_copy = _are_rich_copies(compared.records)
        opinions[:, is_copy] = opinions[:, is_copy].clip(_COPY)
        return opinions

    def verdicts(self, compared: Comparisons) -> Array:
        return verdicts_of(self.opinions(compared))

    def head_inputs(self, compared: Comparisons) -> Array:
        inputs = np.zeros((compared.pair_count, len(self.head)), np.float32)
        _fill_inputs(compared, as_matrix(compared.records), self.verdicts(compared), inputs)
        return inputs

    def log_odds(self, compared: Comparisons) -> Array:
        if self.ensemble:
            return self.ensemble.log_odds(self.head_inputs(compared))
        return _apply_head(
            compared, as_matrix(compared.records), self.verdicts(compared), self.head
        )


@leaf
def _inputs_of(
    compared: Comparisons, records: Array, verdicts: Array, pair: int, out: Array
) -> None:
    """`out` must be zeroed."""
    out[CONSTANT], out[VERDICT] = 1, verdicts[pair]
    for i in range(records.shape[1]):
        out[RECORDS + i] = records[pair, i]
    for line in range(compared.starts[pair], compared.starts[pair + 1]):
        field, own = compared.fields[line], compared.slots[line] - GENERAL_SLOTS
        if own >= 0 and not field.unpaired:
            start, level = FIELDS + own * FIELD_INPUTS, 0
            for bound in LEVEL_BOUNDS:
                level += field.similarity >= bound
            out[start + level] = 1
            out[start + AGREEMENT], out[start + SIMILARITY] = field.agreement, field.similarity


@kernel
def _fill_inputs(compared: Comparisons, records: Array, verdicts: Array, inputs: Array) -> None:
    for pair in range(len(inputs)):
        _inputs_of(compared, records, verdicts, pair, inputs[pair])


@kernel
def _apply_head(compared: Comparisons, records: Array, verdicts: Array, head: Array) -> Array:
    """Not a matrix product, whose rounding depends on the size of the batch."""
    totals, inputs, used = (
        np.zeros(len(verdicts)),
        np.zeros(len(head), np.float32),
        head.nonzero()[0],
    )
    for pair in range(len(totals)):
        inputs[:] = 0
        _inputs_of(compared, records, verdicts, pair, inputs)
        for i in used:
            totals[pair] += inputs[i] * head[i]
    return totals
