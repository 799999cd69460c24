"""How steady maps and ids are in time: `python -m benchmarks.tracking [--model --frames]`.

Rendered sequences give the true motion. So do the real frames in `--frames`, a folder of data sets,
since a window pans over each.
"""

import collections
from pathlib import Path

import cv2
import numpy as np

import tf_rgbd_sod as sod
from benchmarks.accuracy import Figures, common_flags, matches, s_measure
from benchmarks.inputs import VGA, real_frames
from tf_rgbd_sod.inference.predictor import Predictor
from tf_rgbd_sod.io.intrinsics import Intrinsics
from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.processing import corruptions
from tf_rgbd_sod.processing.detection import Detector
from tf_rgbd_sod.processing.tracking import Tracker
from tf_rgbd_sod.synthesis import scenes
from tf_rgbd_sod.synthesis.layout import random_world
from tf_rgbd_sod.synthesis.renderer import Rendering, render
from tf_rgbd_sod.synthesis.world import World

FPS, PAN_LENGTH = 30, 20


def true_motion(
    now: World, before: World, rendering: Rendering, earlier: Rendering
) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel was a frame ago, by the scene's geometry, and whether it showed there."""
    fx, fy, cx, cy = now.camera.intrinsics(VGA)
    y, x = np.indices(rendering.distance.shape)
    seen = Intrinsics(fx, fy, cx, cy).back_project(x, y, rendering.distance)
    velocities = np.array([np.zeros(3), *(each.velocity for each in now.objects)])
    points = seen @ now.camera.axes.T + now.camera.position - velocities[rendering.instances] / FPS
    past = before.camera.locate(points)
    places = (past[..., :2] / past[..., 2:] * (fx, fy) + (cx, cy)).astype(np.float32)
    shown = cv2.remap(earlier.distance, places, None, cv2.INTER_NEAREST)
    return places, np.abs(shown / past[..., 2] - 1) < 0.02


def measure_sequences(model: Predictor, count: int, length: int, speed: float, seed: int) -> None:
    """Flicker is the mean change of a surface point's saliency from one frame to the next.

    A soft outline that moves over the background counts as such a change. So it is also given
    away from outlines, and for the true mask with an outline as soft as a map's.
    """
    figures: dict[str, Figures] = collections.defaultdict(lambda: collections.defaultdict(list))
    for index in range(count):
        rng = np.random.default_rng([seed, 2, index])
        moving = random_world(rng, objects=1 + index % 3, look="plain").set_in_motion(rng, speed)
        names = "not smoothed", "smoothed", "true mask"
        trackers = {n: Tracker(Detector(depth_scale=0.001), n == "smoothed") for n in names}
        ids: dict[tuple[str, int], int | None] = {}
        maps: dict[str, np.ndarray] = {}
        last: tuple[World, Rendering] | None = None
        for step in range(length):
            world = moving.at((step - length / 2) / FPS)
            rendering = render(world, VGA)
            frame, mask = scenes.capture(rendering, rng), rendering.mask.astype(np.float32)
            own, ideal = model.predict(frame.photo, frame.depth), cv2.GaussianBlur(mask, (0, 0), 2)
            away = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((11, 11))) == 0
            motion = true_motion(world, last[0], rendering, last[1]) if last else None
            for name, tracker in trackers.items():
                each = figures[name]
                saliency, objects = tracker.update(ideal if name == "true mask" else own, frame)
                if motion:
                    places, shown = motion
                    change = np.abs(
                        saliency - cv2.remap(maps[name], places, None, cv2.INTER_LINEAR)
                    )
                    each["flicker"].append(change[shown].mean())
                    each["away"].append(change[shown & away].mean())
                each["s"].append(s_measure(saliency, rendering.mask))
                for number, _, found in matches(objects, rendering):
                    each["switch"].append(ids.get((name, number), found.id) != found.id)
                    ids[name, number] = found.id
                maps[name] = saliency
            last = world, rendering
    for name, each in figures.items():
        print(
            f"{count} sequences of {length}, {name}: flicker {np.mean(each['flicker']):.5f}, "
            f"{np.mean(each['away']):.5f} away from outlines; S {np.mean(each['s']):.4f}; "
            f"{sum(each['switch'])} id switches in {len(each['switch'])} sightings"
        )
    before, after = (np.reshape(figures[n]["flicker"], (count, -1)).mean(1) for n in names[:2])
    print(f"the median sequence keeps {np.median(after / before):.0%} of its flicker;", end=" ")
    print(f"{np.count_nonzero(after <= before / 2)} of {count} keep half or less")


def measure_pans(model: Predictor, root: Path) -> None:
    """The window moves two pixels right and one down in each frame, which has its own grain."""
    rng, flicker, s_measures = np.random.default_rng(0), [], []
    frames = [frame for each in real_frames(root) for frame in each]
    for frame in frames:
        assert frame.depth is not None and frame.mask is not None
        size = VGA[0], round(VGA[0] * frame.shape[0] / frame.shape[1])
        photo = cv2.resize(frame.photo, size, interpolation=cv2.INTER_AREA)
        depth, mask = (
            cv2.resize(each, size, interpolation=cv2.INTER_NEAREST)
            for each in (frame.depth, frame.mask.astype(np.uint8))
        )
        tracker, last = Tracker(Detector()), None
        for step in range(PAN_LENGTH):
            window = np.s_[step : step - PAN_LENGTH, 2 * step : 2 * (step - PAN_LENGTH)]
            seen = Frame(corruptions.darkened(photo[window], 1, 3, rng), depth[window])
            own = model.saliency(seen)
            maps = np.stack([own, tracker.update(own, seen)[0]])
            if last is not None:
                flicker.append(np.abs(maps[:, :-1, :-2] - last[:, 1:, 2:]).mean(axis=(1, 2)))
            s_measures.append([s_measure(each, mask[window] > 0) for each in maps])
            last = maps
    means = zip(np.mean(flicker, axis=0), np.mean(s_measures, axis=0), strict=True)
    for name, (change, mean_s) in zip(("not smoothed", "smoothed"), means, strict=True):
        print(f"{len(frames)} real frames, {name}: flicker {change:.5f}; S {mean_s:.4f}")


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--sequences", type=int, default=96)
    parser.add_argument("--length", type=int, default=30)
    parser.add_argument("--speed", type=float, default=0.2, help="viewing distances a second")
    flags = parser.parse_args()
    model = sod.load(flags.model)
    if flags.sequences:
        measure_sequences(model, flags.sequences, flags.length, flags.speed, flags.seed)
    if flags.frames:
        measure_pans(model, flags.frames)


if __name__ == "__main__":
    main()
