"""What the benchmarks of accuracy share: their flags, and comparisons with the truth."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tf_rgbd_sod.evaluation.metrics import score
from tf_rgbd_sod.processing.instances import SMALLEST_AREA
from tf_rgbd_sod.processing.objects import SalientObject
from tf_rgbd_sod.synthesis.renderer import Rendering

Figures = dict[str, list[float]]


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.count_nonzero(first & second) / np.count_nonzero(first | second))


def true_masks(rendering: Rendering) -> dict[int, np.ndarray]:
    masks = {n: rendering.instances == n for n in range(1, rendering.instances.max() + 1)}
    return {n: mask for n, mask in masks.items() if mask.mean() >= SMALLEST_AREA}


def matches(
    objects: list[SalientObject], rendering: Rendering
) -> Iterator[tuple[int, np.ndarray, SalientObject]]:
    for number, mask in true_masks(rendering).items():
        yield from ((number, mask, each) for each in objects if overlap(each.mask, mask) > 0.5)


def s_measure(saliency: np.ndarray, mask: np.ndarray) -> float:
    return score(saliency, mask, weighted=False, boundary=False).s_measure


def common_flags(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default="lite")
    parser.add_argument("--frames", type=Path, help="a folder of data sets with real masks")
    parser.add_argument("--seed", type=int, default=19)
    return parser
