"""Whether a store's files can be read, and what they hold agrees with itself.

Kinds of keys that are not named here are read for their checksums alone. A problem never quotes
a record.
"""

from collections import deque
from collections.abc import Iterator, Sized
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from stream_er.engine import Engine, View
from stream_er.entities.graph import DISTINCT, MATCH, NONE
from stream_er.errors import ModelError, StoreError
from stream_er.kernels import Array
from stream_er.matching.kept import UnusableModel, read_model
from stream_er.settings import Settings
from stream_er.storage import Store, state
from stream_er.storage.rocksdb import DamageError
from stream_er.storage.store import CATCHING_UP_KEY, FrozenStore

_LABELS = {MATCH: "match", DISTINCT: "distinct"}


def check(directory: str | PathLike[str]) -> list[str]:
    """The problems of a store, which may be in use. Nothing is changed."""
    try:
        with FrozenStore(Path(directory)) as store:
            deque(store.scan(b""), maxlen=0)
            if store.get(CATCHING_UP_KEY) is not None:
                raise StoreError(
                    f"the store {directory} is catching up from Kafka, so only its files could be "
                    "checked, and they are sound: check again once its owner has caught up"
                )
            return _problems(store)
    except DamageError as error:
        return [str(error)]
    except msgspec.DecodeError as error:
        return [f"a value is malformed: {error}"]


def _problems(store: Store) -> list[str]:
    if (header := state.read_header(store)) is None:
        # A worker that has only ever held shards has an empty store.
        return ["its header is missing"] if any(store.scan(state.RECORDS)) else []
    # Kernels do not check bounds, so the engine loads only what has passed these.
    if problems := [*_in_models(store, header), *_in_rows(store, header)]:
        return problems
    view = View(Engine(store, Settings(), uses_saved=False))
    return [*_in_entities(view, store), *_in_judgements(view, store), *_in_history(view, store)]


def _counted(what: str, found: Sized) -> Iterator[str]:
    if len(found):
        yield f"{what}: {len(found):,}"


def _in_models(store: Store, header: state.StoreHeader) -> Iterator[str]:
    generations = filter(None, (header.active, header.pending))
    for version in sorted({*header.versions, *(item.model for item in generations)}):
        try:
            model = read_model(store, version)
        except ModelError as error:  # from a later release, which is no damage
            raise StoreError(f"model {version}: {error}") from error
        if isinstance(model, UnusableModel) and not model.is_outdated:
            yield f"model {version}: {model.problem}"
        elif model.version != version:
            yield f"another model is kept under the name {version}"
    parts = (state.numbered(state.REMATCHED, part) for part in range(header.rematched_parts))
    yield from _counted("missing parts of the rematch", [p for p in parts if store.get(p) is None])


def _in_rows(store: Store, header: state.StoreHeader) -> Iterator[str]:
    found = [
        (int.from_bytes(key[1:]), state.unpack_record(data).key)
        for key, data in store.scan(state.RECORDS)
    ]
    serials = np.array([serial for serial, _ in found], np.int64)
    if len(found) != header.record_count:
        yield f"it holds {len(found):,} records, and its header says {header.record_count:,}"
    yield from _counted("repeated records", range(len(found) - len({key for _, key in found})))
    yield from _counted("records newer than the header", serials[serials >= header.next_serial])

    matched = set(serials[serials < header.active.next_serial].tolist())
    unplaced, strays, dangling = set(matched), [], []
    for key, packed in store.scan(state.PAIRS):
        serial = int.from_bytes(key[1:])
        unplaced.discard(serial)
        if serial not in matched:
            strays.append(serial)
        elif not _pairs_are_sound(packed, serial, matched):
            dangling.append(serial)
    yield from _counted("matched records with no entity", unplaced)
    yield from _counted("entries of pairs with no matched record", strays)
    yield from _counted("records whose pairs are malformed or name no earlier record", dangling)


def _pairs_are_sound(packed: bytes, serial: int, matched: set[int]) -> bool:
    """The layout is that of `entities.packing`."""
    if len(packed) % 16 != 8:
        return False
    partners = np.frombuffer(packed, "<i8")[1::2].tolist()
    return matched.issuperset(partners) and max(partners, default=-1) < serial


def _in_entities(view: View, store: Store) -> Iterator[str]:
    last = view.last_entity
    entities: Array = view.entities[: view.matched_rows]
    ids, founders, sizes = np.unique(entities, return_index=True, return_counts=True)
    yield from _counted("entity ids that were never given out", ids[(ids < 1) | (ids > last)])
    several = zip(founders[sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True)
    loose = [row for row, size in several if len(view.members(row)) != size]
    yield from _counted("entities whose records are not linked", loose)
    pairs = view.all_pairs()
    apart = entities[pairs["earlier"]] != entities[pairs["later"]]
    yield from _counted("matches between entities", pairs[apart & (pairs["status"] == MATCH)])

    successors = {
        int.from_bytes(key[1:]): int.from_bytes(data) for key, data in store.scan(state.SUCCESSORS)
    }
    yield from _counted("retired entities that have records", successors.keys() & ids.tolist())
    yield from _counted("retired entities that lead nowhere", _dead_ends(successors, last))


def _dead_ends(successors: dict[int, int], last: int) -> list[int]:
    """Those whose successor was never given out, and one of each circle."""
    ends = [entity for entity, successor in successors.items() if not 1 <= successor <= last]
    unwalked = dict(successors)
    for entity in successors:
        walked = set()
        while entity in unwalked:
            walked.add(entity)
            entity = unwalked.pop(entity)
        if entity in walked:
            ends.append(entity)
    return ends


def _in_judgements(view: View, store: Store) -> Iterator[str]:
    keys, pairs = view.keys, view.all_pairs()
    judged = pairs[pairs["judgement"] != NONE][["earlier", "later", "judgement"]].tolist()
    applied = {(frozenset((keys[a], keys[b])), _LABELS.get(label)) for a, b, label in judged}
    stored = {(frozenset(item.pair), item.label) for item in state.read_stored_judgements(store)}
    yield from _counted("judgements that the pairs know and the store has lost", applied - stored)
    yield from _counted("judgements that the pairs do not know", stored - applied)
    entities, rows = view.entities, view.row_by_key
    broken = [
        ends
        for ends, label in stored & applied
        if (len({entities[rows[key]] for key in ends}) == 1) != (label == "match")
    ]
    yield from _counted("judgements that the entities go against", broken)


def _in_history(view: View, store: Store) -> Iterator[str]:
    moves = (view.history.move(int.from_bytes(key[1:])) for key, _ in store.scan(state.MOVES))
    named = {key for move in filter(None, moves) for key in (*move.records, move.why.record)}
    gone = named - view.row_by_key.keys() - {None}
    yield from _counted("deleted records that the history still names", gone)
