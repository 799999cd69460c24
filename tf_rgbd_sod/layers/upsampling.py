"""Bilinear up-sampling, in today's convention and in TensorFlow 1's."""

from typing import Any

import keras
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable


@serialisable
class Upsample(keras.Layer):
    """With `legacy`, output pixel i reads position i/2, as the cmMS authors' checkpoint expects."""

    def __init__(self, factor: int = 2, legacy: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if legacy and factor != 2:
            raise ValueError("Legacy up-sampling only doubles.")
        self.factor, self.legacy = factor, legacy

    def call(self, x: Tensor) -> Tensor:
        if self.legacy:
            return _double_legacy(_double_legacy(x, axis=1), axis=2)
        _, height, width, _ = ops.shape(x)
        return ops.image.resize(x, (height * self.factor, width * self.factor))

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], *(side and side * self.factor for side in shape[1:3]), shape[3])


def _double_legacy(x: Tensor, axis: int) -> Tensor:
    before = (slice(None),) * axis
    following = ops.concatenate([x[(*before, slice(1, None))], x[(*before, slice(-1, None))]], axis)
    shape = list(ops.shape(x))
    shape[axis] *= 2
    return ops.reshape(ops.stack([x, (x + following) / 2], axis + 1), shape)
