"""A study: some records' candidate pairs, compared once, to try classifiers on."""

from collections.abc import Sequence

import numpy as np

from stream_er.blocking import Bands
from stream_er.encoding import Encoder
from stream_er.engine.candidates import Candidates
from stream_er.engine.generation import BATCH, describe_rows
from stream_er.engine.matcher import of_plausible_rows, scored_pairs
from stream_er.entities.resolver import NO_PAIRS, Resolver
from stream_er.kernels import Array
from stream_er.records import Record, Rules


class Study:
    """With more records than `probes`, all are filed but only some look for candidates."""

    def __init__(
        self, shuffled: Sequence[Record], encoder: Encoder, bands: Bands, rules: Rules, probes: int
    ) -> None:
        self._keys, self._rules = [record.key for record in shuffled], rules
        self.candidates = Candidates(encoder, bands, rules)
        for start in range(0, len(shuffled), BATCH):
            self.candidates.add(shuffled[start : start + BATCH], probe=False)
        first = np.arange(min(probes // 2, len(shuffled)))
        rows, partners = self.candidates.probe(first)
        # Their candidates come next, best first, so that pairs are seen with their rivals.
        rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
        waiting = np.append(partners[np.argsort(rank, kind="stable")], np.arange(len(shuffled)))
        waiting = waiting[np.sort(np.unique(waiting, return_index=True)[1])]
        second = waiting[waiting >= len(first)][: probes - len(first)]
        more_rows, more_partners = self.candidates.probe(second)
        rows, partners = np.append(rows, more_rows), np.append(partners, more_partners)
        codes = np.unique(np.maximum(rows, partners) << 32 | np.minimum(rows, partners))
        self.probed = np.append(first, second)
        self.rows, self.partners = codes >> 32, codes & 0xFFFFFFFF
        self.vectors = self.candidates.compare(self.rows, self.partners)

    def resolve(self, log_odds: Array, rival_weights: Array) -> Resolver:
        """The entities that these scores for the pairs would give."""
        resolver, rows = Resolver(rival_weights), np.arange(len(self._keys))
        describe_rows(resolver, rows, self._keys, self._rules)
        scored = of_plausible_rows(scored_pairs(self.rows, self.partners, log_odds, self.vectors))
        resolver.replace_scores(rows, scored, rival_weights, lambda rows, partners: NO_PAIRS)
        resolver.settle()
        return resolver
