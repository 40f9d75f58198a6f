"""Prints the API's latencies for one client: `python -m tests.web.latency URL`.

It adds and judges records, so give it a server on a throwaway store of generated people.
"""

import statistics
import sys
import time
from collections import defaultdict

from stream_er.synthetic import people
from tests.web.harness import Client, key


def main(api: Client) -> None:
    seconds = defaultdict(list)

    def timed(name, call, *arguments, **options):
        started = time.perf_counter()
        answer = call(*arguments, **options)
        seconds[name].append(time.perf_counter() - started)
        return answer

    for number, (record, _) in enumerate(people(200, 99)):
        timed("search", api.post, "/api/search", record=record.values)
        timed("add one record", api.add, record.values, str(number))
        timed("get an entity", api.entity, key(str(number)))
        timed("find by words", api.post, "/api/find", text=record.values.get("surname", ""))
        pair = timed("next review", api.post, "/api/reviews/next", reviewer="a")["pair"]
        keys = {side: pair[side]["key"] for side in ("left", "right")}
        timed("explain", api.post, "/api/explain", **keys)
        timed("judge", api.post, "/api/judgements", **keys, label="distinct")
        timed("overview", api.get, "/api/overview")
        timed("models", api.get, "/api/models")
    print(f"{'ms':16}{'median':>8}{'95%':>8}{'most':>8}")
    for name, times in seconds.items():
        figures = statistics.median(times), statistics.quantiles(times, n=20)[-1], max(times)
        print(f"{name:16}" + "".join(f"{1000 * figure:8.1f}" for figure in figures))


if __name__ == "__main__":
    main(Client(sys.argv[1]))
