import tarfile
from pathlib import Path

import msgspec
import pytest

from stream_er.records import Judgement, Record

ARCHIVE = Path(__file__).parent / "fixtures" / "files-0.1.0.tar.xz"


class Facts(msgspec.Struct):
    """What the release said of its store."""

    entities: dict[str, list[Record]]
    judgements: list[Judgement]
    retired: dict[str, str]
    models: dict[str, str]


def read_facts():
    with tarfile.open(ARCHIVE) as archive:
        return msgspec.json.decode(archive.extractfile("facts.json").read(), type=Facts)


@pytest.fixture(scope="session")
def facts():
    return read_facts()


@pytest.fixture
def released(tmp_path):
    """A folder with `store`, `store.backup` and `model.bundle`, as release 0.1.0 wrote them."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path
