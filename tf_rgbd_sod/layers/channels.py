"""Thin maps, side by side."""

from collections.abc import Sequence

from keras import ops

from tf_rgbd_sod.layers.base import Tensor


def as_channels(maps: Sequence[Tensor]) -> Tensor:
    """N maps of (B, H, W, 1) -> (B, H, W, N). LiteRT would concatenate them a pixel at a time."""
    return ops.transpose(ops.stack([ops.squeeze(each, -1) for each in maps], axis=1), (0, 2, 3, 1))
