"""What training works on: some records' candidate pairs, compared once."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from stream_er.encoding import Encoder
from stream_er.entities.graph import DISTINCT, MATCH
from stream_er.entities.resolver import NO_PAIRS, NO_ROWS, Resolver, source_numbers, ties_of
from stream_er.entities.rivals import NO_RIVAL, RIVAL_FEATURES, rival_features
from stream_er.kernels import Array, distinct
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.matching.matcher import of_plausible_rows, scored_pairs
from stream_er.records import Judgement, Record, Rules

PROBES = 12_000  # records that look for candidates, when a model learns from pairs


class Dataset:
    """With more records than `probes`, all are filed but only some look for candidates.

    Pair `i` is `rows[i]` with the earlier `partners[i]`. `labels[i]` is 1, 0, or -1 if it has no
    judgement. `candidates` has the records filed, in their order.
    """

    def __init__(
        self,
        shuffled: Sequence[Record],
        candidates: Candidates,
        rules: Rules,
        probes: int,
        judgements: Sequence[Judgement] = (),
    ) -> None:
        keys = [record.key for record in shuffled]
        self._rules, self._ties, self.unique_sources = (
            rules,
            ties_of(keys),
            source_numbers(keys, rules),
        )
        self._sources = np.unique([key.source for key in keys[: probes // 2]], return_inverse=True)[
            1
        ]
        row_of = {key: row for row, key in enumerate(keys)} if judgements else {}
        judged = np.array([(row_of[j.left], row_of[j.right]) for j in judgements], np.int64)
        judged = judged.reshape(-1, 2)
        self.at_random = np.arange(min(probes // 2, len(shuffled)))
        first = np.union1d(self.at_random, judged)
        rows, partners = candidates.probe(first)
        # Their candidates come next, best first, so that pairs are seen with their rivals.
        rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
        waiting = np.append(partners[np.argsort(rank, kind="stable")], np.arange(len(shuffled)))
        waiting = waiting[np.sort(np.unique(waiting, return_index=True)[1])]
        second = waiting[~np.isin(waiting, first)][: max(probes - probes // 2, len(judged) * 4)]
        judged_codes = pair_codes(*judged.T)
        found = pair_codes(rows, partners), pair_codes(*candidates.probe(second)), judged_codes
        self._codes = distinct(np.concatenate(found))
        self.rows, self.partners = self._codes >> 32, self._codes & 0xFFFFFFFF
        probed = np.append(first, second)
        self.has_rivals_known = np.isin(self.rows, probed) & np.isin(self.partners, probed)
        self.compared = candidates.compare(self.rows, self.partners)
        self.judged = self.find(*judged.T)  # the pair of each judgement
        self.labels = np.full(len(self), -1)
        self.labels[self.judged] = [judgement.label == "match" for judgement in judgements]
        # Which pairs the second stage applies to.
        sources = self.unique_sources[self.rows] > 0, self.unique_sources[self.partners] > 0
        self.has_rivals, self._is_mutual = sources[0] | sources[1], sources[0] & sources[1]

    @classmethod
    def of(
        cls,
        shuffled: Sequence[Record],
        encoder: Encoder,
        bands: Bands,
        rules: Rules,
        probes: int,
        judgements: Sequence[Judgement] = (),
    ) -> Self:
        candidates = Candidates.filed(encoder, bands, rules, shuffled)
        return cls(shuffled, candidates, rules, probes, judgements)

    def __len__(self) -> int:
        return len(self._codes)

    def find(self, a: Array, b: Array) -> Array:
        """The pair of each two rows, or -1."""
        wanted = pair_codes(a, b)
        places = np.searchsorted(self._codes, wanted)
        return np.where(np.append(self._codes, -1)[places] == wanted, places, -1)

    def best_rivals(self, log_odds: Array) -> Array:
        """The best other pair of either record with its partner's unique source, or -1."""
        if not self.has_rivals.any():
            return np.full(len(self), -1)
        ends = np.append(self.rows, self.partners)
        sources = self.unique_sources[np.append(self.partners, self.rows)]
        order = np.lexsort((-np.tile(log_odds, 2), ends << 8 | sources))
        contests = np.append((ends << 8 | sources)[order], -1)
        leader = np.searchsorted(contests[:-1], contests[:-1])
        rival = leader + (leader == np.arange(len(order)))
        is_real = (contests[rival] == contests[:-1]) & (sources[order] > 0)
        rivals = np.empty(len(order), np.int64)
        rivals[order] = np.where(is_real, np.append(order, 0)[rival] % len(self), -1)
        ours, theirs = rivals.reshape(2, -1)
        scores = np.append(log_odds, -np.inf)
        best = np.where(scores[ours] > scores[theirs], ours, theirs)
        return np.where(scores[best] > NO_RIVAL, best, -1)

    def rival_features(self, log_odds: Array, rivals: Array) -> Array:
        """The second stage's inputs, which are 0 where it does not apply."""
        if not self.has_rivals.any():
            return np.zeros((len(self), RIVAL_FEATURES))
        against = np.append(log_odds, NO_RIVAL)[rivals]
        return rival_features(log_odds, against, self._is_mutual) * self.has_rivals[:, None]

    def scores(self, log_odds: Array, rival_weights: Array) -> Array:
        """The log-odds after the second stage."""
        features = self.rival_features(log_odds, self.best_rivals(log_odds))
        return np.where(self.has_rivals, features @ rival_weights, log_odds)

    def overlap(self, chances: Array) -> float:
        """The share of a source's records that have a match, in the one where it is highest.

        A unique source counts only if all are, since its records may each have many matches.
        """
        best = np.zeros(len(self._ties))
        for ends in (self.rows, self.partners):
            np.maximum.at(best, ends, chances * self.has_rivals)
        sources, best = self._sources[self.at_random], best[self.at_random]
        is_open = self.unique_sources[self.at_random] == 0
        counted = is_open if is_open.any() else ~is_open
        shares = np.bincount(sources, best * counted, 1) / (np.bincount(sources, None, 1) + 5)
        return float(shares.max())

    def entities(self, log_odds: Array, rival_weights: Array, judged: Array = NO_ROWS) -> Array:
        """Each record's, as these scores and the judgements on the pairs `judged` give them."""
        scored = of_plausible_rows(scored_pairs(self.rows, self.partners, log_odds), self._rules)
        resolver, rows = Resolver(rival_weights), np.arange(len(self._ties))
        resolver.describe_rows(rows, self._ties, self.unique_sources)
        resolver.replace_scores(rows, scored, rival_weights, lambda rows, partners: NO_PAIRS)
        for pair in judged:
            judgement = MATCH if self.labels[pair] else DISTINCT
            resolver.judge(self.rows[pair], self.partners[pair], judgement)
        resolver.recluster()
        return resolver.entities[: len(rows)]

    def together(self, entities: Array) -> Array:
        """For each pair, whether it lies in one entity."""
        return entities[self.rows] == entities[self.partners]


def pair_codes(a: Array, b: Array) -> Array:
    return np.maximum(a, b) << 32 | np.minimum(a, b)
