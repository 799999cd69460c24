"""Tracking with `lite` on VGA frames: decoding, objects in metres and ids."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.config import Flags
from benchmarks.inputs import write_pairs
from benchmarks.measuring import ROOT, Row, figure, probe, rgbd_sod


def rows(flags: Flags, scratch: Path) -> Iterator[Row]:
    cases: list[tuple[int, str, dict]] = [
        (1000, "", {}),
        (1000, ", `--norefine`", {"refine": False}),
        (300, ", `--extras=video`", {"extras": "video"}),
        (10_000, "", {}),
    ]
    for index, (full, label, given) in enumerate(cases):
        count = flags.count(full)
        data = write_pairs(scratch / str(index), count, moving=True)
        given |= {"depth_scale": 0.001, "intrinsics": "600,600,320,240"}
        run = rgbd_sod("predict", ROOT, recording=data / "RGB", depth=data / "depth", **given)
        target = "" if label else "30 frames/s, flat memory"
        yield _row(f"{count:,} frames{label}", count / run.seconds, run.peak_mb, target)
    data = write_pairs(scratch / "live", 60, moving=True)
    for refine, label in (True, ""), (False, ", `refine=False`"):
        live = probe("camera.live", data=data, count=flags.count(600), refine=refine)
        yield _row(f"`track` on live arrays{label}", live["rate"], live["peak_mb"])


def _row(what: str, rate: float, peak_mb: float, target: str = "") -> Row:
    return {"": what, "frames/s": figure(rate), "peak MB": figure(peak_mb), "target": target}
