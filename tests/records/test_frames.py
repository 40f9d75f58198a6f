from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest

from stream_er.errors import InputError
from stream_er.records import Record, RecordKey, to_record
from stream_er.records.frames import frame_rows

TABLE = pa.table(
    {
        "id": [2**63 - 1, 2],
        "size": pa.array([0.1, None], pa.float32()),
        "count": [7, None],
        "born": pa.array([datetime(1980, 2, 1), None], pa.timestamp("ns")),
        "tags": [["a", "b"], None],
        "home": [{"city": "York"}, None],
    }
)


def records(frame):
    return [to_record(row, default_source="t") for row in frame_rows(frame)]


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.to_batches()[0],
        TABLE.to_pandas(),
        TABLE.to_pandas().set_index("id"),
        TABLE.to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_every_kind_of_frame_gives_the_same_records(frame):
    values = {
        "size": "0.1",
        "count": "7",
        "born": "1980-02-01",
        "tags": "a, b",
        "home.city": "York",
    }
    assert records(frame) == [
        Record(RecordKey("t", str(2**63 - 1)), values),
        Record(RecordKey("t", "2"), {}),
    ]


def test_repeated_names_and_mixed_types_lose_nothing():
    frame = pd.DataFrame([[1, "a", 2], [2, 3, "b"]], columns=["id", "v", "v"])
    assert [r.values for r in records(frame)] == [{"v": "a", "v_2": "2"}, {"v": "3", "v_2": "b"}]


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="not list"):
        frame_rows([])
