"""Prints a Markdown table for each part. Run it on an otherwise idle machine."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from tf_rgbd_sod.cli import flags, startup
from tf_rgbd_sod.options import Options, option

Part = Literal["networks", "commands", "throughput", "pipeline", "large_data", "scoring", "soak"]


@dataclass(frozen=True)
class Flags(Options):
    parts: tuple[Part, ...] = option(get_args(Part), "What to measure.")
    baseline: str = option("", "The PyTorch script to compare the networks with.")
    baseline_modes: tuple[Literal["plain", "tuned"], ...] = option(("plain", "tuned"), "Its modes.")
    baseline_seconds: float = option(900.0, "Time allowed for each PyTorch measurement.")
    most_files: int = option(10_000, "Files in the largest folder.", at_least=10)
    soak_model: str = option("lite", "The model to soak.")


def measure(part: Part, settings: Flags, scratch: Path) -> Iterator[dict[str, str]]:
    from benchmarks import interfaces, networks, scoring, soak

    baseline = Path(settings.baseline) if settings.baseline else None
    return {
        "networks": networks.rows(baseline, settings.baseline_modes, settings.baseline_seconds),
        "commands": interfaces.commands(scratch, settings.most_files),
        "throughput": interfaces.throughput(scratch),
        "pipeline": interfaces.pipeline(scratch),
        "large_data": interfaces.large_data(scratch, settings.most_files),
        "scoring": scoring.rows(),
        "soak": soak.rows(scratch, settings.soak_model),
    }[part]


def main(arguments: list[str]) -> None:
    if "--help" in arguments:
        print(f"{__doc__}\n\n{flags.describe(Flags)}")
        return
    startup.load_tensorflow()
    if arguments[:1] == ["one-network"]:
        from benchmarks.networks import one_network

        one_network(arguments[1], arguments[2], int(arguments[3]))
        return
    settings = flags.parse(Flags, arguments)
    for part in settings.parts:
        print(f"\n## {part}\n")
        with tempfile.TemporaryDirectory() as scratch:
            for index, row in enumerate(measure(part, settings, Path(scratch))):
                lines = [row, ["---"] * len(row)] * (index == 0) + [row.values()]
                print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


main(sys.argv[1:])
