"""`track` on frames that come one at a time, as a live camera's do."""

import itertools
import time
from pathlib import Path

import tf_rgbd_sod
from tf_rgbd_sod.io.reading import read_frame


def live(data: str, count: int, refine: bool) -> dict[str, float]:
    frames = [
        read_frame(Path(data, f"RGB/{n}.jpg"), Path(data, f"depth/{n}.png")) for n in range(60)
    ]
    camera = ((each.photo, each.depth) for each in itertools.cycle(frames))
    model = tf_rgbd_sod.load("lite", refine=refine)
    results = model.track(camera, depth_scale=0.001, intrinsics=(600, 600, 320, 240))
    started = time.perf_counter()
    for _ in range(count):
        next(results)
    return {"rate": count / (time.perf_counter() - started)}
