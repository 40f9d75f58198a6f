"""Leaving floods out of training.

When one record is sent thousands of times, with slips, counting makes its words look common and
its slips look like identities. Training sees it a few times instead.
"""

from collections.abc import Container, Sequence

import numpy as np

from stream_er.encoding import Encoder
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.matching.rules import RuleReader
from stream_er.records import Record, RecordKey, Rules
from stream_er.values import Schema

_PART = 20_000  # records in memory at a time
_SAMPLE = 1000
_FLOOD = 50  # copies within the sample
_EXEMPLARS = 20


def without_floods(
    shuffled: Sequence[Record], cold: Encoder, bands: Bands, needed: Container[RecordKey]
) -> Sequence[Record]:
    exemplars = _exemplars(shuffled[:_SAMPLE], Candidates(cold, bands, Rules()))
    if not exemplars:
        return shuffled
    floods = Candidates(cold, bands, Rules())
    floods.add([shuffled[row] for rows in exemplars for row in rows], probe=False)
    is_copy = np.zeros(len(shuffled), bool)
    for start in range(0, len(shuffled), _PART):
        rows, partners = floods.probe(floods.stage(shuffled[start : start + _PART]))
        vectors = floods.compare(rows, partners).records
        is_copy[start + rows[vectors["word_coverage"] > 0.7] - len(floods)] = True
    is_copy[[row for rows in exemplars for row in rows[:2]]] = False
    return [r for r, copy in zip(shuffled, is_copy, strict=True) if not copy or r.key in needed]


def without_copies(
    shuffled: Sequence[Record], rules: Rules, needed: Container[RecordKey]
) -> Sequence[Record]:
    """One of the records that `match_on` makes equal, so that repeats make no name common."""
    if not rules.match_on:
        return shuffled
    reader = RuleReader(rules, Schema())
    kept: dict[object, Record] = {}
    read = zip(shuffled, reader.compared(shuffled), reader.tenants(shuffled).tolist(), strict=True)
    for record, compared, tenant in read:
        likeness = record.key.source, tenant, *compared.values.items()
        kept.setdefault(record.key if record.key in needed else likeness, record)
    return list(kept.values())


def _exemplars(sample: Sequence[Record], candidates: Candidates) -> list[list[int]]:
    """Some rows of each flood. Copies differ by slips in every field, so a template is not one."""
    rows, partners = candidates.add(sample)
    compared = candidates.compare(rows, partners)
    records, fields = compared.records, compared.fields
    differences = fields["missing_less"] + fields["numbers_differ"] + fields["marks_less"]
    is_copy = (
        (records["least_similarity"] > 0.6)
        & (records["word_coverage"] > 0.9)
        & (np.bincount(compared.owners, differences, len(rows)) == 0)
    )
    groups = np.arange(len(sample))
    for row, partner in zip(rows[is_copy], partners[is_copy], strict=True):
        groups[groups == groups[row]] = groups[partner]
    floods = np.flatnonzero(np.bincount(groups) >= _FLOOD)
    return [np.flatnonzero(groups == flood)[:_EXEMPLARS].tolist() for flood in floods]
