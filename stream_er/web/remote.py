"""The library's store for a command whose real store belongs to a running service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stream_er import training
from stream_er.engine.events import Event, RefusalEvent
from stream_er.engine.log import Decision, DeleteMany, Entry, Judge, Propose, Switch
from stream_er.engine.saved import without_saving
from stream_er.errors import ContradictionError, InputError, StoreError, UnknownRecordError
from stream_er.library import Deduplicator
from stream_er.matching import Model
from stream_er.queries import lookup
from stream_er.records.tables import Key
from stream_er.settings import Settings
from stream_er.storage.backups import restore
from stream_er.web.client import ServiceClient


class RemoteStore(Deduplicator):
    """Reads a private copy, so that a long query never holds up the stream.

    Changes go to the service first, and to the copy once the service has taken them.
    """

    def __init__(self, service: ServiceClient, copy: Path, settings: Settings) -> None:
        self._service = service
        super().__init__(copy, without_saving(settings), create=False)

    def entity(self, key_or_id: Key | str) -> lookup.Entity:
        """From the service, since an id that the copy gave out may there be another entity's."""
        return self._service.entity(key_or_id)

    def train(self) -> training.Proposal:
        raise StoreError(
            "a running service retrains by itself: press Retrain in its console, or for a worker "
            "run `stream-er retrainer --once`"
        )

    def purge(self) -> None:
        raise StoreError("a worker purges its own store, and `serve` must be stopped first")

    def _decide(self, entry: Decision) -> int:
        """The copy is left as it was, since its numbers would not be the service's."""
        return self._service.decide(entry)

    def _upgrade(self) -> None:
        """The service's work. Done on the copy, it would give entities that the service lacks."""

    def _finish_matching(self) -> None:
        """As `_upgrade`."""

    def _apply(self, entries: Sequence[Entry], *, quietly: bool = False) -> list[Event]:
        taken, refusals = [], []
        for entry in entries:
            try:
                self._send(entry)
                taken.append(entry)
            except (ContradictionError, UnknownRecordError, InputError) as error:
                if not isinstance(entry, Judge):
                    raise
                refusals.append(RefusalEvent(0, str(error), None))
        events = super()._apply(taken, quietly=quietly)
        # The copy may be behind, so only the service's refusals count.
        return [*refusals, *(event for event in events if not isinstance(event, RefusalEvent))]

    def _send(self, entry: Entry) -> None:
        service, waiting = self._service, self.view.candidate_version
        match entry:
            case Judge(judgement):
                service.judge(judgement)
            case DeleteMany(keys):
                for key in keys:
                    service.delete(key)
            case Switch(bundle=bytes(bundle)):
                version = Model.from_bytes(bundle).version
                action = "approve" if version == waiting else "rollback"
                service.write("POST", f"/api/models/{action}", {"version": version})
            case Switch(pin=False):
                service.write("POST", "/api/models/unpin", {})
            case Propose(bundle=None):
                service.write("POST", "/api/models/reject", {"version": waiting})
            case _:
                raise StoreError("this command cannot change a running service: use its console")


@contextmanager
def remote_store(service: ServiceClient, settings: Settings) -> Iterator[RemoteStore]:
    with TemporaryDirectory(prefix="stream-er-copy-") as folder:
        backup, copy = Path(folder, "download"), Path(folder, "store")
        with backup.open("wb") as file:
            service.download_backup(file)
        restore(backup, copy)
        backup.unlink()
        with RemoteStore(service, copy, settings) as store:
            yield store
