"""Judges a run by its topics and a replay of its log. Nothing here comes from stream-er."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from benchmarks.faults.evidence import Message, Place, Topics, joined, latest, place_of

Key = tuple[str, str]
Json = dict[str, Any]
# The name of a fault, and its cases.
_Findings = Iterator[tuple[str, Iterable[Any]]]

_MAX_RECORD_BYTES = 512 << 10


class Replayed(NamedTuple):
    events: list[Json]
    entities: dict[Key, str]
    stored: dict[bytes, bytes]


def findings(
    topics: Topics, sent: Iterable[tuple[str, int, int]], entries: list[Json], replayed: Replayed
) -> dict[str, list[Any]]:
    """Empty if all is well. `entries` are those of `evidence.log_entries`."""
    meanings, events = _meanings(topics), _events(topics)
    checks = (
        _of_inputs(topics, sent, meanings, entries, replayed),
        _of_events(events, replayed),
        _of_entities(topics, meanings, events, replayed),
    )
    found = {name: list(cases) for check in checks for name, cases in check}
    return {name: cases for name, cases in found.items() if cases}


def _of_inputs(
    topics: Topics,
    sent: Iterable[tuple[str, int, int]],
    meanings: dict[Place, tuple | None],
    entries: list[Json],
    replayed: Replayed,
) -> _Findings:
    logged = {place_of(entry["origin"]): _logged(entry) for entry in entries if "origin" in entry}
    usable = {place: meaning for place, meaning in meanings.items() if meaning}
    refused = {place_of(item["origin"]) for item in replayed.events if item["event"] == "refusal"}
    due = meanings.keys() - usable.keys() | refused
    letters = Counter(
        Place(str(letter["topic"]).partition(".")[2], letter["partition"], letter["offset"])
        for letter in (json.loads(message.value) for message in topics["dead-letters"])
    )
    yield "confirmed inputs that are not in their topic", set(sent) - meanings.keys()
    yield "inputs missing from the log", usable.keys() - logged.keys()
    yield "inputs changed in the log", (at for at in logged if logged[at] != usable.get(at))
    yield "inputs neither applied nor dead-lettered", due - letters.keys()
    yield "usable inputs dead-lettered", letters.keys() - due
    yield "inputs dead-lettered twice", (place for place, count in letters.items() if count > 1)


def _of_events(events: dict[str, list[Json]], replayed: Replayed) -> _Findings:
    by_id = defaultdict(list)
    for event in (event for of_topic in events.values() for event in of_topic):
        by_id[event["event_id"]].append(event)
    # A refusal takes an id, and is told as a dead letter.
    due = {event["event_id"]: event for event in replayed.events if event["event"] != "refusal"}
    repeated = {number: told for number, told in by_id.items() if len(told) > 1}
    ids = {name: [event["event_id"] for event in of_topic] for name, of_topic in events.items()}
    yield "events lost", due.keys() - by_id.keys()
    yield "events repeated", repeated
    yield (
        "events repeated with different content",
        (number for number, told in repeated.items() if told.count(told[0]) < len(told)),
    )
    yield "events unlike the replay's", (n for n, told in by_id.items() if told[0] != due.get(n))
    yield "topics whose events are out of order", (n for n in ids if ids[n] != sorted(ids[n]))


def _of_entities(
    topics: Topics,
    meanings: dict[Place, tuple | None],
    events: dict[str, list[Json]],
    replayed: Replayed,
) -> _Findings:
    memberships = map(json.loads, latest(topics["entities"]).values())
    entities = {_key(item): item["entity_id"] for item in memberships}
    last = {item[1]: item[0] for at, item in meanings.items() if item and at.topic == "records"}
    moved, strays = {}, []
    for event in events["events"]:
        for key in map(_key, event.get("records", [])):
            if moved.pop(key, None) != event["previous_id"]:
                strays.append(event["event_id"])
            if event["entity_id"]:
                moved[key] = event["entity_id"]
    golden = map(json.loads, latest(topics["golden"]).values())
    sizes = {item["entity_id"]: item["size"] for item in golden}
    # Lower keys are the service's own, and the replay has none of them.
    stored = {key: value for key, value in latest(topics["changelog"]).items() if key >= b"\x02"}
    live = {key for key, kind in last.items() if kind == "put"}
    yield "records that the inputs leave, with no entity", live - entities.keys()
    yield "records that the inputs do not leave, with an entity", entities.keys() - live
    yield "events that move a record from where it was not", strays
    yield "entities unlike those that the events give", _differences(entities, moved)
    yield "entities unlike the replay's", _differences(entities, replayed.entities)
    yield "golden records unlike their entities", _differences(sizes, Counter(entities.values()))
    yield "stored items unlike the replay's", _differences(stored, replayed.stored)


def _differences(one: dict, other: dict) -> list[Any]:
    return [key for key in one.keys() | other.keys() if one.get(key) != other.get(key)]


def _events(topics: Topics) -> dict[str, list[Json]]:
    """By topic. No entity here is large enough for an event to come in parts."""
    found = {}
    for name in ("events", "matches", "review"):
        found[name] = [json.loads(message.value) for message in topics[name] if message.value]
        for event in found[name]:
            del event["version"]
    return found


def _meanings(topics: Topics) -> dict[Place, tuple | None]:
    """What each input asks for, or None if it is poison. A model counts at its last chunk."""
    meanings = {item.place: _meaning(item) for item in (*topics["records"], *topics["labels"])}
    for places, bundle in joined(topics["models"]):
        meanings[places[-1]] = bundle and ("switch", bundle)
    return meanings


def _meaning(message: Message) -> tuple | None:
    try:
        if message.value is None:
            return "delete", _key(json.loads(message.key))
        content = json.loads(message.value)
        if message.place.topic == "labels":
            return _judgement(content)
        fields = (name for name in content.keys() - {"source", "id"} if content[name].strip())
        values = {name: content[name].strip() for name in fields}
        return ("put", _key(content), values) if len(message.value) <= _MAX_RECORD_BYTES else None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _logged(entry: Json) -> tuple:
    match entry["type"]:
        case "put":
            return "put", _key(entry["record"]["key"]), entry["record"]["values"]
        case "delete":
            return "delete", _key(entry["key"])
        case "judge":
            return _judgement(entry["judgement"])
        case "propose":  # a model that waits for approval has reached the log all the same
            return "switch", entry.get("bundle")
    return entry["type"], entry.get("bundle")


def _judgement(content: Json) -> tuple:
    return "judge", {_key(content["left"]), _key(content["right"])}, content["label"]


def _key(content: Json) -> Key:
    return content["source"], content["id"]
