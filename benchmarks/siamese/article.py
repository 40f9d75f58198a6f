"""The article's experiments: its two tests, collapse, one feature dominating, and boosting."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from benchmarks.siamese import pianos
from stream_er.encoding.siamese import SiameseEmbedding
from stream_er.kernels import Array
from stream_er.synthetic.dice import Dice
from stream_er.training.siamese import Recipe, train
from stream_er.training.siamese.calibration import calibrate, influence
from stream_er.training.siamese.clustering import cluster, distances_of
from stream_er.training.siamese.examples import take

TRAINING, EVALUATION, TESTS = 13_500, 2300, 100  # triplets, triplets, and sets of 15 records
WITHIN = 0.2  # the article's threshold for clustering
_ARTICLE = Recipe(margin=1, mining="none", calibrate=False)
RECIPES = {
    "untrained": replace(_ARTICLE, steps=0),
    "contrastive": replace(_ARTICLE, loss="contrastive", margin=2),
    "triplet": _ARTICLE,
    "triplet, hardest": replace(_ARTICLE, mining="hardest"),
    "triplet, nearest": Recipe(calibrate=False),
}
Figures = dict[str, float]


class Trial:
    """One seed's data. Only the training triplets are learned from."""

    def __init__(self, seed: int) -> None:
        dice, self.seed = Dice(seed), seed
        self.training = pianos.triplets(TRAINING, dice)
        self.evaluation = pianos.triplets(EVALUATION, dice)
        self.tests = [piano for _ in range(TESTS) for piano in pianos.fifteen_records(dice)]
        self.evaluation_rows = pianos.rows_of(self.evaluation)
        self.test_rows = np.arange(len(self.tests)).reshape(TESTS, 15)

    def run(self) -> Iterator[tuple[str, Figures]]:
        encoded, examples = pianos.encode(self.training), pianos.examples_of(self.training)
        for name, recipe in RECIPES.items():
            started = time.process_time()
            embedding = train(encoded, examples, replace(recipe, seed=self.seed))
            seconds = {"CPU s": time.process_time() - started} if recipe.steps else {}
            yield name, self.of_network(embedding) | seconds
            calibrated = calibrate(embedding, encoded, pianos.rows_of(self.training)[:1000])
            yield f"{name}, calibrated", self.of_network(calibrated)
        yield "gradient boosting", self.of_boosting()

    def of_network(self, embedding: SiameseEmbedding) -> Figures:
        evaluation, tests = pianos.encode(self.evaluation), pianos.encode(self.tests)
        embedding.embed(tests)
        vectors = embedding.combine(embedding.tower_outputs(evaluation))
        anchors, *others = vectors[self.evaluation_rows.T]
        near, far = (np.linalg.norm(anchors - each, axis=1) for each in others)
        shares = influence(embedding, evaluation, self.evaluation_rows)
        distances = [distances_of(take(tests, rows)) for rows in self.test_rows]
        return {
            **_separation(near, far),
            **_passes(distances),
            f"10 at {WITHIN}": np.mean(
                [_is_right(cluster(_of_ten(each), within=WITHIN)) for each in distances]
            ),
            "dimensions": effective_dimensions(vectors),
            "strangers alike": np.mean(np.linalg.norm(np.diff(anchors, axis=0), axis=1) < WITHIN),
            "largest share": shares.max(),
            "quality's share": shares[pianos.tower_of(embedding.towers, "quality")],
        }

    def of_boosting(self) -> Figures:
        """Its distance is the probability that two pianos are distinct."""
        started, rows = time.process_time(), pianos.rows_of(self.training)
        learned = [_differences(self.training, rows[:, 0], rows[:, side]) for side in (1, 2)]
        booster = HistGradientBoostingClassifier(random_state=self.seed)
        booster.fit(np.concatenate(learned), np.repeat([0, 1], len(rows)))
        seconds = time.process_time() - started

        def distance(records, left, right):
            return booster.predict_proba(_differences(records, left, right))[:, 1]

        anchors, *others = self.evaluation_rows.T
        left, right = (self.test_rows[:, side].ravel() for side in np.triu_indices(15, 1))
        return {
            "CPU s": seconds,
            **_separation(*(distance(self.evaluation, anchors, each) for each in others)),
            **_passes(list(distance(self.tests, left, right).reshape(TESTS, -1))),
        }


def effective_dimensions(vectors: Array) -> float:
    """How many equal directions would hold the same variance: the participation ratio."""
    variances = np.linalg.eigvalsh(np.cov(vectors.T))
    return variances.sum() ** 2 / np.square(variances).sum()


def _differences(records: list[pianos.Piano], left: Array, right: Array) -> Array:
    numbers = np.array([piano.numbers() for piano in records])
    return np.abs(numbers[left] - numbers[right])


def _separation(near: Array, far: Array) -> Figures:
    return {"AUC": roc_auc_score(np.repeat([0, 1], len(near)), np.append(near, far))}


def _passes(distances: list[Array]) -> Figures:
    """The share of tests in which a cut into two is exactly right, and of the added records."""
    cuts = [cluster(each, count=2) for each in distances]
    with_own_model = [cut[10:] == cut[5 * pianos.FIFTEEN_TRUTH[10:]] for cut in cuts]
    apart = [cut[0] != cut[5] for cut in cuts]
    return {
        "10 records": np.mean([_is_right(cluster(_of_ten(each), count=2)) for each in distances]),
        "15 records": np.mean([_is_right(cut) for cut in cuts]),
        "added five": np.mean(np.array(with_own_model) & np.array(apart)[:, None]),
    }


def _of_ten(distances: Array) -> Array:
    return distances[np.triu_indices(15, 1)[1] < 10]


def _is_right(clusters: Array) -> bool:
    return adjusted_rand_score(pianos.FIFTEEN_TRUTH[: len(clusters)], clusters) == 1
