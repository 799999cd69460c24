"""Settings are fields of frozen dataclasses; the command line turns each into a flag."""

import dataclasses
from typing import Any, Literal, TypeVar, get_args, get_origin

from tf_rgbd_sod.errors import require

T = TypeVar("T")


def option(
    default: T, help: str, *, at_least: float | None = None, at_most: float | None = None
) -> T:
    return dataclasses.field(
        default=default, metadata={"help": help, "at_least": at_least, "at_most": at_most}
    )


@dataclasses.dataclass(frozen=True)
class Options:
    """Checks each field against its choices and its range."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, kind = getattr(self, field.name), field.type
            if get_origin(kind) is tuple:
                # JSON gives lists back, and a list would make equal settings unequal.
                object.__setattr__(self, field.name, tuple(value))
                for item in value:
                    _check(field, get_args(kind)[0], item)
            else:
                _check(field, kind, value)


def _check(field: dataclasses.Field[Any], kind: Any, value: Any) -> None:
    given = f"--{field.name}={value}"
    if get_origin(kind) is Literal:
        require(value in get_args(kind), f"{given}: choose one of {', '.join(get_args(kind))}.")
    if (low := field.metadata.get("at_least")) is not None:
        require(value >= low, f"{given}: it must be at least {low}.")
    if (high := field.metadata.get("at_most")) is not None:
        require(value <= high, f"{given}: it must be at most {high}.")


def flatten(settings: Options) -> dict[str, Any]:
    """Every option by its flag's name, including those of nested groups."""
    flat: dict[str, Any] = {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        flat |= flatten(value) if isinstance(value, Options) else {field.name: value}
    return flat


def as_flag(name: str, value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"--{name}={','.join(map(str, value))}"
    return f"--{name}={str(value).lower() if isinstance(value, bool) else value}"
