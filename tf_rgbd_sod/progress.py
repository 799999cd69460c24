"""Messages and progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import progress
from rich.console import Console

T = TypeVar("T")

# File names are text: with markup on, a name such as "[red].png" would be swallowed.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


def bar() -> progress.Progress:
    """A bar whose description may change as it runs. It shows only on a terminal."""
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )


def track(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    with bar() as shown:
        yield from shown.track(items, total=total, description=description)
