"""Quantiles of the few thousand values in an object."""

import numpy as np
from numpy.typing import ArrayLike


def quantiles(values: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """The nearest value to each quantile along the first axis. NumPy's are slow to set up."""
    return np.sort(values, axis=0)[np.rint(np.multiply(shares, len(values) - 1)).astype(int)]
