"""Depth as its rank within the frame.

Distance in any unit, disparity and a z-buffer put the pixels in one order, or in its reverse, so
they all get one encoding. A far background takes only as much of the range as it takes of the
frame, which leaves near detail its share.
"""

import numpy as np

_SPARE_BITS = 29  # float64's mantissa less float32's


def sampled(image: np.ndarray, side: int) -> np.ndarray:
    """(h, w) -> (side, side), by the pixel under each centre. Mixing values would bend ranks."""
    rows, columns = ((2 * np.arange(side) + 1) * extent // (2 * side) for extent in image.shape)
    return image.take(rows, axis=0).take(columns, axis=1)


def ranks(depth: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The share of the valid pixels below each one, ties counting half; NaN where not `valid`.

    Depth with fewer than two values says nothing, and is 0.5 everywhere.
    """
    # Twice as fast as an argsort: each value carries its place in the bits that float32 lacks.
    keys = depth[valid].astype(np.float32).astype(np.float64)
    bits = keys.view(np.int64)
    bits |= np.flatnonzero(valid)
    keys.sort()
    values, places = bits >> _SPARE_BITS, bits & (2**_SPARE_BITS - 1)
    bounds = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    if len(bounds) < 3:
        return np.full(depth.shape, 0.5, np.float32)
    shares = ((bounds[:-1] + bounds[1:]) / (2 * len(values))).astype(np.float32)
    result = np.full(depth.size, np.nan, np.float32)
    result[places] = shares.repeat(np.diff(bounds))
    return result.reshape(depth.shape)
