"""Turns settings dataclasses into absl flags, and parsed flags back into settings."""

import dataclasses
import difflib
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar, get_args, get_origin

from absl import flags

from tf_rgbd_sod.errors import UserError, require
from tf_rgbd_sod.options import Options, as_flag

S = TypeVar("S", bound=Options)


def parse(kind: type[S], arguments: Sequence[str]) -> S:
    """Uses a registry of its own, so that no other command's or library's flags leak in."""
    values = flags.FlagValues()
    for field in _options(kind):
        _define(field, values)
    try:
        _, *stray = values(["rgbd-sod", *arguments])
    except flags.UnrecognizedFlagError as error:
        close = difflib.get_close_matches(error.flagname, list(values), n=1)
        hint = f"Did you mean --{close[0]}?" if close else "--help lists the flags."
        raise UserError(f"There is no flag --{error.flagname}. {hint}") from error
    except flags.Error as error:
        raise UserError(f"{error}.") from error
    require(not stray, f"Unexpected argument {' '.join(stray)!r}. Write flags as --name=value.")
    return _assemble(kind, values)


def describe(kind: type[Options]) -> str:
    lines = []
    for field in _options(kind):
        item = _item_type(field)
        choices = f" Choices: {', '.join(get_args(item))}." if get_origin(item) is Literal else ""
        lines.append(f"  {as_flag(field.name, field.default)}")
        lines.append(textwrap.indent(textwrap.fill(field.metadata["help"] + choices, 92), " " * 6))
    return "\n".join(lines)


def _group(field: dataclasses.Field) -> Any:
    return field.type if dataclasses.is_dataclass(field.type) else None


def _options(kind: type[Options]) -> Iterator[dataclasses.Field]:
    for field in dataclasses.fields(kind):
        yield from _options(_group(field)) if _group(field) else [field]


def _item_type(field: dataclasses.Field) -> Any:
    return get_args(field.type)[0] if get_origin(field.type) is tuple else field.type


def _define(field: dataclasses.Field, values: flags.FlagValues) -> None:
    definers: dict[Any, Any] = {
        bool: flags.DEFINE_bool,
        int: flags.DEFINE_integer,
        float: flags.DEFINE_float,
        tuple: flags.DEFINE_list,
    }
    define = definers.get(get_origin(field.type) or field.type, flags.DEFINE_string)
    default = list(field.default) if isinstance(field.default, tuple) else field.default
    # Naming the module spares absl a slow search of the call stack for each flag.
    define(field.name, default, field.metadata["help"], flag_values=values, module_name=__name__)


def _assemble(kind: type[S], values: flags.FlagValues) -> S:
    return kind(
        **{
            field.name: _assemble(_group(field), values) if _group(field) else _value(field, values)
            for field in dataclasses.fields(kind)
        }
    )


def _value(field: dataclasses.Field, values: flags.FlagValues) -> Any:
    value, item = values[field.name].value, _item_type(field)
    if not isinstance(value, list):
        return value
    try:
        return tuple(item(each) if item in (int, float) else each for each in value if each != "")
    except ValueError as error:
        given = as_flag(field.name, value)
        raise UserError(f"{given}: each value must be of type {item.__name__}.") from error
