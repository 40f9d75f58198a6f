"""The pairs whose answers would teach most, for the terminal, the console and the library."""

from collections.abc import Collection, Sequence

import msgspec
import numpy as np

from stream_er.encoding import Encoder
from stream_er.encoding.encoder import MIN_RECORDS
from stream_er.engine import View
from stream_er.engine.pair_events import probability
from stream_er.entities.graph import REVIEW, SCORE_SCALE
from stream_er.kernels import Array, distinct
from stream_er.matching import Model
from stream_er.matching.classifier import Classifier
from stream_er.matching.kept import usable
from stream_er.matching.profile import Profile
from stream_er.records import Judgement, Record, RecordKey
from stream_er.training.answers import Learner, Posterior
from stream_er.training.dataset import Dataset
from stream_er.training.questions import Placement, choose_questions

Pair = tuple[RecordKey, RecordKey]

_WHOLE_STORE = 8000  # records, up to which none is left out
# Of a larger one: records at random, candidates of each, and stored pairs of each of two sorts.
_RANDOM_RECORDS, _PARTNERS, _STORED_PAIRS = 1200, 2, 1000
_STALE_SHARE = 0.1  # of records that came, changed or went since the sample was drawn
# Answers have stopped helping if the last few changed next to none of the sample's links, and
# each was given at least this chance beforehand.
_LAST_ANSWERS, _FEW_CHANGES, _NO_SURPRISE = 10, 0.01, 0.2


class Question(msgspec.Struct, frozen=True):
    left: Record
    right: Record
    score: float
    reason: str | None = None  # where two of the rules clash over the pair


def as_questions(view: View, pairs: Array) -> list[Question]:
    lefts, rights = (view.records(pairs[end]) for end in ("earlier", "later"))
    return list(map(Question, lefts, rights, map(probability, pairs["score"].tolist())))


class ActiveLearner:
    """Learns from every judgement at once, with no retraining, and asks accordingly.

    It keeps the features of a sample of pairs, and no values, so that only its first call is slow.
    """

    def __init__(self) -> None:
        self._sample: _Sample | None = None

    def questions(self, view: View, count: int, skipped: Collection[Pair] = ()) -> list[Question]:
        """At most one is asked within an entity, or between any two.

        Pairs over which two rules clash come first. Those that the rules decide are left out.
        """
        clashes = _clashes(view, count, skipped)
        return clashes + self._doubts(view, count - len(clashes), skipped)

    def _doubts(self, view: View, count: int, skipped: Collection[Pair]) -> list[Question]:
        judgements = list(view.judgements())
        sample = self._sample_for(view, judgements)
        dataset, judged = sample.learner.dataset, sample.find(judgements)
        posterior = sample.fit(judgements)
        rows = sample.present_rows(view)
        a, b = rows[dataset.rows], rows[dataset.partners]
        entities = np.append(view.entities[: view.matched_rows], 0)
        placement = Placement.of(entities[a], entities[b], judged, entities)
        groups = placement.groups
        is_open = (
            (a >= 0)
            & (b >= 0)
            & ~np.isin(groups, groups[judged][entities[a[judged]] != entities[b[judged]]])
        )
        is_open[is_open] = ~view.rule_index.share_value(a[is_open], b[is_open], view.matched_rows)
        is_open[is_open] = ~view.disagree(a[is_open], b[is_open])
        passed = sample.find_keys(skipped)
        is_open[judged] = is_open[passed[passed >= 0]] = False
        asked = len(judgements) + len(skipped)
        chosen = choose_questions(posterior, np.flatnonzero(is_open), placement, count, asked)
        scores = [
            probability(round(score * SCORE_SCALE))
            for score in posterior.scores[chosen].clip(-25, 25)
        ]
        return list(map(Question, view.records(b[chosen]), view.records(a[chosen]), scores))

    def has_learned_enough(self, view: View) -> bool:
        judgements = sorted(view.judgements(), key=lambda judgement: judgement.at)
        if len(judgements) < _LAST_ANSWERS:
            return False
        sample, last = self._sample_for(view, judgements), judgements[-_LAST_ANSWERS:]
        before, now = sample.fit(judgements[:-_LAST_ANSWERS]), sample.fit(judgements)
        chances = before.chances(sample.find(last))
        foreseen = np.where([item.label == "match" for item in last], chances, 1 - chances)
        is_changed = (before.scores >= 0) != (now.scores >= 0)
        is_changed[sample.find(judgements)] = False
        is_steady = is_changed.sum() <= _FEW_CHANGES * (now.scores >= 0).sum()
        return bool(is_steady and foreseen.min() >= _NO_SURPRISE)

    def posterior(self, view: View, judgements: Sequence[Judgement]) -> tuple[Dataset, Posterior]:
        """What some of the store's judgements teach about the sample."""
        sample = self._sample_for(view, list(view.judgements()))
        return sample.learner.dataset, sample.fit(judgements)

    def _sample_for(self, view: View, judgements: Sequence[Judgement]) -> "_Sample":
        if self._sample is None or not self._sample.serves(view, judgements):
            self._sample = _Sample(view, judgements)
        return self._sample


class _Sample:
    def __init__(self, view: View, judgements: Sequence[Judgement]) -> None:
        model, rows = usable(view.model), _sample_rows(view, judgements)
        self._drawn_under, self._next_serial = (model.version, view.rules), view.next_serial
        self._store_size = len(view)
        self._keys, self._serials = [view.keys[row] for row in rows.tolist()], view.serials[rows]
        self._place_of = {key: place for place, key in enumerate(self._keys)}
        records = view.records(rows)
        encoder, classifier = _with_fields(model, view.rule_index.reader.compared(records))
        dataset = Dataset.of(records, encoder, model.bands, view.rules, 2 * len(rows), judgements)
        self.learner = Learner(dataset, classifier, model.prior_rival_weights)

    def serves(self, view: View, judgements: Sequence[Judgement]) -> bool:
        changes = view.next_serial - self._next_serial + max(0, self._store_size - len(view))
        is_current = changes <= _STALE_SHARE * len(view)
        is_alike = self._drawn_under == (view.model.version, view.rules)
        return is_current and is_alike and bool((self.find(judgements) >= 0).all())

    def find_keys(self, pairs: Collection[Pair]) -> Array:
        """Each one's place in the dataset, or -1."""
        places = [[self._place_of.get(key, len(self._keys)) for key in pair] for pair in pairs]
        return self.learner.dataset.find(*np.array(places, np.int64).reshape(-1, 2).T)

    def find(self, judgements: Sequence[Judgement]) -> Array:
        return self.find_keys([(judgement.left, judgement.right) for judgement in judgements])

    def fit(self, judgements: Sequence[Judgement]) -> Posterior:
        labels = np.array([judgement.label == "match" for judgement in judgements], int)
        return self.learner.fit(self.find(judgements), labels)

    def present_rows(self, view: View) -> Array:
        """Each record's row now, or -1 if it has changed or gone."""
        rows = np.array([view.row_by_key.get(key, -1) for key in self._keys], np.int64)
        return np.where((rows >= 0) & (view.serials[rows] == self._serials), rows, -1)


def _clashes(view: View, count: int, skipped: Collection[Pair]) -> list[Question]:
    if not view.rules.same_if:
        return []
    pairs, keys, passed = view.all_pairs(), view.keys, set(map(frozenset, skipped))
    waiting = pairs[pairs["ruled"] & (pairs["status"] == REVIEW)][["earlier", "later"]].tolist()
    chosen = [(a, b) for a, b in sorted(waiting) if frozenset((keys[a], keys[b])) not in passed]
    questions = []
    for a, b in chosen[:count]:
        left, right = view.records([a, b])
        score = probability(view.score_records([left], [right])["score"][0])
        questions.append(Question(left, right, score, view.clash(a, b)))
    return questions


def _with_fields(model: Model, records: Sequence[Record]) -> tuple[Encoder, Classifier]:
    """A starter knows no column, and answers must be able to weigh each."""
    if model.encoder.columns.fields:
        return model.encoder, model.classifier.with_head(model.prior_head)
    encoder = Encoder.adapt(records[: MIN_RECORDS - 1], model.provenance.lessons.kinds)
    return encoder, Classifier.of(model.classifier.networks, Profile.unmeasured(encoder.columns))


def _sample_rows(view: View, judgements: Sequence[Judgement]) -> Array:
    """In a large store, random records would hold too few pairs that are in any doubt."""
    live, random = view.live_rows(), np.random.default_rng(len(judgements))
    live = live[live < view.matched_rows]
    keys = [key for judgement in judgements for key in (judgement.left, judgement.right)]
    judged = distinct(np.array([view.row_of(key) for key in keys], np.int64))
    if len(live) <= _WHOLE_STORE:
        return np.union1d(live, judged)
    drawn = random.choice(live, _RANDOM_RECORDS, replace=False)
    probing = np.append(drawn, judged)
    found = view.search(view.records(probing))
    rank = np.arange(len(found)) - np.searchsorted(found["row"], found["row"])
    stored = view.all_pairs()
    nearest = np.argsort(np.abs(stored["score"].astype(int)), kind="stable")[: 3 * _STORED_PAIRS]
    links = np.flatnonzero(stored["score"] >= 0)
    pairs = stored[
        np.concatenate([random.permutation(sort)[:_STORED_PAIRS] for sort in (nearest, links)])
    ]
    partners = found["partner"][rank <= _PARTNERS]  # a record's first hit may be itself
    return distinct(np.concatenate([probing, partners, pairs["earlier"], pairs["later"]]))
