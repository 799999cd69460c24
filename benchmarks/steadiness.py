"""What a model's map must not depend on: `python -m benchmarks.steadiness FRAMES [--model]`.

FRAMES is a folder of data sets with masks and a sensor's raw depth, in which near is low. It gives
the model card's figures for a moved frame, for empty scenes, and for other encodings of depth.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

import tf_rgbd_sod as sod
from benchmarks.accuracy import s_measure
from benchmarks.inputs import VGA, real_frames
from tf_rgbd_sod.inference.predictor import Predictor
from tf_rgbd_sod.io.depth import valid_depth
from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.synthesis import scenes
from tf_rgbd_sod.synthesis.layout import random_world
from tf_rgbd_sod.synthesis.renderer import render

SHIFT, STEADY_IOU = 2, 0.9
EMPTY_SHARE = 0.01  # a map with less than this marked is empty

# Each takes distances with NaN in the holes.
ENCODINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "distance": lambda z: z,
    "inverted": lambda z: np.nanmin(z) + np.nanmax(z) - z,
    "disparity": lambda z: 1 / z,
    "negative": lambda z: -z,
    "z-buffer": lambda z: 1 - np.nanmin(z) / 2 / z,
    "3% of far strays": lambda z: np.where(
        np.random.default_rng(0).random(z.shape) < 0.03, 50 * np.nanmax(z), z
    ),
}


def is_steady(model: Predictor, frame: Frame) -> bool:
    head, tail = np.s_[:-SHIFT, :-SHIFT], np.s_[SHIFT:, SHIFT:]
    first, second = (
        _mask(model, _window(frame, head))[tail],
        _mask(model, _window(frame, tail))[head],
    )
    return bool((first & second).sum() >= STEADY_IOU * (first | second).sum())


def bare_scenes(count: int) -> Iterator[Frame]:
    for index in range(count):
        rng = np.random.default_rng([77, index])
        yield scenes.capture(render(random_world(rng, objects=0), VGA), rng)


def plainest_window(frame: Frame) -> Frame | None:
    """Of the windows with a third of its sides and none of its object, that with least detail."""
    assert frame.mask is not None
    grey = cv2.GaussianBlur(cv2.cvtColor(frame.photo, cv2.COLOR_RGB2GRAY), (0, 0), 2)
    detail = np.abs(cv2.Laplacian(grey, cv2.CV_32F))
    rows, columns = (
        [
            slice(start, start + side // 3)
            for start in np.linspace(0, side - side // 3, 9, dtype=int)
        ]
        for side in frame.shape
    )
    clear = [(y, x) for y in rows for x in columns if not frame.mask[y, x].any()]
    return _window(frame, min(clear, key=lambda window: detail[window].mean())) if clear else None


def encoded_s(model: Predictor, frame: Frame, encode: Callable[[np.ndarray], np.ndarray]) -> float:
    assert frame.depth is not None and frame.mask is not None
    distance = np.where(valid_depth(frame.depth), frame.depth, np.nan).astype(np.float64)
    saliency = model.saliency(Frame(frame.photo, encode(distance).astype(np.float32)))
    return s_measure(saliency, frame.mask)


def _window(frame: Frame, window: tuple[slice, slice]) -> Frame:
    assert frame.depth is not None
    depth = cv2.resize(frame.depth, frame.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return Frame(frame.photo[window].copy(), depth[window].copy())


def _mask(model: Predictor, frame: Frame) -> np.ndarray:
    return model.saliency(frame) > 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=Path)
    parser.add_argument("--model", default="lite")
    parser.add_argument("--scenes", type=int, default=60, help="how many bare ones to render")
    flags = parser.parse_args()
    model, sets = sod.load(flags.model), real_frames(flags.frames)
    frames = [frame for each in sets for frame in each]
    print(f"steady: {sum(is_steady(model, each) for each in frames)} of {len(frames)} frames")
    windows = filter(None, map(plainest_window, frames))
    for name, bare in ("rendered scenes", bare_scenes(flags.scenes)), ("real windows", windows):
        empty = [_mask(model, each).mean() < EMPTY_SHARE for each in bare]
        print(f"empty: {sum(empty)} of {len(empty)} {name}")
    for name, encode in ENCODINGS.items():
        means = [np.mean([encoded_s(model, frame, encode) for frame in each]) for each in sets]
        print(f"mean S, {name}: {np.mean(means):.4f}")


if __name__ == "__main__":
    main()
