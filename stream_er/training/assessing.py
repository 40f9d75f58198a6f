"""What a model may expect of itself on a store."""

import numpy as np

from stream_er.kernels import Array
from stream_er.matching.classifier import Classifier, verdicts_of
from stream_er.matching.provenance import Assessment
from stream_er.training.answers import Posterior
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import probability

_DRAWS = 200
_MAX_LINKS = 5000
_UNSURE_SHARE, _UNSURE_PRECISION, _MIN_DISPUTED = 0.2, 0.8, 10


def assess(
    dataset: Dataset,
    classifier: Classifier,
    rival_weights: Array,
    posterior: Posterior | None = None,
) -> Assessment:
    """From how far the networks agree or, once there are answers, from their posterior."""
    log_odds = classifier.log_odds(dataset.compared)
    entities = dataset.entities(log_odds, rival_weights, dataset.judged)
    is_link = np.where(
        dataset.labels < 0, dataset.scores(log_odds, rival_weights) >= 0, dataset.labels
    )
    inside = np.flatnonzero(dataset.together(entities) & is_link)
    # A link stands for its share of its entity's pairs, most of which were never compared.
    entity = entities[dataset.rows[inside]]
    sizes = np.bincount(entities)[entity]
    stakes = sizes * (sizes - 1) / 2 / np.bincount(entity, minlength=1)[entity]
    random = np.random.default_rng(0)
    if posterior is None:
        opinions = classifier.opinions(dataset.compared)
        corrections = opinions - verdicts_of(opinions)
        readings = np.array([dataset.scores(log_odds + c, rival_weights) for c in corrections])
    else:
        shifts = random.multivariate_normal(
            np.zeros(len(posterior.covariance)), posterior.covariance, _DRAWS, method="eigh"
        )
        likely = np.flatnonzero(posterior.chances(np.arange(len(dataset))) > 0.1)
        kept = np.sort(random.permutation(np.union1d(likely, inside))[:_MAX_LINKS])
        readings = posterior.scores[kept] + shifts @ posterior.slopes[kept].T
        readings[:, dataset.labels[kept] == 1] = np.inf
        stakes, inside = stakes[np.isin(inside, kept)], np.flatnonzero(np.isin(kept, inside))
    votes = (readings > 0).mean(axis=0)
    is_likely, is_disputed = votes > 0.2, (votes > 0.2) & (votes < 0.8)
    # With no links, there is nothing to be wrong about.
    precisions = (probability(readings[:, inside]) @ stakes + 1e-9) / (stakes.sum() + 1e-9)
    low, high = np.quantile(precisions, (0.05, 0.95)).tolist()
    disputed = float(is_disputed.sum() / max(is_likely.sum(), 1))
    is_unsure = disputed > _UNSURE_SHARE or precisions.mean() < _UNSURE_PRECISION
    return Assessment(
        links=len(inside),
        precision=round(float(precisions.mean()), 4),
        precision_interval=(round(low, 4), round(high, 4)) if posterior else None,
        disputed_share=round(disputed, 4),
        is_unsure=bool(is_unsure and is_likely.sum() >= _MIN_DISPUTED),
    )
