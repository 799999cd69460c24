"""How right objects and their metres are: `python -m benchmarks.objects [--model --frames]`.

Rendered scenes give exact truth. Each figure is taken twice: from the model's map, and from the
true mask, which shows what is lost after the network. `--frames` is a folder of real data sets,
on which scores are compared with overlap.
"""

import collections
import itertools
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy import stats

import tf_rgbd_sod as sod
from benchmarks.accuracy import Figures, common_flags, matches, overlap, true_masks
from benchmarks.inputs import VGA, real_frames
from benchmarks.measuring import ROOT
from tf_rgbd_sod.inference.predictor import Predictor
from tf_rgbd_sod.io.intrinsics import Intrinsics
from tf_rgbd_sod.io.reading import read_frame
from tf_rgbd_sod.processing.detection import Detector
from tf_rgbd_sod.processing.objects import SalientObject
from tf_rgbd_sod.synthesis import scenes
from tf_rgbd_sod.synthesis.layout import random_world
from tf_rgbd_sod.synthesis.renderer import render

TOLERANCES = {"distance": 0.02, "position": 0.02, "size": 0.1}


def errors(
    found: SalientObject, mask: np.ndarray, exact: np.ndarray, camera: Intrinsics
) -> dict[str, float]:
    """Relative errors against the visible surface, as the renderer knows it."""
    if found.distance is None:
        return dict.fromkeys(TOLERANCES, 1.0)
    y, x = np.nonzero(mask)
    distance = np.median(exact[mask])
    position = camera.back_project(x.mean(), y.mean(), distance)
    size = np.ptp(camera.back_project(x, y, exact[mask])[:, :2], axis=0) + distance / camera.fx
    return {
        "distance": abs(found.distance / distance - 1),
        "position": float(np.linalg.norm(found.position - position) / np.linalg.norm(position)),
        "size": np.abs(found.size / size - 1).max(),
    }


def measure_scenes(model: Predictor, count: int, seed: int) -> None:
    figures: dict[str, Figures] = collections.defaultdict(lambda: collections.defaultdict(list))
    for index in range(count):
        rng = np.random.default_rng([seed, 0, index])
        world = random_world(rng, objects=index % 4, look="plain")
        rendering, camera = render(world, VGA), Intrinsics(*world.camera.intrinsics(VGA))
        frame, detector = scenes.capture(rendering, rng), Detector(camera, 0.001)
        maps = {"true mask": rendering.mask, "model": model.predict(frame.photo, frame.depth)}
        true_count = len(true_masks(rendering))
        regions = cv2.connectedComponents(rendering.mask.astype(np.uint8))[0] - 1
        layout = "touching" if regions < true_count else "apart"
        for source, saliency in maps.items():
            objects = detector.objects(saliency.astype(np.float32), frame)
            for name in "count", layout:
                figures[source][name].append(len(objects) == true_count)
            figures[source]["true"].append(true_count)
            for _, mask, found in matches(objects, rendering):
                for name, error in errors(found, mask, rendering.distance, camera).items():
                    figures[source][name].append(error)
    for source, each in figures.items():
        print(f"{count} scenes, {source}: count right in {np.mean(each['count']):.1%};", end=" ")
        print(f"{len(each['size'])} of {sum(each['true'])} objects found (IoU > 0.5)")
        for layout in "apart", "touching":
            print(f"  objects {layout}: right in {sum(each[layout])} of {len(each[layout])}")
        for name, limit in TOLERANCES.items():
            median, share = np.median(each[name]), np.mean(np.less_equal(each[name], limit))
            print(f"  {name}: median error {median:.2%}, {share:.0%} within {limit:.0%}")


def measure_range(model: Predictor, count: int, seed: int) -> None:
    """A small object before a portrait that fills the wall, with the range set to hold only it."""
    poster = cv2.resize(read_frame(ROOT / "docs/images/astronaut.jpg").photo, VGA)
    found: Figures = collections.defaultdict(list)
    for index in range(count):
        rng = np.random.default_rng([seed, 1, index])
        world = random_world(rng, "wall", 1, "plain")
        objects = [replace(each, half_size=0.3 * each.half_size) for each in world.objects]
        rendering = render(replace(world, objects=objects), VGA)
        photo, depth, mask = scenes.capture(rendering, rng)
        photo[~mask] = poster[~mask]
        for name, limit in ("without", None), ("with", 1.2 * float(rendering.distance[mask].max())):
            result = model.detect(photo, depth, depth_scale=0.001, max_distance=limit)
            found[name].append(any(overlap(each.mask, mask) > 0.5 for each in result.objects))
    shares = ", ".join(f"{np.mean(each):.0%} {name}" for name, each in found.items())
    print(f"{count} scenes, an object before a poster is found: {shares} a range")


def measure_scores(model: Predictor, root: Path) -> None:
    """Overlap is with the labelled regions that an object touches, less other objects' share."""
    scores, overlaps, divided = [], [], []
    for frame in itertools.chain.from_iterable(real_frames(root)):
        assert frame.mask is not None
        result = model.detect(frame.photo, frame.depth)
        regions = Detector().objects(result.saliency, replace(frame, depth=None))
        divided.append(len(result.objects) > len(regions))
        labels = cv2.connectedComponents(frame.mask.astype(np.uint8))[1]
        for each in result.objects:
            touched = frame.mask & np.isin(labels, np.unique(labels[each.mask]))
            for other in result.objects:
                touched &= ~other.mask if other is not each else True
            scores.append(each.score)
            overlaps.append(overlap(each.mask, touched))
    given, true = np.array(scores), np.array(overlaps)
    print(f"{len(given)} objects in real frames: Spearman {stats.spearmanr(given, true)[0]:.2f}")
    print(f"  a region is divided in {sum(divided)} of {len(divided)} frames")
    for low, high in ((0, 0.7), (0.7, 0.85), (0.85, 1)):
        if (band := true[(given > low) & (given <= high)]).size:
            print(f"  score {low} to {high}: {band.size} objects, mean IoU {band.mean():.2f}")


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--scenes", type=int, default=1200)
    flags = parser.parse_args()
    model = sod.load(flags.model)
    if flags.scenes:
        measure_scenes(model, flags.scenes, flags.seed)
        measure_range(model, max(1, flags.scenes // 12), flags.seed)
    if flags.frames:
        measure_scores(model, flags.frames)


if __name__ == "__main__":
    main()
