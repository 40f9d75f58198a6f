"""The demo's story. Its people are generated, so the truth is known and can answer reviews."""

import time
from collections import Counter
from collections.abc import Callable
from itertools import islice

from stream_er.engine.events import MatchEvent
from stream_er.evaluation.labelled import LabelledSet
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.library import Deduplicator
from stream_er.records import Judgement, Record, Rules
from stream_er.synthetic import people

_SEED = 2027  # not one that the starter learned from
_REVIEWS = 150


def run_demo(store: Deduplicator, count: int, say: Callable[[str], None]) -> None:
    generated = people(count, _SEED, noise=2)
    truth = LabelledSet.of("demo", generated, Rules(), "people")
    records = {record.key: record for record in truth.records}
    entity_of = {record.key: entity for record, entity in generated}
    stages = []

    def measure(stage: str) -> None:
        found = store.assignments()
        quality = pairwise_quality(truth, [found[record.key] for record in truth.records])
        stages.append((stage, store.model().version, quality))

    say(f"1. Streaming {count:,} generated people, with no labels and no rules.")
    events = [
        event
        for start in range(0, count, 500)
        for event in store.add(truth.records[start : start + 500]).events
    ]
    matches = [event for event in events if isinstance(event, MatchEvent) and not event.retracted]
    say(f"   {len(matches):,} matches were announced as the records came. Among the first:")
    for match in islice((match for match in matches if match.score < 0.99), 3):
        say(_pair(records[match.left], records[match.right], f"score {match.score:.2f}"))
    measure("starter")

    say("\n2. Adapting the model to these records, still with no labels.")
    say(f"   {_train(store)}")
    measure("adapted")

    say(f"\n3. Answering the {_REVIEWS} most useful reviews from the generator's truth:")
    questions, now = store.questions(_REVIEWS), time.time()
    answers = [
        Judgement(a, b, "match" if entity_of[a] == entity_of[b] else "distinct", "demo", now)
        for a, b in ((question.left.key, question.right.key) for question in questions)
    ]
    for question, answer in zip(questions[:2], answers, strict=False):
        say(_pair(question.left, question.right, f"score {question.score:.2f}: {answer.label}"))
    store.judge_all(answers)
    labels = Counter(answer.label for answer in answers)
    say(f"\n4. Retraining on {labels['match']} matches and {labels['distinct']} distinct pairs.")
    say(f"   {_train(store)}")
    measure("reviewed")

    say(f"\n{'stage':10}{'model':12}{'precision':>10}{'recall':>8}{'F1':>7}")
    for stage, version, (precision, recall, f1) in stages:
        say(f"{stage:10}{version:12}{precision:10.3f}{recall:8.3f}{f1:7.3f}")
    say("Over every pair of records; the last line includes the answered pairs.")


def _train(store: Deduplicator) -> str:
    proposal = store.train()
    outcome = "Promoted" if proposal.promoted else "Kept"
    return f"{outcome} model {store.model().version}: {proposal.reason}."


def _pair(left: Record, right: Record, heading: str) -> str:
    lines = (" | ".join(record.values.values()) for record in (left, right))
    return f"   {heading}" + "".join(f"\n     {line}" for line in lines)
