"""The message formats, with no broker."""

import json
from types import SimpleNamespace

import pytest

from stream_er.engine.events import EntityEvent, ReviewEvent
from stream_er.engine.log import Join, Judge, Seen, Split, Undo
from stream_er.errors import InputError
from stream_er.records import Judgement, Record, RecordKey
from stream_er.settings import Settings
from stream_er_agents.agents.consume import Intake
from stream_er_agents.kafka.inputs import Fetched
from stream_er_agents.messages import chunks
from stream_er_agents.messages.labels import decode_label, encode_label
from stream_er_agents.messages.outputs import MAX_VALUE_BYTES, Outputs
from stream_er_agents.messages.topics import Stream, Topics
from stream_er_agents.sources.records import RecordMessages

TOPICS = Topics.under("stream-er")
RECORDS = RecordMessages(Settings())
A, B = RecordKey("crm", "007"), RecordKey("web", "7")


def message(key, value, offset=0, headers=()):
    return SimpleNamespace(key=key, value=value, offset=offset, timestamp=5000, headers=headers)


def outputs_of(event):
    outputs = Outputs(TOPICS)
    outputs.add_event(event)
    return outputs.by_topic


@pytest.mark.parametrize(
    ("key", "source", "record_id"),
    [
        (b'{"source": "crm", "id": "007"}', "crm", "007"),
        (b'{"id": 18446744073709551615}', "default", "18446744073709551615"),
        (b'["crm", 7]', "crm", "7"),
        (b"007", "default", "007"),
        (b'"007"', "default", "007"),
        (b"crm:7", "default", "crm:7"),
    ],
)
def test_tombstone_keys(key, source, record_id):
    assert RECORDS.decode(message(key, None), "s").key == RecordKey(source, record_id)


@pytest.mark.parametrize("key", [None, b"", b"\xff", b"\0\0\0\7", b'["crm"]', b'{"id": " "}', b'"'])
def test_unusable_tombstone_keys(key):
    with pytest.raises(InputError, match="key"):
        RECORDS.decode(message(key, None), "s")


def test_a_structured_key_fills_in_what_the_value_lacks():
    key = b'["crm", "007"]'
    assert RECORDS.decode(message(key, b'{"name": "Ada"}'), "s").record.key == A
    assert RECORDS.decode(message(key, b'{"id": 8}'), "s").record.key == RecordKey("crm", "8")


def test_a_value_called_id_does_not_replace_the_key():
    sent = RECORDS.encode(Record(A, {"id": "x", "name": "Ada"}))
    put = RECORDS.decode(message(*sent, offset=3), "s")
    assert (put.record, put.at, put.origin) == (Record(A, {"id_": "x", "name": "Ada"}), 5, ("s", 3))


def test_a_newer_record_is_refused():
    with pytest.raises(InputError, match="version 2"):
        RECORDS.decode(message(None, b'{"id": 1}', headers=[("stream-er-version", b"2")]), "s")


def test_a_review_item_with_a_label_is_an_answer():
    [(_, item)] = outputs_of(ReviewEvent(1, A, B, 0.5, "m", False, {}, {}))[TOPICS.review]
    answer = json.dumps(json.loads(item) | {"label": "match", "by": "ada"}).encode()
    assert decode_label(message(None, answer)).judgement == Judgement(A, B, "match", "ada", 5)
    with pytest.raises(InputError, match="label"):
        decode_label(message(None, item))
    # A label has always been free to carry fields of its sender's own.
    own = answer[:-1] + b', "action": 1, "note": {}}'
    assert decode_label(message(None, own)).judgement.by == "ada"


@pytest.mark.parametrize(
    "entry",
    [
        Judge(Judgement(A, B, None, "ada", 5), Seen((3, 4), "match", "ada")),
        Split([A, B], by="ada", at=5, note="twins"),
        Join(B, A, at=5),
        Undo(17, by="ada", at=5),
    ],
)
def test_what_people_say_crosses_the_labels_topic(entry):
    assert decode_label(message(None, encode_label(entry))) == entry


@pytest.mark.parametrize(
    "value", [{"action": "split"}, {"action": "undo", "number": 2**64}, {"action": "merge"}]
)
def test_an_action_that_lacks_its_parts_is_rejected(value):
    with pytest.raises(InputError):
        decode_label(message(None, json.dumps(value).encode()))


def test_a_retraction_ends_in_a_tombstone_under_the_item_key():
    [(key, _)] = outputs_of(ReviewEvent(1, A, B, 0.5, "m", False, {}, {}))[TOPICS.review]
    retraction, tombstone = outputs_of(ReviewEvent(2, A, B, 0.5, "m", True))[TOPICS.review]
    assert (retraction[0], json.loads(retraction[1])["retracted"]) == (key, True)
    assert tombstone == (key, None)


def test_a_huge_review_item_is_sent_without_its_values():
    values = {"text": '"' * 500_000}
    [(_, item)] = outputs_of(ReviewEvent(1, A, B, 0.5, "m", False, values, values))[TOPICS.review]
    assert json.loads(item)["left_values"] is None


def test_a_huge_merge_is_sent_in_parts():
    keys = [RecordKey("crm", str(number)) for number in range(100_000)]
    sent = outputs_of(EntityEvent(9, "merged", keys, "e2", "e1", "m"))
    assert max(len(value) for _, value in sent[TOPICS.events]) <= MAX_VALUE_BYTES + 20
    parts = [json.loads(value) for _, value in sent[TOPICS.events]]
    assert [RecordKey(**key) for part in parts for key in part["records"]] == keys
    assert [part.get("more") for part in parts] == [True] * (len(parts) - 1) + [None]
    assert len(sent[TOPICS.entities]) == len(keys)


def test_a_position_never_passes_the_start_of_an_unfinished_model():
    stream, bundle = Stream(TOPICS.models, 0, "id"), b"x" * (chunks.CHUNK_BYTES + 1)
    first, second = (
        message(*chunk, offset) for offset, chunk in enumerate(chunks.split(bundle), 4)
    )
    intake = Intake(Settings(), {str(stream): 4})
    waiting = intake.span(Fetched(stream, [first], 5))
    assert (waiting.start, waiting.end, waiting.entries) == (4, 4, [])
    whole = intake.span(Fetched(stream, [second], 6))
    assert (whole.start, whole.end, [entry.bundle for entry in whole.entries]) == (4, 6, [bundle])
