"""Write a store, a backup and a bundle of generated people, for later releases to open.

Usage, with the release installed: python tests/upgrades/make_fixtures.py ARCHIVE
"""

import json
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

import msgspec

from stream_er import Deduplicator, Rules
from stream_er.storage.backups import back_up
from stream_er.synthetic import people


def fill(store: Deduplicator) -> dict[str, object]:
    """The store gets a trained and pinned model, judgements, a retired id and a deleted record."""
    generated = list(people(300, 12))
    store.add((record for record, _ in generated), rules=Rules(unique_sources=frozenset({"crm"})))
    person_of = {record.key: person for record, person in generated}
    for question in store.questions(20):
        left, right = question.left.key, question.right.key
        store.judge(left, right, "match" if person_of[left] == person_of[right] else "distinct")
    judged = {key for item in store.judgements() for key in (item.left, item.right)}
    by_size = defaultdict(list)
    for entity in store.entities():
        if judged.isdisjoint(record.key for record in entity.records):
            by_size[len(entity.records)].append(entity)
    first, second, third = by_size[1][:3]
    # No model would find these two on its own, so they show that judgements still rule.
    store.judge(first.records[0].key, second.records[0].key, "match", by="review")
    store.judge(*(record.key for record in by_size[2][0].records), "distinct", by="review")
    store.delete(third.records[0].key)
    assert store.train().promoted
    store.pin()
    return {
        "entities": {entity.id: entity.records for entity in store.entities()},
        "judgements": store.judgements(),
        "retired": {second.id: first.id},
        "models": {model.version: model.provenance.reason for model in store.models()},
    }


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        with Deduplicator(work / "store") as store:
            facts = msgspec.to_builtins(fill(store))
            (work / "model.bundle").write_bytes(store.model().to_bytes())
            store.purge()
        back_up(work / "store", work / "store.backup")
        (work / "facts.json").write_text(json.dumps(facts))

        def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
            """RocksDB's own log holds only the paths of the machine."""
            is_log = Path(member.name).name.startswith("LOG")
            return None if is_log else member.replace(uname="", gname="", deep=False)

        with tarfile.open(target, "w:xz") as archive:
            for path in sorted(work.iterdir()):
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
