"""How every network names its logits. Level n has a stride of 2 ** (n - 1)."""

from collections.abc import Iterable

FINAL = "saliency"


def side(level: int) -> str:
    return f"side_{level}"


def edge(level: int) -> str:
    return f"edge_{level}"


def saliency_names(names: Iterable[str]) -> list[str]:
    """The final map, then the side outputs from fine to coarse."""
    return [FINAL, *sorted(name for name in names if name.startswith("side_"))]


def edge_strides(names: Iterable[str]) -> dict[str, int]:
    """The edge outputs, from fine to coarse."""
    edges = sorted(name for name in names if name.startswith("edge_"))
    return {name: 2 ** (int(name.removeprefix("edge_")) - 1) for name in edges}
