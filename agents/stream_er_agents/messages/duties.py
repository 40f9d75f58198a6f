"""What the workers tell each other through their consumer group, and how work is shared out."""

from collections.abc import Mapping

import msgspec

from stream_er_agents.messages.wire import VERSION


class Duties(msgspec.Struct, frozen=True):
    """One worker's part. It brings this to the next rebalance, as its claim."""

    worker: str
    version: int = VERSION
    round: int = 0  # rises with each rebalance, so that a claim from before a hang is void
    resolver: str = ""  # the worker that runs it
    standby: str = ""  # the worker that keeps its store ready to take over
    shards: tuple[int, ...] = ()

    @property
    def resolves(self) -> bool:
        return self.worker == self.resolver

    @property
    def stands_by(self) -> bool:
        return self.worker == self.standby

    def __str__(self) -> str:
        roles = ["resolver"] * self.resolves + ["standby"] * self.stands_by
        return ", ".join([*roles, *(f"shard {number}" for number in self.shards)]) or "none"


def share_out(claims: Mapping[str, Duties], shard_count: int) -> dict[str, Duties]:
    """By member of the group. As little moves as an even share allows, since moves cost refills."""
    latest = max(claims.values(), key=lambda claim: claim.round)
    workers = sorted(claim.worker for claim in claims.values())
    by_rank = sorted(workers, key=lambda name: (name != latest.resolver, name != latest.standby))
    resolver, standby = [*by_rank, ""][:2]

    held = {c.worker: list(c.shards if c.round == latest.round else ()) for c in claims.values()}
    # The only shard is part of the resolver. Of several, its worker takes the fewest.
    numbers = range(shard_count if shard_count > 1 else 0)
    least, spare = divmod(len(numbers), len(workers))
    by_share = sorted(workers, key=lambda name: (name == resolver, -len(held[name])))
    shares = {name: least + (rank < spare) for rank, name in enumerate(by_share)}
    held = {name: held[name][:share] for name, share in shares.items()}
    free = sorted(set(numbers).difference(*held.values()))
    for name, share in shares.items():
        held[name] += [free.pop(0) for _ in range(share - len(held[name]))]
    return {
        member: Duties(
            claim.worker,
            round=latest.round + 1,
            resolver=resolver,
            standby=standby,
            shards=tuple(sorted(held[claim.worker])),
        )
        for member, claim in claims.items()
    }
