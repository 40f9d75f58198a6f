import os
from importlib.util import find_spec

import pytest

from stream_er.training.siamese import Examples, Recipe, train
from tests.encoders.shop import Shop


@pytest.fixture(scope="session")
def torch():
    if find_spec("torch") is None:
        reason = "training needs PyTorch: run `python3 scripts/run.py test-all`"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    import torch

    return torch


@pytest.fixture(scope="session")
def shop():
    return Shop(1500, 1)


@pytest.fixture(scope="session")
def siamese(torch, shop):
    return train(shop.encode(), Examples.of_entities(shop.entities), Recipe(steps=80))
