"""An object's surface in metres, from a mask and depth that are both rough at the outline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_rgbd_sod.io.intrinsics import Intrinsics
from tf_rgbd_sod.processing.distances import distance_to_outline, fill_from_nearest
from tf_rgbd_sod.processing.instances import Instance
from tf_rgbd_sod.processing.quantiles import quantiles

_RIM = 0.2  # of an object's half thickness: depth this near the outline may be the background's
_LEAST_MEASURED = 0.05  # of the pixels inside the rim; with fewer, the distance is unknown
_FRINGE = 0.005  # of the photo's side: how far a sensor's edges wander
_SAMPLES = 2048  # enough for a median
_VERTEX = np.dtype([("point", "<f4", 3), ("colour", "u1", 3), ("object", "<u4")])
_PLY_HEADER = """ply
format binary_little_endian 1.0
comment metres; x right, y down, z forward
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
property uint object
end_header
"""


class Surface(NamedTuple):
    """The depths at which an object lies, in metres."""

    near: float
    far: float
    distance: float

    def holds(self, metres: np.ndarray) -> np.ndarray:
        return (metres >= self.near) & (metres <= self.far)


def find_surface(instance: Instance, metres: np.ndarray) -> Surface | None:
    """`metres` is (H, W), with 0 in the holes. None if the sensor missed the object."""
    mask, depth, _ = _sampled(instance, metres)
    inset = distance_to_outline(mask)
    inner = depth[inset > _RIM * inset.max()]
    if np.count_nonzero(inner) <= _LEAST_MEASURED * inner.size:
        return None
    low, middle, high = quantiles(inner[inner > 0], [0.1, 0.5, 0.9]).tolist()
    # The narrower side sets the spread, since background can only widen the other.
    margin = 3 * min(middle - low, high - middle) + 0.02 * middle
    near, far = max(low - margin, low / 2), min(high, middle + 2 * margin) + margin
    own = depth[mask & (depth >= near) & (depth <= far)]
    return Surface(near, far, float(quantiles(own, 0.5)) if own.size else middle)


def extent(
    instance: Instance, metres: np.ndarray, surface: Surface, camera: Intrinsics
) -> tuple[float, ...]:
    """The width and height, less any background that the mask takes in.

    The outline and the holes take the nearest depth from within.
    """
    mask, depth, stride = _sampled(instance, metres)
    sure = surface.holds(depth) & (distance_to_outline(mask) > _FRINGE * max(metres.shape) / stride)
    mask = mask & (surface.holds(depth) | (depth == 0)) if sure.any() else mask
    depth = fill_from_nearest(depth, sure) if sure.any() else np.full(mask.shape, surface.distance)
    y, x = (stride * index for index in np.nonzero(mask))
    depth = depth[mask]
    rows, columns = instance.window
    points = camera.back_project(x + columns.start, y + rows.start, depth)[:, :2]
    low, high = quantiles(points, [0.001, 0.999])
    return tuple((high - low + stride * surface.distance / np.array(camera[:2])).tolist())


def encode_ply(
    masks: Sequence[tuple[int, np.ndarray]],
    photo: np.ndarray,
    metres: np.ndarray,
    camera: Intrinsics,
) -> bytes:
    """A coloured point for each pixel of each numbered (H, W) mask, as a binary PLY file."""
    clouds = []
    for number, mask in masks:
        y, x = np.nonzero(mask)
        cloud = np.empty(len(x), _VERTEX)
        cloud["point"] = camera.back_project(x, y, metres[y, x])
        cloud["colour"], cloud["object"] = photo[y, x], number
        clouds.append(cloud)
    header = _PLY_HEADER.format(sum(map(len, clouds)))
    return b"".join([header.encode(), *(cloud.tobytes() for cloud in clouds)])


def _sampled(instance: Instance, metres: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The mask and its depth on a coarser grid, and that grid's stride."""
    stride = max(1, int((np.count_nonzero(instance.mask) / _SAMPLES) ** 0.5))
    return instance.mask[::stride, ::stride], metres[instance.window][::stride, ::stride], stride
