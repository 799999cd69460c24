"""From a saliency map to objects in metres, within a working range."""

import dataclasses
import math
from collections.abc import Sequence

import cv2
import numpy as np

from tf_rgbd_sod.errors import UserError, require
from tf_rgbd_sod.io.depth import valid_depth
from tf_rgbd_sod.io.intrinsics import Intrinsics, IntrinsicsSource, read_intrinsics
from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.options import from_keywords
from tf_rgbd_sod.processing import geometry, instances
from tf_rgbd_sod.processing.detection_config import DetectionConfig
from tf_rgbd_sod.processing.instances import Instance
from tf_rgbd_sod.processing.objects import SalientObject

OUT_OF_RANGE_GREY = 128  # the built-in models are trained to ignore it

_LEAST_SCORE = 0.6  # a region that scores less is the peak of a haze, and seldom an object
_SPECK, _SURE_SCORE = 0.03, 0.8  # under this share of the largest, an object needs this score


class Detector:
    """What is known of the camera, and which objects are wanted. Threads may share one.

    A frame goes through `steer` on its way to the network, and the map through `confine`. Every
    method takes the frame as it was read, not the steered one. The unit and intrinsics that a
    frame's source states are used where none are given here.

    Args:
        intrinsics: (fx, fy, cx, cy) in pixels, a 3x3 matrix, or a JSON or YAML file.
        depth_scale: metres for each unit of depth. Without one, nothing is given in metres.
        min_distance: the near end of the working range, in metres.
        max_distance: its far end.
        threshold: pixels above this probability belong to objects.
    """

    def __init__(
        self,
        intrinsics: IntrinsicsSource | None = None,
        depth_scale: float | None = None,
        min_distance: float | None = None,
        max_distance: float | None = None,
        threshold: float = 0.5,
    ) -> None:
        ends = {"min_distance": min_distance, "max_distance": max_distance}
        given = from_keywords(
            DetectionConfig, {"depth_scale": depth_scale, "threshold": threshold, **ends}
        )
        is_given = intrinsics is not None and (not isinstance(intrinsics, str) or intrinsics != "")
        self.intrinsics = read_intrinsics(intrinsics) if is_given else None  # type: ignore[arg-type]
        self.depth_scale, self.threshold = given.depth_scale, given.threshold
        self.near, self.far = given.min_distance, given.max_distance or math.inf
        self.has_range = self.near > 0 or self.far < math.inf
        require(self.depth_scale < math.inf, "--depth_scale must be a finite number.")
        require(self.near < self.far, "--min_distance must be less than --max_distance.")

    def steer(self, frame: Frame) -> Frame:
        """Hides what is out of range from the network: grey in the photo, holes in the depth."""
        if not self.has_range:
            return frame
        outside = self._outside(frame)
        assert frame.depth is not None
        photo = frame.photo.copy()
        photo[_at_photo_size(outside, frame)] = OUT_OF_RANGE_GREY
        return dataclasses.replace(
            frame, photo=photo, depth=np.where(outside, np.float32(0), frame.depth)
        )

    def confine(self, saliency: np.ndarray, frame: Frame) -> np.ndarray:
        """The map, (H, W), with 0 wherever the depth is known to be out of range."""
        if not self.has_range:
            return saliency
        return saliency * ~_at_photo_size(self._outside(frame), frame)

    def objects(self, saliency: np.ndarray, frame: Frame) -> list[SalientObject]:
        """The objects in a float32 (H, W) map, largest first."""
        salient, depth = saliency > self.threshold, self._depth(frame)
        camera, found = self._camera(frame), []
        regions = instances.separate(salient, frame.photo, depth)
        largest = max((np.count_nonzero(each.mask) for each in regions), default=0)
        for instance in regions:
            # Pixels count by their probability, since a soft outline swells a small region.
            hit = saliency[instance.window].sum(where=instance.mask)
            if hit < instances.SMALLEST_AREA * saliency.size:
                continue
            each = _in_pixels(instance, hit, saliency, salient)
            least = _SURE_SCORE if each.area < _SPECK * largest else _LEAST_SCORE
            if each.score <= least * min(2 * self.threshold, 1):
                continue
            if depth is not None and self._scale(frame):
                each = _in_metres(each, instance, depth, camera)
            if not self.has_range or (each.distance and self.near <= each.distance <= self.far):
                found.append(each)
        return sorted(found, key=lambda each: -each.area)

    def require_geometry(self, frame: Frame | None = None) -> None:
        """Refuses to go on unless the unit and the camera are known, from here or the frame."""
        stated = frame or Frame(np.zeros(0))
        if not (self._scale(stated) and (self.intrinsics or stated.intrinsics)):
            raise _Unstated("A point cloud needs --depth_scale and --intrinsics.")

    def point_cloud(self, frame: Frame, objects: Sequence[SalientObject]) -> bytes:
        """The objects' coloured points as a PLY file. Each has its object's id, or its index."""
        camera, metres = self._camera(frame), self._depth(frame)
        if metres is None:
            raise UserError("A point cloud needs depth, and there is none.")
        self.require_geometry(frame)
        assert camera
        masks = []
        for index, each in enumerate(objects):
            x0, y0, x1, y1 = each.box
            window = np.s_[y0:y1, x0:x1]
            if surface := geometry.find_surface(Instance(window, each.mask[window]), metres):
                masks.append((each.id or index, each.mask & surface.holds(metres)))
        return geometry.encode_ply(masks, frame.photo, metres, camera)

    def _scale(self, frame: Frame) -> float | None:
        return self.depth_scale or frame.depth_scale

    def _camera(self, frame: Frame) -> Intrinsics | None:
        if self.intrinsics:
            return self.intrinsics.for_image(*frame.shape)
        return Intrinsics(*frame.intrinsics) if frame.intrinsics else None

    def _outside(self, frame: Frame) -> np.ndarray:
        if frame.depth is None:
            raise UserError("A working range needs depth, and there is none.")
        if not (scale := self._scale(frame)):
            raise _Unstated(
                "A working range is in metres, so it needs --depth_scale: 0.001 if the depth is "
                "in millimetres, or 1 if it is in metres."
            )
        raw = np.abs(frame.depth)
        return valid_depth(frame.depth) & ((raw < self.near / scale) | (raw > self.far / scale))

    def _depth(self, frame: Frame) -> np.ndarray | None:
        """Positive, at the photo's size, with 0 in the holes; in metres if the unit is known."""
        if frame.depth is None:
            return None
        depth = np.abs(frame.depth) * np.float32(self._scale(frame) or 1)
        depth[~valid_depth(frame.depth)] = 0
        return _at_photo_size(depth, frame)


class _Unstated(UserError):
    affects_all = True


def _in_metres(
    found: SalientObject, instance: Instance, metres: np.ndarray, camera: Intrinsics | None
) -> SalientObject:
    surface = geometry.find_surface(instance, metres)
    if surface is None:
        return found
    found = dataclasses.replace(found, distance=surface.distance)
    if camera is None:
        return found
    position = tuple(camera.back_project(*found.centroid, surface.distance).tolist())
    size = geometry.extent(instance, metres, surface, camera)
    return dataclasses.replace(found, position=position, size=size)


def _in_pixels(
    instance: Instance, hit: float, saliency: np.ndarray, salient: np.ndarray
) -> SalientObject:
    """`hit` is the sum of the probabilities under its mask."""
    rows, columns = instance.window
    mask = np.zeros(saliency.shape, bool)
    mask[instance.window] = instance.mask
    moments = cv2.moments(instance.mask.astype(np.uint8), binaryImage=True)
    area = int(moments["m00"])
    centroid = columns.start + moments["m10"] / area, rows.start + moments["m01"] / area
    # The overlap to expect if the probabilities are right: what lies near the mask counts against.
    near = instances.widened(instance.window, int(area**0.5 / 2))
    missed = saliency[near].sum(where=~salient[near])
    box = columns.start, rows.start, columns.stop, rows.stop
    return SalientObject(mask, box, centroid, area, float(hit / (area + missed)))


def _at_photo_size(image: np.ndarray, frame: Frame) -> np.ndarray:
    if image.shape == frame.photo.shape[:2]:
        return image
    plain = image.view(np.uint8) if image.dtype == bool else image
    size = frame.photo.shape[1::-1]
    return cv2.resize(plain, size, interpolation=cv2.INTER_NEAREST_EXACT).view(image.dtype)
