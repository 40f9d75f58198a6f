"""Where an existing topic differs from its specification in a way that can do harm."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Any

_LINGERS = "deleted values stay longer than documented"
_CAN_BE_LOST = "a broker's failure can lose committed messages"
_EXPIRES = "messages may be removed before they are read"

# What comes of a value below the specified one, and of one above it. None does no harm.
_BOUNDS: dict[str, tuple[str | None, str | None]] = {
    "retention.ms": (_EXPIRES, _LINGERS),
    "segment.ms": (None, _LINGERS),
    "max.compaction.lag.ms": (None, _LINGERS),
    "min.compaction.lag.ms": ("a reader may miss values that it still needs", None),
    "delete.retention.ms": ("a slow reader may miss deletions", None),
    "max.message.bytes": ("a large message stops its writer", None),
    "min.insync.replicas": (_CAN_BE_LOST, None),
}
# What comes of any other value, by the setting and its safe value.
_EXACT = {
    ("cleanup.policy", "compact"): "current state would expire",
    ("cleanup.policy", "delete"): "messages may be dropped, refused or kept for ever",
    ("unclean.leader.election.enable", "false"): _CAN_BE_LOST,
    ("retention.bytes", "-1"): _EXPIRES,
}


def hazards(
    wanted: Mapping[str, Any], config: Mapping[str, str], partitions: int | None, replicas: int
) -> Iterator[str]:
    """`wanted` is one of `topics.specifications`. `partitions` is None if any number will do."""
    if partitions not in (None, wanted["num_partitions"]):
        yield f"it has {partitions} partitions, not {wanted['num_partitions']}, so order is lost"
    if replicas < wanted["replication_factor"]:
        yield f"it has {replicas} replicas, not {wanted['replication_factor']}, so {_CAN_BE_LOST}"
    # Topics are created with the broker's defaults for these, which are normally safe.
    assumed = {"unclean.leader.election.enable": "false"}
    if wanted["configs"].get("cleanup.policy") == "delete":
        assumed["retention.bytes"] = "-1"
    for key, safe in (assumed | wanted["configs"]).items():
        found = config.get(key, safe)  # a hosted Kafka may not have every setting
        if found != safe and (harm := _harm(key, found, safe)):
            yield f"its {key} is {found}, not {safe}, so {harm}"


def _harm(key: str, found: str, safe: str) -> str | None:
    if key in _BOUNDS:
        return _BOUNDS[key][_amount(found) > _amount(safe)]
    return _EXACT.get((key, safe), "it may not work as documented")


def _amount(text: str) -> float:
    return inf if text == "-1" else int(text)
