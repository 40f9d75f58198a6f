"""Reads the settings file and the environment. It knows the settings only by their types."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect as types

from stream_er.errors import SettingsError
from stream_er.settings.sections import Settings

_PREFIX = "STREAM_ER_"
_KeyPath = tuple[str, ...]


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """The defaults, overridden by the file, overridden by `STREAM_ER_<SECTION>__<KEY>`.

    With no `path`, the file is the one that `STREAM_ER_SETTINGS` names, if any.
    """
    if path is None and (named := os.environ.get(f"{_PREFIX}SETTINGS")):
        path = named
    root = types.type_info(Settings)
    tree = _read_toml(Path(path)) if path else {}
    _check_table(tree, root, (), str(path))
    origins = {}
    for variable, text in sorted(os.environ.items()):
        # Kubernetes sets names such as STREAM_ER_SERVICE_HOST, which have no "__".
        if variable.startswith(_PREFIX) and "__" in variable:
            origins[".".join(_override(tree, root, variable, text))] = variable
    try:
        return msgspec.convert(tree, Settings)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $.")
        origin = origins.get(re.sub(r"\[.*", "", place)) or path or "settings"
        problem = problem.replace(" | null", "").replace("object", "table")
        parts = (str(origin), place, problem[:1].lower() + problem[1:])
        raise SettingsError(": ".join(filter(None, parts))) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: a settings file must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path}: not valid TOML: {error}") from None


def _check_table(value: Any, kind: types.Type, keys: _KeyPath, origin: str) -> None:
    """Finds unknown keys and choices, for which msgspec would not say what is allowed."""
    kind = _bare(kind)
    if isinstance(value, dict) and isinstance(kind, types.StructType | types.DictType):
        for key, item in value.items():
            _check_table(item, _child(kind, (*keys, key), origin), (*keys, key), origin)
    elif isinstance(value, list) and isinstance(kind, types.CollectionType):
        for item in value:
            _check_table(item, kind.item_type, keys, origin)
    elif isinstance(kind, types.LiteralType) and value is not None and value not in kind.values:
        choices = ", ".join(map(str, kind.values))
        raise SettingsError(f"{origin}: {'.'.join(keys)}: expected one of {choices}")


def _override(tree: dict[str, Any], kind: types.Type, variable: str, text: str) -> _KeyPath:
    keys: _KeyPath = ()
    for word in variable.removeprefix(_PREFIX).split("__"):
        # A free key, such as a column's name, may be written in its own letter case.
        keep_case = isinstance(_bare(kind), types.DictType) and not word.isupper()
        keys = (*keys, word if keep_case else word.lower())
        kind = _child(_bare(kind), keys, variable)
    try:
        value = _from_text(text, kind)
    except msgspec.DecodeError as error:
        problem = str(error).replace("`", "").replace(", got str", "")
        raise SettingsError(f"{variable}: {problem[:1].lower()}{problem[1:]}") from None
    _check_table(value, kind, keys, variable)
    for key in keys[:-1]:
        if not isinstance(tree.get(key), dict):
            tree[key] = {}
        tree = tree[key]
    tree[keys[-1]] = value
    return keys


def _from_text(text: str, kind: types.Type) -> Any:
    if not text and isinstance(kind, types.UnionType) and kind.includes_none:
        return None
    kind = _bare(kind)
    if isinstance(kind, types.CollectionType):
        items = (item.strip() for item in text.split(","))
        return [_from_text(item, kind.item_type) for item in items if item]
    if isinstance(kind, types.StructType | types.DictType):
        return msgspec.json.decode(text, type=dict)
    if isinstance(kind, types.LiteralType):
        return next((choice for choice in kind.values if str(choice) == text), text)
    scalar = {types.BoolType: bool, types.IntType: int, types.FloatType: float}.get(type(kind))
    return msgspec.convert(text.strip(), scalar, strict=False) if scalar else text


def _child(kind: types.Type, keys: _KeyPath, origin: str) -> types.Type:
    """The type of the setting `keys`, whose parent has the type `kind`."""
    if isinstance(kind, types.DictType):
        return kind.value_type
    if isinstance(kind, types.StructType):
        for field in kind.fields:
            if field.encode_name == keys[-1]:
                return field.type
    nearest = _nearest(keys)
    if origin.startswith(_PREFIX) and origin in os.environ:
        hint = _PREFIX + "__".join(nearest).upper()
    else:
        hint = ".".join(nearest)
    raise SettingsError(f"{origin}: unknown setting {'.'.join(keys)}; the nearest is {hint}")


def _nearest(keys: _KeyPath) -> _KeyPath:
    """Looks in every section, since a right key is often put under the wrong heading."""

    def likeness(known: _KeyPath) -> float:
        name = difflib.SequenceMatcher(None, keys[-1].lower(), known[-1]).ratio()
        return name + 0.25 * (known[:-1] == keys[:-1])

    return max(_known_keys(types.type_info(Settings), ()), key=likeness)


def _known_keys(kind: types.Type, keys: _KeyPath) -> Iterator[_KeyPath]:
    kind = _bare(kind)
    if isinstance(kind, types.StructType):
        for field in kind.fields:
            yield (*keys, field.encode_name)
            yield from _known_keys(field.type, (*keys, field.encode_name))


def _bare(kind: types.Type) -> types.Type:
    """The type without its description and its `| None`."""
    if isinstance(kind, types.Metadata):
        return _bare(kind.type)
    if isinstance(kind, types.UnionType):
        others = [option for option in kind.types if not isinstance(option, types.NoneType)]
        if len(others) == 1:
            return _bare(others[0])
    return kind
