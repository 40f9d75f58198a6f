import shutil

import pytest

from stream_er import Deduplicator
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.synthetic import people
from tests.web.harness import chromium, served


@pytest.fixture(scope="session")
def people_store(tmp_path_factory):
    """Generated people, matched by the starter."""
    directory = tmp_path_factory.mktemp("people")
    with Deduplicator(directory, Settings(model=ModelSettings(pinned=True))) as store:
        store.add([record for record, _ in people(400, 7, noise=2)])
    return directory


@pytest.fixture
def state(people_store, tmp_path):
    return shutil.copytree(people_store, tmp_path / "state")


@pytest.fixture
def api(state):
    with served(state) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
