"""How the picture moved between two frames."""

from typing import NamedTuple

import cv2
import numpy as np

_FLOW_SIDE = 320  # motion is measured at about this resolution
_LEAST_SIDE = 32  # optical flow needs a few of its patches in each direction
_CUT = 0.5  # below this correlation after following the motion, the scene is another one
_TOLERANCE = 24.0  # in levels of colour: with this much change, the trust in a pixel is 37%
_TRUST = np.exp(-np.square(np.arange(256, dtype=np.float32) / _TOLERANCE))


class Motion(NamedTuple):
    """Both arrays are small, with the same height and width."""

    back: np.ndarray  # float32 (h, w, 2): from each pixel to where it was, in the photo's pixels
    trust: np.ndarray  # float32 (h, w), 0..1: low where something was uncovered, or changed


class MotionEstimator:
    """Dense optical flow from each photo to the one before."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._previous: np.ndarray | None = None
        self._shape: tuple[int, ...] = ()

    def update(self, photo: np.ndarray) -> Motion | None:
        """None for the first photo, and after a cut."""
        sides = np.array(photo.shape[1::-1])
        size = np.maximum(sides / max(1, round(sides.max() / _FLOW_SIDE)), _LEAST_SIDE).astype(int)
        small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
        previous = self._previous if photo.shape == self._shape else None
        self._previous, self._shape = small, photo.shape
        if previous is None:
            return None
        greys = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (small, previous)]
        back = self._flow.calc(*greys, None)
        moved = follow(previous, back)
        if _is_cut(small, moved):
            return None
        red, green, blue = cv2.split(cv2.absdiff(small, moved))
        trust = cv2.LUT(cv2.max(cv2.max(red, green), blue), _TRUST)
        for axis, scale in enumerate((sides / size).tolist()):  # faster than broadcasting a pair
            back[..., axis] *= scale
        return Motion(back, trust)


def follow(image: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The previous frame's image, with each pixel moved to where it is now."""
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(image, back, None, flags, borderMode=cv2.BORDER_REPLICATE)


def _is_cut(photo: np.ndarray, moved: np.ndarray) -> bool:
    """Compares fine detail, which a change of exposure keeps and flow cannot fake."""
    now, before = (
        cv2.subtract(cv2.blur(each, (3, 3)), cv2.blur(each, (13, 13)), dtype=cv2.CV_32F).ravel()
        for each in (photo, moved)
    )
    floor = 0.5 * now.size  # two blank pictures are alike
    return bool(now @ before + floor < _CUT * (np.sqrt((now @ now) * (before @ before)) + floor))
