"""Data sets whose true entities are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from stream_er.errors import InputError
from stream_er.kernels import Array
from stream_er.records import Record, Rules
from stream_er.records.files import read_records


@dataclass(frozen=True)
class LabelledSet:
    name: str
    records: list[Record]
    entities: Array  # a number for each record
    rules: Rules
    domain: str

    @classmethod
    def of(
        cls, name: str, labelled: Sequence[tuple[Record, str]], rules: Rules, domain: str
    ) -> Self:
        entities = np.unique([entity for _, entity in labelled], return_inverse=True)[1]
        return cls(name, [record for record, _ in labelled], entities, rules, domain)


class _About(msgspec.Struct):
    domain: str = ""
    link_only: bool = False
    unique_sources: frozenset[str] = frozenset()


def read_labelled_set(folder: Path) -> LabelledSet:
    """Read `records.csv`, `truth.csv` (`id,entity`) and, if it is there, `about.json`."""
    about_file, truth_file = folder / "about.json", folder / "truth.csv"
    try:
        about = msgspec.json.decode(
            about_file.read_bytes() if about_file.exists() else b"{}", type=_About
        )
    except msgspec.DecodeError as error:
        raise InputError(f"{about_file}: {error}") from None
    truth = {row.key.id: row.values.get("entity") for row in read_records(truth_file)}
    labelled = []
    for record in read_records(folder / "records.csv"):
        if (entity := truth.get(record.key.id)) is None:
            raise InputError(f"{truth_file} gives no entity for the id {record.key.id}")
        labelled.append((record, entity))
    rules = Rules(about.link_only, about.unique_sources)
    return LabelledSet.of(folder.resolve().name, labelled, rules, about.domain)
