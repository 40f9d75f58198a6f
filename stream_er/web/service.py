"""What the endpoints share for the life of a server."""

from functools import partial

from stream_er.web.backend import Backend
from stream_er.web.caching import Rationed
from stream_er.web.desk import Desk
from stream_er.web.throughput import Throughput
from stream_er.web.views.census import take_census
from stream_er.web.views.versions import Version, describe_version


class Service:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.settings = backend.settings
        self.desk = Desk(backend)
        self.throughput = Throughput(backend)
        self.census = Rationed(backend, partial(take_census, settings=self.settings))
        self._versions: dict[tuple[str, int], Version | None] = {}

    async def versions(self) -> list[Version]:
        """Newest first. Each is worked out again only when the store has doubled."""
        read = self.backend.read
        kept = await read(lambda engine: [(v, len(engine).bit_length()) for v in engine.versions])
        known = {}
        for key in reversed(kept):  # one at a time, so that the stream runs in between
            known[key] = self._versions.get(key) or await read(
                partial(describe_version, version=key[0])
            )
        self._versions = known
        return [version for version in known.values() if version]
