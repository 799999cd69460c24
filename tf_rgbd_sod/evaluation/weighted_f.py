"""Weighted F-measure (Margolin et al., 2014), with beta = 1."""

import cv2
import numpy as np

_EPS = np.spacing(1)
_REACH = 3  # of the 7x7 Gaussian
_GAUSSIAN = cv2.getGaussianKernel(2 * _REACH + 1, 5, cv2.CV_32F)
_WINDOW = np.ones((2 * _REACH + 1,) * 2, np.uint8)
_MARGIN = _REACH + 4  # a pixel within reach has its nearest object pixel at most 4 further away
# Nearest first, with ties in the order that SciPy's distance transform settles them.
_STEPS = np.array(
    sorted(
        ((y, x) for y in range(-4, 5) for x in range(-4, 5) if 0 < y * y + x * x <= 2 * _REACH**2),
        key=lambda step: (step[0] ** 2 + step[1] ** 2, step[1], step[0]),
    )
)


def weighted_f(prediction: np.ndarray, values: np.ndarray, mask: np.ndarray) -> float:
    """`values` maps the uint8 prediction's grey levels to 0..1."""
    area = np.count_nonzero(mask)
    if not area:
        return 0.0
    saliency = cv2.LUT(prediction, values.astype(np.float32))
    missed = _missed(saliency, mask)
    true, false = area - missed, _false_alarms(saliency, mask)
    recall, precision = true / area, true / (true + false + _EPS)
    return float(2 * recall * precision / (recall + precision + _EPS))


def _false_alarms(saliency: np.ndarray, mask: np.ndarray) -> float:
    """Saliency outside the object, which counts up to double as it lies further away."""
    background = (~mask).view(np.uint8)
    distance = cv2.distanceTransform(background, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # Capped, because exponentials that underflow are slow.
    nearness = np.exp(np.minimum(distance, 150, out=distance) * np.float32(np.log(0.5) / 5))
    return float(np.sum(saliency * (2 - nearness) * background))


def _missed(saliency: np.ndarray, mask: np.ndarray) -> float:
    """Error inside the object, forgiven where the neighbourhood's error is smaller.

    Pixels just outside take the error of their nearest object pixel. No others reach the object
    through the Gaussian, so only its box is computed.
    """
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = slice(top, top + height), slice(left, left + width)
    inside, error = (
        cv2.copyMakeBorder(image, *[_MARGIN] * 4, cv2.BORDER_CONSTANT, value=0)
        for image in (mask[box].view(np.uint8), 1 - saliency[box])
    )
    rim = cv2.dilate(inside, _WINDOW) > inside
    candidates = np.flatnonzero(rim)[:, None] + _STEPS @ [inside.shape[1], 1]
    nearest = candidates[np.arange(len(candidates)), inside.take(candidates).argmax(axis=1)]
    error[rim] = error.take(nearest)
    # Beyond the image's own border the error is zero.
    error[: max(_MARGIN - top, 0)] = error[:, : max(_MARGIN - left, 0)] = 0
    error[_MARGIN + mask.shape[0] - top :] = error[:, _MARGIN + mask.shape[1] - left :] = 0
    smoothed = cv2.sepFilter2D(error, -1, _GAUSSIAN, _GAUSSIAN)
    return float(np.sum(np.minimum(error, smoothed) * inside))
