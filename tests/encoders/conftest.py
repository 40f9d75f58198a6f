import pytest

from stream_er.training.siamese import Examples, Recipe, train
from tests.encoders.shop import Shop


@pytest.fixture(scope="session")
def shop():
    return Shop(1500, 1)


@pytest.fixture(scope="session")
def siamese(torch, shop):
    return train(shop.encode(), Examples.of_entities(shop.entities), Recipe(steps=80))
