"""Checks the columns that the rules and `input.drop` name. A misspelt one would do nothing."""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from stream_er.encoding.encoder import MIN_RECORDS
from stream_er.engine.view import View
from stream_er.errors import InputError
from stream_er.matching.rules import named_columns, nearest, rules_problem, unknown_column
from stream_er.records import Rules
from stream_er.records.tables import InputSettings, InputTable
from stream_er.storage import state

logger = logging.getLogger(__name__)

_PART = 2000  # records in memory at a time
_MISSPELT = 0.8  # how alike two names are


def check_columns(
    view: View, tables: Sequence[InputTable], new_rules: Rules | None, dropped: Collection[str]
) -> None:
    """Call this once the tables have been read.

    A file or a frame shows all its columns. A program's first few records need not, so for those
    only a rule's column that looks misspelt is an error.
    """
    columns = set().union(*(table.columns for table in tables))
    is_whole = any(table.is_export and table.columns for table in tables)
    for name in sorted({*dropped} - view.dropped) if is_whole else ():
        if not any(map(InputSettings(drop=frozenset([name])).drops, columns)):
            # Settings serve many files, of which only some may have the column.
            if hint := nearest(name, columns, _MISSPELT):
                raise InputError(f"there is no column {name!r} to drop{hint}")
            logger.warning("There is no column %r to drop%s.", name, nearest(name, columns))
    rules = new_rules or view.next_rules
    if state.malformation(rules, Rules) or rules_problem(rules):
        return  # the engine refuses those, with the reason
    is_dropped = InputSettings(drop=view.dropped.union(dropped)).drops
    for name in filter(is_dropped, sorted(named_columns(rules) - rules.ignore)):
        raise InputError(f"the rules name the column {name!r}, which is dropped")
    if new_rules is None:
        return
    rows, done = view.live_rows(), 0
    while done < len(rows) and unknown_column(new_rules, columns):
        columns.update(*(record.values for record in view.records(rows[done : done + _PART])))
        done += _PART
    cutoff = 0 if is_whole or len(rows) >= MIN_RECORDS else _MISSPELT
    if problem := unknown_column(new_rules, columns, cutoff):
        raise InputError(problem)


def unseen_column(view: View) -> str | None:
    """For a service, which must go on: a later record may still bring the column."""
    rows = view.live_rows()
    records = view.records(np.union1d(rows[:_PART], rows[-_PART:]))
    return unknown_column(view.next_rules, set().union(*(record.values for record in records)))
