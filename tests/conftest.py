import os
from importlib.util import find_spec

import pytest

from stream_er import Deduplicator
from stream_er.settings import Settings


@pytest.fixture
def deduplicator(tmp_path):
    with Deduplicator(tmp_path / "state", Settings()) as opened:
        yield opened


@pytest.fixture(scope="session")
def torch():
    if find_spec("torch") is None:
        reason = "training needs PyTorch: run `python3 scripts/run.py test-all`"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    import torch

    return torch
