"""Divides a saliency map into separate objects: by the gaps between them, and by steps in depth."""

from typing import NamedTuple

import cv2
import numpy as np

from tf_rgbd_sod.processing import touching
from tf_rgbd_sod.processing.quantiles import quantiles

SMALLEST_AREA = 0.001  # of the photo

_GRID_SIDE = 320  # steps in depth are looked for at about this resolution

Window = tuple[slice, slice]


class Instance(NamedTuple):
    window: Window  # its box in the photo
    mask: np.ndarray  # bool, within the window


def separate(mask: np.ndarray, photo: np.ndarray, depth: np.ndarray | None) -> list[Instance]:
    """`mask` is bool (H, W); `depth` is float32 (H, W) in any unit, with 0 in the holes."""
    left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
    if not across:
        return []
    labels, used = np.zeros(mask.shape, np.int32), np.s_[top : top + down, left : left + across]
    _, labels[used], stats, _ = cv2.connectedComponentsWithStats(mask[used].astype(np.uint8))
    stats[:, :2] += left, top
    areas = stats[1:, cv2.CC_STAT_AREA]
    smallest, stride = SMALLEST_AREA * mask.size, max(1, round(max(mask.shape) / _GRID_SIDE))
    resolution = 0.0 if depth is None else _resolution(depth)
    found = []
    for label in np.flatnonzero(areas >= smallest) + 1:
        x, y, width, height, _ = stats[label].tolist()
        window = widened(np.s_[y : y + height, x : x + width], 4 * stride)
        region = labels[window] == label
        parts = [region]
        if depth is not None:
            parts = _parts(region, photo[window], depth[window], stride, resolution, smallest)
        found += [_cropped(part, window) for part in parts]
    return found


def widened(window: Window, margin: int) -> Window:
    rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in window)
    return rows, columns


def _parts(
    region: np.ndarray,
    photo: np.ndarray,
    depth: np.ndarray,
    stride: int,
    resolution: float,
    smallest: float,
) -> list[np.ndarray]:
    inside, colours, cells = (
        np.ascontiguousarray(each[::stride, ::stride]) for each in (region, photo, depth)
    )
    owner = touching.divide(inside, colours, cells, resolution, smallest / stride**2)
    if owner is None:
        return [region]
    pixels = owner.repeat(stride, 0).repeat(stride, 1)[: region.shape[0], : region.shape[1]]
    return [region & (pixels == number) for number in np.unique(owner[inside])]


def _resolution(depth: np.ndarray) -> float:
    """The usual gap between neighbouring values. A map of a few flat shapes does not show it."""
    stride = max(1, max(depth.shape) // 64)
    gaps = np.diff(np.sort(depth[::stride, ::stride], axis=None))
    gaps = gaps[gaps > 0]
    return float(quantiles(gaps, 0.5)) if gaps.size > 10 else 0.0


def _cropped(part: np.ndarray, window: Window) -> Instance:
    x, y, width, height = cv2.boundingRect(part.view(np.uint8))
    top, left = window[0].start + y, window[1].start + x
    box = np.s_[top : top + height, left : left + width]
    return Instance(box, part[y : y + height, x : x + width])
