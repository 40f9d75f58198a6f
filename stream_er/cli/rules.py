"""The options that state rules. The store remembers each, until it is given again."""

from collections.abc import Callable, Iterable
from typing import Any

import click

_LISTS = {
    "unique-sources": "Sources that hold each entity at most once.",
    "match-on": "Compare only these columns.",
    "ignore": "Compare all but these columns.",
    "must-agree": "No entity holds two different values of any of these columns.",
    "same-if": "Records with one value of any of these columns are one entity. A+B needs both.",
    "within": "Compare only records that are equal in these columns, such as a tenant.",
}


def names_in(lists: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, (name.strip() for text in lists for name in text.split(","))))


def rule_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those that are given reach the command as one argument, `stated`, by field of `Rules`."""
    options: dict[str, dict[str, Any]] = {
        "--link-only/--no-link-only": {
            "default": None,
            "help": "Compare records across sources only. The store remembers this and the rules "
            'below, of which "" clears one.',
        },
        **{
            f"--{name}": {"metavar": "A,B", "multiple": True, "help": text}
            for name, text in _LISTS.items()
        },
        "--read-as": {
            "metavar": "A=B,C=D",
            "multiple": True,
            "help": "Read column A as column B, which another source has for the same thing.",
        },
        "--threshold": {
            "metavar": "P",
            "type": click.FloatRange(0, 1, min_open=True, max_open=True),
            "help": "The probability from which a pair is a link.  [default: 0.5]",
        },
    }
    for name, traits in reversed(options.items()):
        command = click.option(name, expose_value=False, callback=_state, **traits)(command)
    return command


def _state(context: click.Context, option: click.Parameter, value: Any) -> None:
    stated = context.params.setdefault("stated", {})
    if value is None or value == ():
        return
    if option.multiple:
        value = names_in(value)
    if option.name == "read_as":
        if any(item.count("=") != 1 for item in value):
            raise click.BadParameter("give each as COLUMN=OTHER")
        pairs = (item.split("=") for item in sorted(value))
        value = {column.strip(): other.strip() for column, other in pairs}
    stated[option.name] = value
