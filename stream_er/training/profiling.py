"""Measuring a table with no labels: how its fields depend on each other, and its `Profile`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.columns import GENERAL_SLOTS, IDLE
from stream_er.encoding.layout import DIGITS
from stream_er.encoding.lookup import Lookup
from stream_er.kernels import Array, kernel
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates, record_sources
from stream_er.matching.comparison.features import Comparisons
from stream_er.matching.comparison.spelling import is_given_name, nicknames
from stream_er.matching.network import Network
from stream_er.matching.profile import Profile
from stream_er.records import Record, RecordKey, Rules
from stream_er.training import score_measures
from stream_er.values import Kind
from stream_er.values.headers import TOPICS, topic_of
from stream_er.values.kinds import PERSON_KINDS

_PROBES = 3000
_MEASURED_RECORDS = 20_000
_LARGEST_SIZE = 100_000  # records; the networks have learned from no larger table
_KNOWN_OTHER_PROBES = 500
_SURE_EVIDENCE, _CERTAIN_EVIDENCE = 1.2, 1.55  # in rarity; chance seldom gives as much
_RICH = 3  # rarity in a value
_MIN_ANCHORS = 8  # records with such a partner, to call a field idle
_MAX_IDLE_LIFT = 0.15
# People and firms are not events, however little their columns agree.
_MAY_BE_IDLE = frozenset({Kind.TEXT, Kind.DATE, Kind.NUMBER, Kind.CODE})
_COSINES = (0.5, 0.7, 0.85)
_RAREST = 0.002  # where the logarithm of a rate levels off


class Surveyed(NamedTuple):
    encoder: Encoder
    profile: Profile
    candidates: Candidates  # with all the records filed


def survey(
    shuffled: Sequence[Record],
    encoder: Encoder,
    encoded: Encoded,
    bands: Bands,
    rules: Rules,
    record_count: int,
    preliminary: Network | None,
    matches: Sequence[tuple[RecordKey, RecordKey]] = (),
) -> Surveyed:
    """`shuffled` is a sample of a table of `record_count` records, and `encoded` their arrays.

    With no `preliminary` network, the measures that need its scores stay 0.
    `matches`, which people have confirmed, outrank the table in saying which fields are idle.
    """
    sources = record_sources(shuffled)
    if encoder.is_cold or not encoder.columns.fields:
        filed = Candidates.filed(encoder, bands, rules, shuffled, encoded)
        return Surveyed(encoder, Profile.unmeasured(encoder.columns), filed)
    values = _Values(encoded, len(encoder.columns.fields))
    encoder = replace(encoder, columns=replace(encoder.columns, novelty=values.novelty()))
    candidates = Candidates.filed(encoder, bands, rules, shuffled, encoded)
    pairs = _Pairs(candidates, encoder, values, len(shuffled))
    is_idle = pairs.idle_fields()
    if matches:
        row_of = {record.key: row for row, record in enumerate(shuffled)}
        ends = np.array([[row_of[key] for key in match] for match in matches]).T.copy()
        is_idle = pairs.idle_given(candidates.compare(*ends), is_idle)
    if is_idle.any():
        weights = np.where(is_idle, IDLE, 1).astype(np.float32)
        encoder = replace(encoder, columns=replace(encoder.columns, weights=weights))
        candidates = Candidates.filed(encoder, bands, rules, shuffled, encoder.complete(encoded))
        pairs = _Pairs(candidates, encoder, values, len(shuffled))
    growth = max(1.0, record_count / len(shuffled))
    size = min(record_count, _LARGEST_SIZE)
    fields = values.measures(encoder) | pairs.field_measures(growth)
    table = pairs.table_measures(np.array(sources), growth) | _kinds(encoder)
    table |= _known_others(candidates, np.isin(sources, list(rules.unique_sources)), growth)
    table |= {
        "is_measured": 1,
        "size": np.log10(size) - 3,
        "unsampled": np.log10(np.clip(size / len(shuffled), 1, 20)),
        "link_only": rules.link_only,
        "fields": np.log(1 + fields["filled"] @ ~is_idle) / 2,
        "words": np.log(1 + fields["filled"] * values.words @ ~is_idle) / 3,
        "information": np.log(1 + fields["filled"] * values.information @ ~is_idle) / 2,
    }
    profile = Profile.unmeasured(encoder.columns).with_measures(fields, table)
    if preliminary:
        profile = pairs.with_score_measures(profile, preliminary, growth)
    return Surveyed(encoder, profile, candidates)


def _rate(share: Array | float, growth: float) -> Array:
    """From 0 to 1. A record of a sample has the chance to meet only that part of its like."""
    in_whole = 1 - (1 - np.clip(share, 0, 1)) ** growth
    return np.log1p(in_whole / _RAREST) / np.log1p(1 / _RAREST)


def _kinds(encoder: Encoder) -> dict[str, float]:
    kinds = {field.kind for field in encoder.columns.fields}
    return {
        "has_people": bool(kinds & PERSON_KINDS),
        "has_address": Kind.ADDRESS in kinds,
        "has_identifier": bool(kinds & {Kind.IDENTIFIER, Kind.EMAIL}),
    }


def _known_others(candidates: Candidates, is_unique: Array, growth: float) -> dict[str, float]:
    rows = np.flatnonzero(is_unique)[:_KNOWN_OTHER_PROBES]
    found, others = candidates.probe_own_source(rows)
    best = np.zeros(len(is_unique))
    np.maximum.at(best, found, candidates.compare(found, others).records["gram_cosine"])
    rates = [float(_rate((best > cosine).sum() / max(len(rows), 1), growth)) for cosine in _COSINES]
    names = "other_vague_rate", "other_alike_rate", "other_close_rate"
    known = {"unique_share": is_unique.mean(), "has_known_others": len(rows) > 0}
    return known | dict(zip(names, rates, strict=True))


_TOTALS = np.dtype(
    [
        (name, "f8")
        for name in [
            "count",
            "words",
            "letters",
            "digits",
            "rarity",
            "information",
            "contrast",
            "given",
        ]
    ]
)


class _Values:
    """The first records' values, by record and field."""

    def __init__(self, encoded: Encoded, field_count: int) -> None:
        records = encoded.records[:_MEASURED_RECORDS]
        self._hashes = np.zeros((field_count, len(records)), np.uint32)  # zero where there is none
        self._is_common = np.zeros(self._hashes.shape, bool)
        self._totals = np.zeros(field_count, _TOTALS)
        arrays = self._hashes, self._is_common, self._totals
        _read_values(encoded._replace(records=records), nicknames(), *arrays)
        self.words, self.information = self._mean("words"), self._mean("information")
        self.rarity = self._mean("rarity")

    def _mean(self, name: str) -> Array:
        return self._totals[name] / self._totals["count"].clip(1)

    def novelty(self) -> Array:
        """From neighbours among the records that share a common value of the second field.

        Rare values are left out, as those who share them are mostly duplicates.
        """
        hashes, count = self._hashes, len(self._hashes)
        both = (hashes[:, 1:] != 0) & (hashes[:, :-1] != 0)
        by_chance = ((both & (hashes[:, 1:] == hashes[:, :-1])).sum(1) + 1) / (both.sum(1) + 2)
        novelty = np.ones((count, count), np.float32)
        for given in range(count):
            rows = np.flatnonzero(self._is_common[given])[:4000]
            rows = rows[np.argsort(hashes[given, rows], kind="stable")]
            is_next = hashes[given, rows[1:]] == hashes[given, rows[:-1]]
            a, b = hashes[:, rows[1:][is_next]], hashes[:, rows[:-1][is_next]]
            equal, compared = ((a == b) & (a != 0)).sum(1), ((a != 0) & (b != 0)).sum(1)
            if_given = (equal + 10 * by_chance) / (compared + 10)
            novelty[:, given] = (np.log(if_given) / np.log(by_chance)).clip(0, 1)
        np.fill_diagonal(novelty, 1)
        return novelty

    def measures(self, encoder: Encoder) -> dict[str, Array]:
        totals, columns = self._totals, encoder.columns
        is_active = columns.weights > IDLE
        said = np.sqrt(self.information) * totals["count"] * is_active
        return {
            "is_measured": np.ones(len(totals)),
            "is_idle": ~is_active,
            "filled": totals["count"] / self._hashes.shape[1],
            "words": np.log(self.words.clip(1)) / 2,
            "letters": np.log1p(self._mean("letters")) / 3,
            "digit_share": totals["digits"] / totals["words"].clip(1),
            "rarity": self.rarity,
            "unique_share": 1 - self._is_common.sum(1) / totals["count"].clip(1),
            "information": np.log1p(self.information),
            "information_share": said / max(said.sum(), 1e-9),
            "contrast": totals["contrast"] / totals["words"].clip(1),
            "given_names": self._mean("given"),
            "implied": 1 - columns.novelty.min(axis=1),
            "implies": np.log1p(self.rarity @ (1 - columns.novelty)),
        }


@kernel
def _read_values(
    encoded: Encoded, known: Lookup, hashes: Array, is_common: Array, totals: Array
) -> None:
    for row, record in enumerate(encoded.records):
        for value in encoded.values[record.value : record.value + record.value_count]:
            field = value.slot - GENERAL_SLOTS
            if field < 0:
                continue
            hashes[field, row], is_common[field, row] = value.hash, value.rarity < 1
            total, has_given_name = totals[field], False
            total.count += 1
            total.words += value.word_count
            total.letters += value.length
            total.rarity += value.rarity
            for at, word in enumerate(
                encoded.words[record.word + value.word :][: value.word_count]
            ):
                total.digits += word.shape & DIGITS != 0
                total.information += word.rarity
                total.contrast += word.contrast / 100
                has_given_name |= at < 3 and is_given_name(known, word.hash)
            total.given += has_given_name


class _Pairs:
    """Some records with their candidates. A line is one field of one pair."""

    def __init__(
        self, candidates: Candidates, encoder: Encoder, values: _Values, size: int
    ) -> None:
        self._columns, self._probes = encoder.columns, min(size, _PROBES)
        self._information = values.information
        self._rows, partners = candidates.probe(np.arange(self._probes))
        compared = candidates.compare(self._rows, partners)
        self._compared, self._records = compared, compared.records
        pairs, self._field, self._lines = _paired_lines(compared)
        self._pair = pairs
        self._row = self._rows[pairs]
        strangers = np.arange(min(size - 1, _PROBES // 3))
        _, field, lines = _paired_lines(candidates.compare(strangers, strangers + 1))
        self._chance = self._mean(lines["similarity"], np.ones(len(lines)), field)

        def of_others(amounts: Array) -> Array:
            return np.bincount(pairs, amounts, len(self._rows))[pairs] - amounts

        lines, is_active = self._lines, self._columns.weights > IDLE
        # Fields that vary together share one say.
        say = (is_active / (1 + (1 - self._columns.novelty) @ is_active / 2))[self._field]
        in_words = (lines["shared_rarity"] - 1).clip(0) * lines["coverage"] ** 2 / 2
        self._evidence = of_others(say * (lines["agreement"] + in_words))
        self._exact_evidence = of_others(say * (lines["agreement"] * lines["equal"] + in_words))
        weights = say * (values.rarity[self._field] + 0.1)
        self._others = of_others(weights * lines["similarity"]) / (of_others(weights) + 1e-6)
        self._has_others = of_others(weights) > 1e-3
        order = np.lexsort((-self._records["mean_similarity"], self._rows))
        self._is_best = np.isin(pairs, order[np.diff(self._rows[order], prepend=-1) != 0])

    def _mean(
        self, amounts: Array, weights: Array, field: Array, prior: Array | float = 0
    ) -> Array:
        """By field, as if one more line held `prior`."""
        count = len(self._columns.fields)
        total = np.bincount(field, amounts * weights, count) + prior
        return total / (np.bincount(field, weights, count) + 1)

    def _once_each(self, weights: Array) -> Array:
        """So that a record with many such candidates has no more say than one with a single one."""
        group = self._row * len(self._columns.fields) + self._field
        return weights / np.bincount(group, weights)[group].clip(1) if len(group) else weights

    def _total(self, weights: Array) -> Array:
        return np.bincount(self._field, weights, len(self._columns.fields))

    def _identified(self) -> Array:
        return self._once_each((self._evidence - 0.9).clip(0, 1) ** 2)

    def idle_fields(self) -> Array:
        """Those that agree only by chance, even where the others leave no doubt of the entity."""
        anchors = self._once_each((self._exact_evidence - _SURE_EVIDENCE).clip(0, 1))
        likeness = np.maximum(self._lines["similarity"], self._lines["coverage"])
        similarity = self._mean(likeness, anchors, self._field, 1)
        lift = (similarity - self._chance) / (1 - self._chance)
        own_name = TOPICS.index("own name")
        may_be = [
            f.kind in _MAY_BE_IDLE and topic_of(f.name) != own_name for f in self._columns.fields
        ]
        # Or else the papers of one issue could pass for one entity, and their titles for idle.
        may_be[int(np.argmax(self._information))] &= self._information.max() < _RICH
        # With no duplicates, the anchors are namesakes, on whom a birth date would seem idle.
        beyond_chance = self._once_each((self._exact_evidence - _CERTAIN_EVIDENCE).clip(0, 1))
        is_known = self._total(beyond_chance) >= max(_MIN_ANCHORS, self._probes / 200)
        return may_be & is_known & (lift < _MAX_IDLE_LIFT)

    def idle_given(self, matches: Comparisons, otherwise: Array) -> Array:
        """Those on which matches agree no more than strangers, if some other field holds them."""
        _, field, lines = _paired_lines(matches)
        counts = np.bincount(field, minlength=len(otherwise))
        similarity = self._mean(lines["similarity"], np.ones(len(lines)), field, self._chance)
        lift = (similarity - self._chance) / (1 - self._chance)
        is_held = (counts >= _MIN_ANCHORS) & (lift > 0.5)
        return (
            otherwise | (counts >= _MIN_ANCHORS) & (lift < _MAX_IDLE_LIFT) & is_held.any()
        ) & ~is_held

    def field_measures(self, growth: float) -> dict[str, Array]:
        lines, field, best = self._lines, self._field, self._is_best * 1.0
        equal, similarity = lines["equal"], lines["similarity"]
        near = (similarity > 0.6) * (1 - equal)
        identified = self._identified()
        twins = self._once_each((self._others > 0.85) * (self._evidence - 0.5).clip(0, 1))
        equals = self._once_each(equal * lines["agreement"] ** 4)
        nears = self._once_each(near * lines["agreement"].clip(max=0.5) * 2)

        def rate(weights: Array) -> Array:
            return _rate(self._total(weights) / self._probes, growth)

        return {
            "chance_similarity": self._chance,
            "candidate_similarity": self._mean(similarity, np.ones(len(lines)), field),
            "best_equal": self._mean(equal, best, field),
            "best_similarity": self._mean(similarity, best, field),
            "best_substituted": self._mean(lines["missing_less"] > 0, best, field),
            "best_contrast": self._mean(lines["contrast_less"], best, field),
            "best_numbers_differ": self._mean(lines["numbers_differ"], best, field),
            "identified_rate": rate(identified),
            "identified_equal": self._mean(equal, identified, field, 0.5),
            "identified_similarity": self._mean(similarity, identified, field, 0.5),
            "twin_rate": rate(twins),
            "twin_equal": self._mean(equal, twins, field, 0.5),
            "twin_near": self._mean(near, twins, field),
            "twin_similarity": self._mean(similarity, twins, field, 0.5),
            "equal_rate": rate(equals),
            "equal_others": self._mean(self._others, equals * self._has_others, field, 0.5),
            "near_rate": rate(nears),
            "near_others": self._mean(self._others, nears * self._has_others, field, 0.5),
        }

    def with_score_measures(self, profile: Profile, preliminary: Network, growth: float) -> Profile:
        log_odds = preliminary.for_table(profile).log_odds(
            self._compared, np.arange(len(self._rows))
        )
        mean = partial(self._mean, field=self._field)
        return profile.with_measures(
            score_measures.field_measures(self._lines, log_odds[self._pair], mean),
            score_measures.table_measures(
                self._rows, log_odds, lambda count: _rate(count / self._probes, growth)
            ),
        )

    def table_measures(self, sources: Array, growth: float) -> dict[str, Array | float]:
        records, cosine = self._records, self._records["gram_cosine"]

        def count(is_such: Array) -> Array:
            return np.bincount(self._rows[is_such], minlength=self._probes)

        def rate(is_such: Array) -> Array:
            return _rate((count(is_such) > 0).mean(), growth)

        source = np.unique(sources[: self._probes], return_inverse=True)[1]
        by_source = np.bincount(source, count(cosine > _COSINES[1]) > 0) / (np.bincount(source) + 5)
        close, is_covered = count(cosine > _COSINES[2]), records["word_containment"] > 0.9
        is_alike = records["mean_similarity"] > 0.7
        return {
            "vague_rate": rate(cosine > _COSINES[0]),
            "alike_rate": rate(cosine > _COSINES[1]),
            "close_rate": rate(cosine > _COSINES[2]),
            "equal_rate": rate(records["least_similarity"] == 1),
            "covered_rate": rate(is_covered & (records["shared_rarity"] > 1)),
            "evidence_rate": rate(is_alike & (records["shared_rarity"] > 1.1)),
            "strong_evidence_rate": rate(is_alike & (records["shared_rarity"] > 1.7)),
            "best_source_rate": _rate(by_source.max(), growth),
            "crowding": np.log((close.sum() + 1) / ((close > 0).sum() + 1)) / 2,
        }


def _paired_lines(compared: Comparisons) -> tuple[Array, Array, Array]:
    """The lines of fields that both records have: their pairs, their fields and their features."""
    kept = np.flatnonzero((compared.fields["unpaired"] == 0) & (compared.slots >= GENERAL_SLOTS))
    return compared.owners[kept], compared.slots[kept] - GENERAL_SLOTS, compared.fields.take(kept)
