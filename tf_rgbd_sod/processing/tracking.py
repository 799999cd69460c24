"""Follows objects from frame to frame, and steadies their map."""

import dataclasses
import itertools

import cv2
import numpy as np

from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.processing.detection import Detector
from tf_rgbd_sod.processing.motion import Motion, MotionEstimator
from tf_rgbd_sod.processing.objects import SalientObject
from tf_rgbd_sod.processing.quantiles import quantiles
from tf_rgbd_sod.processing.smoothing import smoothed

PATIENCE = 30  # frames for which a missing object keeps its id

_SLACK = 0.3  # boxes are compared with this share of their size added on each side
_LEAST_AFFINITY = 0.08
_HIDDEN = 0.8  # an object that suddenly shows less than this share is behind something
_COURSE = 7  # a hidden object coasts at its median speed in this many frames
_FORGETTING = 0.97  # of its remembered area, for each frame


@dataclasses.dataclass
class _Track:
    id: int
    box: np.ndarray  # where it is expected: x0, y0, x1, y1
    area: float  # the most that has shown of late
    colour: np.ndarray  # the logarithm of its mean
    distance: float | None
    shifts: list[np.ndarray] = dataclasses.field(default_factory=list)  # its latest, in pixels
    missed: int = 0
    is_clear: bool = True  # false while it is missing or partly hidden


class Tracker:
    """Takes the frames of one recording, in order. Ids start at 1, and none is used twice."""

    def __init__(self, detector: Detector, smooth: bool = True) -> None:
        self.detector, self._smooth = detector, smooth
        self._motion = MotionEstimator()
        self._past = np.zeros(0, np.float32)
        self._tracks: list[_Track] = []
        self._ids = itertools.count(1)

    def update(self, saliency: np.ndarray, frame: Frame) -> tuple[np.ndarray, list[SalientObject]]:
        """From the network's float32 (H, W) map: the map to show, and its objects with ids."""
        motion = self._motion.update(frame.photo)
        if motion is None:
            self._tracks = []
        else:
            saliency = smoothed(saliency, self._past, motion) if self._smooth else saliency
            for track in self._tracks:
                _advance(track, motion, saliency.shape)
        saliency = self.detector.confine(saliency, frame)
        self._past = saliency.copy()  # the caller may draw on its own
        return saliency, self._identify(self.detector.objects(saliency, frame), frame.photo)

    def _identify(self, objects: list[SalientObject], photo: np.ndarray) -> list[SalientObject]:
        seen = [_sighting(each, photo) for each in objects]
        waiting = {track.id: track for track in self._tracks}
        pairs = [(_affinity(old, new), old, new) for old in self._tracks for new in seen]
        for affinity, old, new in sorted(pairs, key=lambda pair: -pair[0]):
            if affinity >= _LEAST_AFFINITY and not new.id and old.id in waiting:
                del waiting[old.id]
                new.id, new.shifts = old.id, old.shifts
                if new.area < _HIDDEN * old.area and _holds(old.box, new.box):
                    new.box, new.is_clear = old.box, False
                new.area = max(new.area, _FORGETTING * old.area)
        for new in seen:
            new.id = new.id or next(self._ids)
        for old in waiting.values():
            old.missed, old.is_clear = old.missed + 1, False
        self._tracks = seen + [old for old in waiting.values() if old.missed <= PATIENCE]
        return [dataclasses.replace(o, id=new.id) for o, new in zip(objects, seen, strict=True)]


def _advance(track: _Track, motion: Motion, shape: tuple[int, ...]) -> None:
    """Moves a track with the middle of its box. That may show what hides it; then it coasts."""
    if track.is_clear:
        scale = np.divide(motion.trust.shape, shape)[::-1]
        centre, reach = (track.box[:2] + track.box[2:]) / 2, (track.box[2:] - track.box[:2]) / 4
        (x0, y0), (x1, y1) = ((centre + sign * reach) * scale for sign in (-1, 1))
        back = motion.back[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1]
        shift = -quantiles(back[::2, ::2].reshape(-1, 2), 0.5)
        track.shifts = [*track.shifts, shift][-_COURSE:]
    else:
        shift = quantiles(np.array(track.shifts or [np.zeros(2)]), 0.5)
    track.box = track.box + np.tile(shift, 2)


def _sighting(found: SalientObject, photo: np.ndarray) -> _Track:
    x0, y0, x1, y1 = found.box
    mean = cv2.mean(photo[y0:y1, x0:x1], found.mask[y0:y1, x0:x1].astype(np.uint8))[:3]
    colour = np.log(np.add(mean, 20))  # the offset keeps the noise of dark colours small
    return _Track(0, np.array(found.box, float), found.area, colour, found.distance)


def _holds(outer: np.ndarray, inner: np.ndarray) -> bool:
    centre = (inner[:2] + inner[2:]) / 2
    return bool((outer[:2] <= centre).all() and (centre <= outer[2:]).all())


def _affinity(old: _Track, new: _Track) -> float:
    """0..1: how well place, colour and distance agree."""
    boxes = np.stack([old.box, new.box])
    boxes += _SLACK * (boxes - boxes[:, [2, 3, 0, 1]])
    shared = np.maximum(boxes[:, 2:].min(axis=0) - boxes[:, :2].max(axis=0), 0).prod()
    overlap = shared / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() - shared)
    ratio = old.distance / new.distance if old.distance and new.distance else 1
    change = new.colour - old.colour
    change -= 0.7 * change.mean()  # brightness counts for less: exposure changes it
    return float(overlap * np.exp(-4 * change @ change) * min(ratio, 1 / ratio) ** 2)
