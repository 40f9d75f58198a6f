import pytest

from stream_er import Deduplicator
from stream_er.settings import Settings


@pytest.fixture
def deduplicator(tmp_path):
    with Deduplicator(tmp_path / "state", Settings()) as opened:
        yield opened
