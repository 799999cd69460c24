"""The first layers of a network: colour normalisation, and depth without a polarity."""

import dataclasses
from typing import Any

import keras
import numpy as np
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable
from tf_rgbd_sod.layers.channels import as_channels
from tf_rgbd_sod.processing.config import Preprocessing

_MEANS_AND_DEVIATIONS = {
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    # The ImageNet means in BGR order, applied to RGB: a slip that their checkpoint needs.
    "cmms_authors": ((0.4076, 0.4578, 0.4850), (1.0, 1.0, 1.0)),
}
_DARK, _MOST_GAIN = 0.2, 40.0
_NEARLY_BLACK = 0.03  # smoothing is full below this level, and absent from twice it


@serialisable
class Normalise(keras.Layer):
    """[rgb in 0..255, depth in 0..1] -> both as the backbones expect them.

    With `depth_as_colour`, depth is repeated to three channels and treated like the photo.
    """

    def __init__(
        self, settings: Preprocessing, depth_as_colour: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.settings, self.depth_as_colour = settings, depth_as_colour

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        rgb, depth = (ops.cast(x, "float32") for x in inputs)
        constants = np.array(_MEANS_AND_DEVIATIONS[self.settings.colour_norm], np.float32)
        # Broadcasting a whole row is far faster on a CPU than broadcasting one pixel.
        mean, deviation = np.repeat(constants[:, None], rgb.shape[2] or 1, axis=1)
        rgb = rgb * (1 / 255)
        if self.settings.denoise:
            rgb = _denoised(rgb)
        if self.settings.brighten:
            level = ops.mean(rgb, axis=(1, 2, 3), keepdims=True)
            rgb = ops.minimum(rgb * (_DARK / ops.clip(level, _DARK / _MOST_GAIN, _DARK)), 1.0)
        if self.depth_as_colour:
            depth = (depth - mean) / deviation
        return [ops.cast(x, self.compute_dtype) for x in ((rgb - mean) / deviation, depth)]

    def compute_output_shape(self, shapes: list[tuple]) -> list[tuple]:
        return [shapes[0], shapes[0 if self.depth_as_colour else 1]]

    def get_config(self) -> dict[str, Any]:
        own = {
            "settings": dataclasses.asdict(self.settings),
            "depth_as_colour": self.depth_as_colour,
        }
        return super().get_config() | own

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Normalise:
        config = dict(config)
        return cls(Preprocessing(**config.pop("settings")), **config)


def _denoised(rgb: Tensor) -> Tensor:
    """In the dark, each pixel is mostly noise, which pretrained backbones take for texture."""
    # The root mean square spares a small, bright object on a black ground.
    level = ops.sqrt(ops.mean(ops.square(rgb), axis=(1, 2, 3), keepdims=True))
    smooth = ops.image.resize(ops.average_pool(rgb, 8, 4, "same"), ops.shape(rgb)[1:3])
    smooth += smooth - ops.mean(smooth, axis=(1, 2, 3), keepdims=True)  # clipping halved contrast
    return rgb + ops.clip(2 - level / _NEARLY_BLACK, 0.0, 1.0) * (smooth - rgb)


@serialisable
class PolarityFree(keras.Layer):
    """Depth (B, H, W, 1) -> two channels that are the same for a map and for its inverse.

    The first is the depth, turned so that the middle and bottom of the frame tend to be high. It
    fades out where that is a close call, so the result never jumps. The second is the distance
    from the mean depth.
    """

    def call(self, depth: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(depth)
        rows, columns = (
            (ops.cast(ops.arange(n), "float32") + 0.5) * (2 / ops.cast(n, "float32")) - 1
            for n in (height, width)
        )
        likely_near = (0.5 * rows - ops.square(rows))[:, None, None] - ops.square(columns)[:, None]
        depth = ops.cast(depth, "float32")
        centred = depth - ops.mean(depth, axis=(1, 2), keepdims=True)
        sign = ops.tanh(150 * ops.mean(centred * likely_near, axis=(1, 2), keepdims=True))
        both = as_channels([sign * centred, ops.abs(centred)])
        return ops.cast(4 * both, self.compute_dtype)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (*shape[:-1], 2)
