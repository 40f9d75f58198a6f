"""`serve` on a store from which an earlier run dropped a column."""

from stream_er import Deduplicator
from stream_er.records.tables import InputSettings
from stream_er.settings import Settings
from tests.web.harness import ADA, key, served


def test_the_api_drops_what_the_store_remembers(tmp_path):
    with Deduplicator(tmp_path, Settings(input=InputSettings(drop=frozenset({"phone"})))) as store:
        store.add(ADA | {"id": "1"})
    with served(tmp_path) as api:
        api.add(ADA, "2")
        records = api.entity(key("2"))["records"]
    assert {column for record in records for column in record["values"]} == ADA.keys() - {"phone"}
