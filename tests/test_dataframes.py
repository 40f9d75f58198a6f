"""`dedupe` and `link`."""

from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_er import Rules, StreamErError, dedupe, link

COLUMNS = {
    "id": [7, 7, None, 9],
    "name": ["Ines Farrow", "Tobias Quell", "Ines Farow", None],
    "dob": [date(1980, 2, 11), date(1955, 9, 30), date(1980, 2, 11), None],
    "email": ["ines.farrow@example.org", "tq@example.net", "ines.farrow@example.org", None],
}


def test_a_pandas_frame_keeps_its_index_and_types():
    frame = pd.DataFrame(COLUMNS, index=[5, 5, 0, 2]).astype({"id": "Int64", "name": "category"})
    before = frame.copy()
    marked = dedupe(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(marked.drop(columns=["entity_id", "confidence"]), frame)
    assert marked["entity_id"].factorize()[0].tolist() == [0, 1, 0, 2]
    assert marked["confidence"].between(0.5, 1).all()


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_so_do_polars_and_arrow(make):
    frame = make(COLUMNS)
    marked = dedupe(frame)
    assert type(marked) is type(frame)
    assert marked.select(list(COLUMNS)).equals(frame)
    entities = pa.table(marked)["entity_id"].to_pylist()
    assert list(map(entities.index, entities)) == [0, 1, 0, 3]


def test_linking_compares_only_across_the_frames():
    left = pd.DataFrame(COLUMNS).assign(source=list("abcd"))
    ours, theirs = link(left, pl.DataFrame(COLUMNS)[1:2])
    assert ours["entity_id"].nunique() == 4
    assert theirs["entity_id"].to_list() == [ours["entity_id"][1]]


def test_rules_apply():
    rules = Rules(unique_sources=frozenset({"left", "right"}))
    ours, theirs = link(pd.DataFrame(COLUMNS), pd.DataFrame(COLUMNS)[:1], rules=rules)
    assert ours["entity_id"].is_unique


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_an_empty_frame_gains_the_columns(make):
    assert list(dedupe(make(COLUMNS)[:0]).columns) == [*COLUMNS, "entity_id", "confidence"]


def test_a_column_is_never_overwritten():
    with pytest.raises(StreamErError, match="'confidence' already"):
        dedupe(pd.DataFrame(COLUMNS).assign(confidence="high"))
