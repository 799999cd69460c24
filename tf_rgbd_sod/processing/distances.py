"""Distance transforms of masks."""

import cv2
import numpy as np


def distance_to_outline(mask: np.ndarray) -> np.ndarray:
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    return cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1]


def fill_from_nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Gives each pixel the value of the nearest known one."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known].take(nearest - 1)
