"""Depth ranks as shape: holes, slopes, and relief at several scales."""

import keras
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable
from tf_rgbd_sod.layers.channels import as_channels
from tf_rgbd_sod.layers.upsampling import with_edges_repeated

_RELIEF_CELLS = (2, 4, 16)  # each relief compares a pixel with the 3 x 3 cells around it
_GAIN = 40  # ranks change little from one pixel to the next


@serialisable
class Despeckle(keras.Layer):
    """Ranks (B, H, W, 1), negative in the holes -> [depth with neutral holes, 1 where valid].

    A median along each axis removes stray pixels.
    """

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, ranks: Tensor) -> list[Tensor]:
        valid = ops.clip(2 * ranks + 1, 0.0, 1.0)
        centred = with_edges_repeated((ranks - 0.5) * valid)
        centred = _median(centred[:, :-2], centred[:, 1:-1], centred[:, 2:])
        centred = _median(centred[:, :, :-2], centred[:, :, 1:-1], centred[:, :, 2:])
        return [0.5 + centred * valid, valid]

    def compute_output_shape(self, shape: tuple) -> list[tuple]:
        return [shape, shape]


@serialisable
class Geometry(keras.Layer):
    """[depth, valid], each (B, H, W, 1) -> (B, H/2, W/2, 12), the same for a map and its inverse.

    Depth, two slopes and three reliefs change their sign with the polarity. They are given turned
    so that the bottom and middle of the frame tend to be near, fading out where that is a close
    call, and again without their sign.
    """

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "autocast": False})

    def call(self, inputs: list[Tensor]) -> Tensor:
        depth, valid = (ops.cast(x, "float32") for x in inputs)
        sums = ops.average_pool(as_channels([depth - 0.5, valid]), 2, 2)
        depth, valid = _mean(sums), sums[..., 1:]
        size = ops.shape(depth)[1:3]
        reliefs = []
        for cell in _RELIEF_CELLS:
            around = ops.average_pool(ops.average_pool(sums, cell, cell), 3, 1, "same")
            reliefs.append(_compressed((depth - _mean(ops.image.resize(around, size))) * valid))
        down, right = map(_compressed, _slopes(depth, valid))

        nearness, steepness = _nearness(depth), ops.abs(down) + ops.abs(right)
        signed = [nearness * each for each in (4 * depth, down, right, *reliefs)]
        unsigned = [4 * ops.abs(depth), steepness, *map(ops.abs, reliefs), 2 * (1 - valid)]
        return ops.cast(as_channels(signed + unsigned), self.compute_dtype)

    def compute_output_shape(self, shapes: list[tuple]) -> tuple:
        batch, height, width, _ = shapes[0]
        return (batch, height and height // 2, width and width // 2, 12)


def _median(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return ops.maximum(ops.minimum(a, b), ops.minimum(ops.maximum(a, b), c))


def _mean(sums: Tensor) -> Tensor:
    """The mean of the valid pixels, from the sums of depth and of validity."""
    return sums[..., :1] / (sums[..., 1:] + 1e-3)


def _compressed(x: Tensor) -> Tensor:
    """Linear near zero and a square root beyond, so that a step does not drown a bump."""
    x = _GAIN * x
    return x * ops.rsqrt(1 + ops.abs(x))


def _slopes(depth: Tensor, valid: Tensor) -> list[Tensor]:
    # LiteRT pads several times as fast without the channel axis.
    depth, valid = (ops.pad(x[..., 0], [[0, 0], [1, 1], [1, 1]]) for x in (depth, valid))
    down = (depth[:, 2:, 1:-1] - depth[:, :-2, 1:-1]) * valid[:, 2:, 1:-1] * valid[:, :-2, 1:-1]
    right = (depth[:, 1:-1, 2:] - depth[:, 1:-1, :-2]) * valid[:, 1:-1, 2:] * valid[:, 1:-1, :-2]
    return [down[..., None], right[..., None]]


def _nearness(depth: Tensor) -> Tensor:
    """Near 1 if high values seem to be near, and near -1 if low ones do."""
    rows, columns = (
        (ops.cast(ops.arange(n), "float32") + 0.5) * (2 / ops.cast(n, "float32")) - 1
        for n in ops.shape(depth)[1:3]
    )
    likely_near = (rows - 0.5 * ops.square(rows))[:, None, None] - 0.5 * ops.square(columns)[
        :, None
    ]
    return ops.tanh(60 * ops.mean(depth * likely_near, axis=(1, 2), keepdims=True))
