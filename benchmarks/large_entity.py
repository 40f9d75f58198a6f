"""What a steward waits for in one very large entity: its page, a split, a join and an undo.

python -m benchmarks.large_entity [--size 20000]
"""

import argparse
import os
import random
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import measuring
from benchmarks.serving import Requests, serving
from benchmarks.stability import PINNED, copies_of, feed
from stream_er import Deduplicator
from stream_er.synthetic import people

_OTHERS = 2000
_ROUNDS = 5


def measure(state: Path, size: int, typos: int) -> None:
    others = [record for record, _ in people(_OTHERS, 1)]
    with Deduplicator(state, PINNED) as store:
        feed(store, others + copies_of(others[0], size, typos))
        entities = defaultdict(list)
        for key, entity in store.assignments().items():
            entities[entity].append({"source": key.source, "id": key.id})
    entity, members = max(entities.items(), key=lambda item: len(item[1]))
    print(f"An entity of {len(members):,}, from copies with up to {typos} wrong letters")

    dice, page = random.Random(1), f"/api/entities/{entity}?limit=50"
    with serving(state) as (api, pid):
        timed = defaultdict(lambda: Requests(api, pid))
        for count in 1, 100, len(members) // 3:
            # The oldest record is the one that most others are linked to.
            for first in members[0], *dice.sample(members, _ROUNDS - 1):
                chosen = [first, *dice.sample([m for m in members if m != first], count - 1)]
                split = timed[f"Splitting off {count:,}"].post("/api/split", records=chosen)
                rest = timed["Its page"].get(page)
                assert rest["size"] == len(members) - count
                other = rest["records"][0]["key"]
                join = timed[f"Joining {count:,}"].post("/api/join", left=first, right=other)
                for decided in join, split:
                    timed[f"Undoing either, of {count:,}"].post(
                        "/api/undo", number=decided["number"]
                    )
        assert api.get(page)["size"] == len(members)
    for what, requests in timed.items():
        requests.report(what)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=20_000)
    size = parser.parse_args().size
    os.environ["STREAM_ER_MODEL__PINNED"] = "true"  # or the splits' labels would start a training
    print(measuring.machine())
    for typos in 0, 1:
        with TemporaryDirectory() as folder:
            measure(Path(folder), size, typos)


if __name__ == "__main__":
    main()
