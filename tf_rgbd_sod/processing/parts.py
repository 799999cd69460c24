"""Whether two neighbouring parts of a region are one thing or two."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from tf_rgbd_sod.processing.quantiles import quantiles

# Steps in depth are shares of the distance.
_LEAST_STEP, _CLEAR_STEP, _FULL_STEP = 0.01, 0.02, 0.04
_LARGE_CORE = 0.08  # of the region


class Part(NamedTuple):
    area: int  # in cells
    core: int  # the area of its edgeless surfaces
    span: float  # the depth that those span, as a share of the distance
    colours: np.ndarray  # their histogram, which sums to 1
    hull: np.ndarray  # the corners of its convex hull

    @classmethod
    def of(cls, mask: np.ndarray, cores: np.ndarray, level: np.ndarray, photo: np.ndarray) -> Self:
        """`mask` and `cores` are bool, and `level` is the logarithm of depth."""
        core = mask & cores
        levels = level[core]
        span = np.ptp(quantiles(levels, [0.1, 0.9]))
        colours = cv2.calcHist([photo], [0, 1, 2], core.view(np.uint8), [6] * 3, [0, 256] * 3)
        hull = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
        return cls(int(np.count_nonzero(mask)), len(levels), span, colours / len(levels), hull)


def odds_of_two(parts: list[Part], step: float, whole: int) -> float:
    """The log-odds that two parts, with this step between them, are separate objects.

    `whole` is their region's area. The weights are a logistic regression's, fitted to rendered
    objects that touch and to the parts of real ones; the last two were then set by hand.
    """
    small, large = sorted(parts, key=lambda part: part.area)
    is_clear = step > max(_CLEAR_STEP, 4 * small.span, 4 * large.span)
    if is_clear and small.core > _LARGE_CORE * whole:
        return math.inf
    hulls = [max(cv2.contourArea(part.hull), 1) for part in parts]
    both = cv2.contourArea(cv2.convexHull(np.concatenate([small.hull, large.hull])))
    notches = (both - sum(hulls)) / small.area  # where two outlines meet
    if step < _LEAST_STEP and notches < 0.1:  # a crease, or a coarse sensor's contour line
        return -math.inf
    convexity = min(part.area / hull for part, hull in zip(parts, hulls, strict=True))
    shared_colour = np.minimum(small.colours, large.colours).sum()
    return (
        1.1 * np.clip(step / _FULL_STEP, -1, 1)
        - 4.4 * min(shared_colour, 0.5)
        - 11.4 * np.clip(1 - convexity, 0, 0.5)
        + 1.8 * np.clip(notches, -0.3, 0.5)
        + 1.2 * math.log(small.core / whole)
        + 3.5 * small.core / small.area  # a rough surface is mostly edges
        - 2 * _are_stacked(small, large)
        + 1.8
    )


def _are_stacked(first: Part, second: Part) -> bool:
    """One above the other on a common axis, as a pot's lid, body and foot are."""
    boxes = np.array([cv2.boundingRect(part.hull) for part in (first, second)])
    left, top, width, height = boxes.T
    is_centred = np.ptp(left + width / 2) < 0.15 * width.max()
    return bool(is_centred and (top + height).min() - top.max() < height.min() / 2)
