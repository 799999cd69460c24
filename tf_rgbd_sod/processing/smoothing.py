"""Steadies a saliency map in time."""

import cv2
import numpy as np

from tf_rgbd_sod.processing.instances import widened
from tf_rgbd_sod.processing.motion import Motion, follow

_MEMORY = 0.97  # the share of the past where neither the picture nor the model's view has changed
_SURPRISE = 12.0  # in log-odds: so great a change, from certain to its opposite, halves the memory
_DOUBT = 0.0025  # no probability is taken as surer than this
_FAINT = 0.002  # invisible in an 8-bit map


def smoothed(saliency: np.ndarray, past: np.ndarray, motion: Motion) -> np.ndarray:
    """Blends in the past map, moved with the picture so that it leaves no trail.

    Log-odds are blended, since they move by a fraction of a pixel without blurring the outline.
    """
    result, size = saliency.copy(), saliency.shape[::-1]
    x, y, width, height = cv2.boundingRect((cv2.max(saliency, past) > _FAINT).view(np.uint8))
    if not width:
        return result
    window = widened(np.s_[y : y + height, x : x + width], 1 + int(np.abs(motion.back).max()))
    back, trust = (cv2.resize(each, size)[window] for each in motion)
    now = _log_odds(saliency[window])
    change = follow(_log_odds(past[window]), back) - now
    now += _MEMORY * trust * change / (1 + np.square(change / _SURPRISE))
    np.clip((1 + 2 * _DOUBT) / (1 + cv2.exp(-now)) - _DOUBT, 0, 1, out=result[window])
    return result


def _log_odds(saliency: np.ndarray) -> np.ndarray:
    return cv2.log((saliency + _DOUBT) / (1 + _DOUBT - saliency))
