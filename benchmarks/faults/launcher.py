"""Runs a `stream-er` command with safeguards patched out, to show that the checker notices.

Usage: python -m benchmarks.faults.launcher SAFEGUARD,... COMMAND...
"""

import sys
import uuid


def without_recovery() -> None:
    """A store is trusted as it is, and not brought up to the changelog."""
    from stream_er_agents.kafka.changelog import Replica
    from stream_er_agents.messages.checkpoint import Checkpoint

    Replica.catch_up = lambda replica: Checkpoint.load(replica.store)


def without_dead_letters() -> None:
    """A bad message is passed over, as Faust does by default."""
    from stream_er_agents.messages.outputs import Outputs

    Outputs.add_rejection = lambda *_: None


def without_deduplication() -> None:
    """An input that reaches the log twice is applied twice."""
    from msgspec.structs import replace

    from stream_er.engine import Engine
    from stream_er_agents.messages.frames import Span

    Span.starting_at = lambda span, position: replace(span, end=max(position, span.end))
    apply = Engine.apply
    Engine.apply = lambda engine, entries: apply(engine, [replace(e, origin=None) for e in entries])


def without_fencing() -> None:
    """Each resolver has a transactional id of its own, so a stale one can still commit."""
    from stream_er_agents.kafka import clients

    transactional = clients.transactional
    clients.transactional = lambda stack, cluster, _: transactional(
        stack, cluster, uuid.uuid4().hex
    )


SAFEGUARDS = {
    "recovery": without_recovery,
    "dead-letters": without_dead_letters,
    "deduplication": without_deduplication,
    "fencing": without_fencing,
}

if __name__ == "__main__":
    from stream_er.cli import main

    for name in sys.argv.pop(1).split(","):
        SAFEGUARDS[name]()
    main()
