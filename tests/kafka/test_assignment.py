"""How a rebalance shares out the work. No broker is needed."""

import random

import pytest

from stream_er_agents.kafka.group import Assignment, assign_workers


def rebalance(duties, shards, *joining):
    return assign_workers(duties | {name: Assignment(name) for name in joining}, shards)


@pytest.mark.parametrize("shards", [1, 2, 4, 7])
def test_each_duty_has_one_worker_and_as_few_move_as_can(shards):
    dice, duties = random.Random(shards), rebalance({}, shards, "first")
    for turn in range(200):
        before = dict(duties)
        if len(before) > 1 and dice.random() < len(before) / 8:
            del before[dice.choice(sorted(before))]
            duties = rebalance(before, shards)
        else:
            duties = rebalance(before, shards, f"{dice.random()} {turn}")

        held = sorted(number for item in duties.values() for number in item.shards)
        assert held == (list(range(shards)) if shards > 1 else [])
        [resolver] = (item for item in duties.values() if item.resolves)
        assert sum(item.stands_by for item in duties.values()) == (len(duties) > 1)
        counts = [len(item.shards) for item in duties.values()]
        assert len(resolver.shards) == min(counts) >= max(counts) - 1
        former = next(iter(before.values()))
        assert resolver.worker == (former.resolver if former.resolver in before else former.standby)
        for name, old in before.items():
            assert set(old.shards) <= set(duties[name].shards) or set(old.shards) > set(
                duties[name].shards
            )


def test_a_worker_that_wakes_from_a_hang_takes_nothing_back():
    duties = rebalance(rebalance({}, 4, "a"), 4, "b", "c")
    hung = duties.pop("a")
    assert hung.resolves
    duties = assign_workers(rebalance(duties, 4) | {"a": hung}, 4)
    assert [str(duties[name]).split(", ")[0] for name in "bc"] == ["resolver", "standby"]
