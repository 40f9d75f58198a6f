"""The kept models, each with what is known of its quality."""

import msgspec
import numpy as np
from scipy.special import expit

from stream_er.engine import View
from stream_er.entities.graph import SCORE_SCALE
from stream_er.matching import Model
from stream_er.matching.kept import KeptModel
from stream_er.matching.matcher import Matcher
from stream_er.matching.provenance import Assessment

_SAMPLED_PAIRS = 500


class Checked(msgspec.Struct, frozen=True, tag_field="basis", tag="unseen_labels"):
    """Errors on labels that neither the model nor the one before it had learned from."""

    label_count: int
    errors: int
    predecessor_errors: int
    # Among a sample's other pairs. How many are false is an estimate.
    added_links: int
    added_false: int
    dropped_links: int
    dropped_false: int
    is_worse: bool
    predecessor: str  # the model that it was compared with; empty if that was not noted


class Expected(msgspec.Struct, frozen=True, tag_field="basis", tag="own_expectation"):
    """What holds for a sample of candidate pairs if the model's scores are right."""

    precision: float
    recall: float


class Version(msgspec.Struct, frozen=True):
    version: str
    reason: str
    record_count: int
    label_count: int
    quality: Checked | Expected | None
    assessment: Assessment | None
    objection: str  # why it needs, or needed, approval


def describe_version(view: View, version: str) -> Version | None:
    return _describe(view, view.kept_model(version)) if version in view.versions else None


def describe_candidate(view: View) -> Version | None:
    return _describe(view, candidate) if (candidate := view.candidate) else None


def _describe(view: View, model: KeptModel) -> Version:
    told, check = model.provenance, model.provenance.check
    quality = Checked(*msgspec.structs.astuple(check)) if check else _expectation(view, model)
    counts = told.lessons.record_count, told.lessons.label_count
    return Version(model.version, told.reason, *counts, quality, told.assessment, told.objection)


def _expectation(view: View, model: KeptModel) -> Expected | None:
    pairs = view.all_pairs()
    if not len(pairs) or not isinstance(model, Model):
        return None
    chosen = np.random.default_rng(0).choice(len(pairs), min(len(pairs), _SAMPLED_PAIRS), False)
    lefts, rights = (view.records(pairs[chosen][end]) for end in ("earlier", "later"))
    scores = Matcher(model, view.rules).score_records(lefts, rights)["score"]
    chances = expit(scores / SCORE_SCALE)
    if not len(matches := chances[scores >= 0]):
        return None
    precision, recall = matches.mean(), matches.sum() / chances.sum()
    return Expected(round(float(precision), 3), round(float(recall), 3))
