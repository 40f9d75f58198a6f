import numpy as np

from stream_er.matching.classifier import AGREEMENT, CONSTANT, FIELD_INPUTS, FIELDS, LEVELS
from stream_er.methods.fellegi_sunter import FellegiSunter

HEAD_LENGTH = FIELDS + 6 * FIELD_INPUTS  # the last field is always missing
M = np.array([0.03, 0.02, 0.05, 0.1, 0.1, 0.7])
U = np.array([0.7, 0.15, 0.05, 0.03, 0.02, 0.05])


def simulated(count=20_000, fields=5, share=0.2):
    random = np.random.default_rng(0)
    is_match = random.random(count) < share
    inputs = np.zeros((count, HEAD_LENGTH), np.float32)
    inputs[:, CONSTANT] = 1
    for field in range(fields):
        start = FIELDS + field * FIELD_INPUTS
        levels = np.where(is_match, *(random.choice(LEVELS, count, p=p) for p in (M, U)))
        inputs[np.arange(count), start + levels] = 1
        rarity = random.normal(np.where(is_match, 0.7, 0.4), 0.2)
        inputs[:, start + AGREEMENT] = rarity * (levels == LEVELS - 1)
    return inputs, is_match


def test_expectation_maximisation_recovers_m_u_and_the_prior():
    inputs, _ = simulated()
    poor_start = inputs[:, FIELDS + LEVELS - 1]
    model = FellegiSunter.fit(inputs, poor_start, rounds=30)
    assert np.abs(model.m[:5] - M).max() < 0.04
    assert np.abs(model.u[:5] - U).max() < 0.02
    assert abs(model.prior - np.log(0.2 / 0.8)) < 0.15


def test_agreeing_on_a_rare_value_weighs_more_and_a_missing_one_nothing():
    inputs, is_match = simulated()
    model = FellegiSunter.count(inputs, is_match)
    pairs = np.zeros((3, HEAD_LENGTH), np.float32)
    pairs[:, CONSTANT], pairs[:2, FIELDS + LEVELS - 1] = 1, 1
    pairs[:2, FIELDS + AGREEMENT] = 0.9, 0.2
    rare, common, missing = pairs @ model.head
    assert rare > common + 1
    assert missing == model.prior
