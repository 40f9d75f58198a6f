"""The piano benchmark follows the article's rules, and shows what the article found."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.siamese import article, pianos
from stream_er.synthetic.dice import Dice
from stream_er.training.siamese import Recipe


def test_triplets_keep_the_rules():
    made = pianos.triplets(2000, Dice(0))
    parts = np.array([[p.quality, p.tension, p.resonance, *p.longevity] for p in made])
    near, far = (np.abs(parts[side::3] - parts[::3]) for side in (1, 2))
    assert np.allclose(near.max(0), [2, 4, 6, 5, 2, 5], atol=0.05)
    assert np.allclose(far.min(0), [4, 4, 5.3, 6, 3, 0], atol=0.05)
    assert far.max(0)[3:].tolist() == [10, 4, 27]


def test_each_added_record_differs_from_its_model_in_one_feature():
    made = [piano.values() for piano in pianos.fifteen_records(Dice(0))]
    for row, model, name in [
        *zip(range(10, 14), [0] * 4, pianos.FEATURES, strict=True),
        (14, 5, "quality"),
    ]:
        assert made[row] == made[model] | {name: made[5 - model][name]} != made[model]


def test_effective_dimensions_count_equal_directions():
    points = np.concatenate([np.eye(8)[:3], -np.eye(8)[:3]])
    assert article.effective_dimensions(points) == pytest.approx(3)


def test_the_heads_reconstruct_every_feature_of_unseen_pianos(torch):
    from stream_er.training.siamese.fitting import fit
    from stream_er.training.siamese.network import terms_of

    seen, unseen = pianos.triplets(1000, Dice(0)), pianos.triplets(100, Dice(1))
    network = fit(pianos.encode(seen), pianos.examples_of(seen), Recipe())
    embeddings = network(terms_of(network.towers, pianos.encode(unseen)))
    guesses = network.heads(embeddings[None]).detach().numpy()
    tension, resonance, date, quality = (
        guesses[pianos.tower_of(network.towers, name)] for name in pianos.FEATURES
    )
    *numbers, categories = np.array([piano.numbers() for piano in unseen]).T
    angles = np.arctan2(date[:, 1], date[:, 0])
    for guess, truth in zip((tension[:, 0], resonance[:, 0], angles), numbers, strict=True):
        assert np.corrcoef(guess, truth)[0, 1] > 0.9
    assert adjusted_rand_score(quality.argmax(1), categories) > 0.9


def test_quality_dominates_until_the_weights_are_calibrated(torch, monkeypatch):
    monkeypatch.setattr(article, "TRAINING", 2000)
    monkeypatch.setattr(article, "RECIPES", {"triplet": article.RECIPES["triplet"]})
    plain, calibrated, boosting = dict(article.Trial(0).run()).values()
    assert min(each["10 records"] for each in (plain, calibrated, boosting)) > 0.95
    assert plain["quality's share"] > 0.5 > 0.3 > calibrated["largest share"]
    assert calibrated["added five"] > plain["added five"] + 0.1
