"""What is sent: adds, updates and deletes, a few labels, and poison."""

import json
import random
from collections.abc import Iterator
from typing import NamedTuple

from stream_er.synthetic import people

_SHARES = {"add": 70, "update": 20, "delete": 10}
_LABEL_SHARE = 0.005
_LABELS = ["match", *["distinct"] * 4]
_RETURN_SHARE = 0.05  # of adds, which bring back a deleted key
_RECENT = 50  # half of the updates and deletes follow their record this closely


class Outgoing(NamedTuple):
    topic: str  # without the prefix
    key: bytes | None
    value: bytes | None


def operations(count: int, seed: int) -> Iterator[list[Outgoing]]:
    """Each is one message about a record, now and then with a label."""
    dice = random.Random(seed)
    records = [record.values for record, _ in people(count, seed)]
    live: list[int] = []
    deleted: list[int] = []
    for number in range(count):
        kind = dice.choices([*_SHARES], [*_SHARES.values()])[0] if len(live) > 2 else "add"
        if kind == "add":
            returns = deleted and dice.random() < _RETURN_SHARE
            live.append(chosen := deleted.pop() if returns else number)
            values = records[chosen]
        else:
            reach = dice.choice([min(_RECENT, len(live)), len(live)])
            chosen = live[place := -dice.randint(1, reach)]
            # It takes one value of another record, or becomes that record's double.
            donor = records[dice.choice(live)]
            values = dice.choice([donor, records[chosen] | dict([dice.choice([*donor.items()])])])
            if kind == "delete":
                deleted.append(live.pop(place))
        value = None if kind == "delete" else _json(_key(chosen) | values)
        messages = [Outgoing("records", _json(_key(chosen)), value)]
        if len(live) > 2 and dice.random() < _LABEL_SHARE:
            left, right = map(_key, dice.sample(live, 2))
            label = {"left": left, "right": right, "label": dice.choice(_LABELS)}
            messages.append(Outgoing("labels", None, _json(label)))
        yield messages


def poison(dice: random.Random) -> list[Outgoing]:
    key = _json(_key(0))
    chunk_key = _json({"version": 1, "sha256": "0" * 64, "index": 0, "count": 1})
    return [
        Outgoing("records", key, b'{"source": "people", "id": "0", "na'),
        Outgoing("records", None, b"\xff" + dice.randbytes(200)),
        Outgoing("records", None, _json({"name": "No Id"})),
        Outgoing("records", None, b"[" * 50_000),
        Outgoing("records", key, _json(_key(0) | {"note": "large " * 100_000})),
        Outgoing("records", b"{", None),
        Outgoing("labels", None, _json({"left": _key(0), "label": "perhaps"})),
        Outgoing("models", chunk_key, dice.randbytes(200)),
    ]


def _key(number: int) -> dict[str, str]:
    return {"source": "people", "id": str(number)}


def _json(content: object) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode()
