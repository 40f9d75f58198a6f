"""Temporary copies of a store, for work that must not change it or hold it up."""

import shutil
from itertools import islice
from pathlib import Path

from stream_er.storage.store import Store

# They lie inside the store's directory, since they hold its records.
TRAINING_COPY, PREVIEW_COPY = "training-copy", "preview-copy"
_BATCH = 5000


def make_copy(store: Store, name: str) -> Path:
    """One scan sees the store as it was at one commit, whatever is written meanwhile."""
    remove_copy(store, name)
    items = store.scan(b"")
    with Store(store.directory / name) as copy:
        while batch := dict(islice(items, _BATCH)):
            copy.staged.update(batch)
            copy.commit()
    return store.directory / name


def remove_copy(store: Store, name: str) -> None:
    shutil.rmtree(store.directory / name, ignore_errors=True)


def remove_stale_copies(store: Store) -> None:
    """For a process that has just opened the store. A crash may have left them."""
    for name in (TRAINING_COPY, PREVIEW_COPY):
        remove_copy(store, name)
