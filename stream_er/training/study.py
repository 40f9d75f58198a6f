"""A study: some records' candidate pairs, compared once, to try classifiers on."""

from collections.abc import Sequence

import numpy as np

from stream_er.encoding import Encoded, Encoder
from stream_er.entities.graph import DISTINCT, MATCH
from stream_er.entities.resolver import NO_PAIRS, NO_ROWS, Resolver, source_numbers, ties_of
from stream_er.kernels import Array, distinct
from stream_er.matching.blocking import Bands
from stream_er.matching.blocking.reach import reach_of
from stream_er.matching.candidates import Candidates, record_sources
from stream_er.matching.matcher import of_plausible_rows, scored_pairs
from stream_er.records import Judgement, Record, Rules

PROBES = 16_000  # in the study that a model is adapted on


class Study:
    """With more records than `probes`, all are filed but only some look for candidates.

    Pair `i` is `rows[i]` with `partners[i]`. `labels[i]` is 1, 0, or -1 if it has no judgement.
    A caller that has the records `encoded` already saves encoding them again.
    """

    def __init__(
        self,
        shuffled: Sequence[Record],
        encoder: Encoder,
        bands: Bands,
        rules: Rules,
        probes: int,
        judgements: Sequence[Judgement] = (),
        encoded: Encoded | None = None,
    ) -> None:
        keys = [record.key for record in shuffled]
        self._ties, self.unique_sources = ties_of(keys), source_numbers(keys, rules)
        # Without its weak candidates, a large store's model would not learn what chance looks like.
        candidates = Candidates(encoder, bands, rules, reach=reach_of(is_lenient=True))
        candidates.add_encoded(
            record_sources(shuffled), encoded or encoder.encode(shuffled), probe=False
        )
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
        judged_codes = _codes(*judged.T)
        found = _codes(rows, partners), _codes(*candidates.probe(second)), judged_codes
        codes = distinct(np.concatenate(found))
        self.rows, self.partners = codes >> 32, codes & 0xFFFFFFFF
        probed = np.append(first, second)
        self.has_rivals_known = np.isin(self.rows, probed) & np.isin(self.partners, probed)
        self.vectors = candidates.compare(self.rows, self.partners)
        self.judged = np.searchsorted(codes, judged_codes)  # the pair of each judgement
        self.labels = np.full(len(codes), -1)
        self.labels[self.judged] = [judgement.label == "match" for judgement in judgements]

    def resolve(self, log_odds: Array, rival_weights: Array, heeding: Array = NO_ROWS) -> Resolver:
        """The entities that these scores would give, with the judgements on the pairs `heeding`."""
        scored = of_plausible_rows(scored_pairs(self.rows, self.partners, log_odds, self.vectors))
        resolver = resolver_of(self._ties, self.unique_sources, scored, rival_weights)
        for pair in heeding:
            judgement = MATCH if self.labels[pair] else DISTINCT
            resolver.judge(self.rows[pair], self.partners[pair], judgement)
        resolver.recluster()
        return resolver

    def together(self, resolver: Resolver) -> Array:
        """For each pair, whether it lies in one entity."""
        return resolver.entities[self.rows] == resolver.entities[self.partners]


def resolver_of(ties: Array, unique_sources: Array, scored: Array, weights: Array) -> Resolver:
    resolver, rows = Resolver(weights), np.arange(len(ties))
    resolver.describe_rows(rows, ties, unique_sources)
    resolver.replace_scores(rows, scored, weights, lambda rows, partners: NO_PAIRS)
    return resolver


def _codes(a: Array, b: Array) -> Array:
    return np.maximum(a, b) << 32 | np.minimum(a, b)
