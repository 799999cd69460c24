"""A small U-Net that redraws a coarse map's outline on the photo, at twice the size."""

import itertools
from typing import Any

import numpy as np
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable
from tf_rgbd_sod.layers.channels import as_channels
from tf_rgbd_sod.layers.convolution import Block, chain
from tf_rgbd_sod.layers.upsampling import Upsample, with_edges_repeated

_CELL = 4  # the U-Net works on cells of this many pixels a side, and gives a logit for each pixel
_PIXELS = _CELL**2
_CUES = 4
_NEAR, _FAR = 2, 8  # the reaches of the local colour means, in cells
_WIDTH_PER_REACH = 16  # a wider refiner errs less: each this many channels earn it a cell of reach
_MOST_LOGIT = 6.0  # a surer coarse map could not be overruled
_GAIN = 4.0  # so that corrections reach that size early in training
_SHARPNESS = 2.0  # cross-entropy leaves an outline softer than a cut-out should be


@serialisable
class Refiner(Block):
    """[photo (B, 2H, 2W, 3) in 0..255, depth and logit (B, H, W, 1)] -> logit (B, 2H, 2W, 1).

    It uses no features of the network before it, so one refiner fits any network. In inference it
    changes the map only within a few pixels of the coarse outline.
    """

    def __init__(self, width: int = 24, init: str = "he", **kwargs: Any) -> None:
        super().__init__(width, init, **kwargs)

    def build(self, shapes: list[tuple]) -> None:
        steps = list(
            enumerate(itertools.pairwise((self.width, 4 * self.width // 3, 2 * self.width)))
        )
        self.stem = self.conv("stem", 4 * _PIXELS, self.width - _CUES, 1, None)
        self.down = [self.conv(f"down{i}", fine, coarse, stride=2) for i, (fine, coarse) in steps]
        self.mix = [self.conv(f"mix{i}", coarse, coarse) for i, (_, coarse) in steps]
        self.narrow = [self.conv(f"narrow{i}", wide, fine, 1, None) for i, (fine, wide) in steps]
        self.merge = [self.conv(f"merge{i}", fine, fine) for i, (fine, _) in steps]
        self.head = self.conv("head", self.width, 1 + _PIXELS, 1, None, init="zeros")
        with self.form.active():
            self.up = Upsample(name="up", dtype=self.dtype_policy)

    def call(self, inputs: list[Tensor], training: bool = False) -> Tensor:
        photo, depth, coarse = inputs
        cells = ops.space_to_depth(photo, _CELL) * (1 / 64) - 2
        logit = ops.clip(coarse, -_MOST_LOGIT, _MOST_LOGIT)
        sides, cues = _cues(cells, depth, logit)
        x = ops.concatenate([self.stem(ops.concatenate([cells, sides], axis=-1)), cues], axis=-1)
        skips = []
        for down, mix in zip(self.down, self.mix, strict=True):
            skips.append(x)
            x = chain([down, mix], x)
        for skip, narrow, merge in reversed(list(zip(skips, self.narrow, self.merge, strict=True))):
            x = merge(skip + self.up(narrow(x), training=training))
        trust, change = ops.split(_GAIN * self.head(x), [1], axis=-1)
        redrawn = _enlarged_into_cells(logit, 2) + trust * sides + change
        if not training:
            # It learns mostly at outlines, so elsewhere it would take any edge for one.
            inside = ops.average_pool(ops.sigmoid(coarse), 2, 2)
            band = 1 + 2 * max(1, self.width // _WIDTH_PER_REACH)
            near_outline = _enlarged_into_cells(_range(inside, band, 1), _CELL)
            coarse = _enlarged_into_cells(coarse, 2)
            redrawn = coarse + near_outline * (_SHARPNESS * redrawn - coarse)
        return ops.depth_to_space(redrawn, _CELL)

    def compute_output_shape(self, shapes: list[tuple]) -> tuple:
        return (*shapes[0][:-1], 1)


def _enlarged_into_cells(x: Tensor, factor: int) -> Tensor:
    """A bilinear resize and `space_to_depth` in one convolution. Resizing one channel is slow."""
    stride = _CELL // factor
    places = (np.arange(_CELL) + 0.5) / factor + 0.5
    taps = np.maximum(1 - np.abs(np.arange(stride + 2)[:, None] - places), 0)
    kernel = np.kron(taps, taps).reshape(stride + 2, stride + 2, 1, _PIXELS)
    return ops.conv(with_edges_repeated(x), ops.cast(kernel.astype(np.float32), x.dtype), stride)


def _cues(cells: Tensor, depth: Tensor, logit: Tensor) -> tuple[Tensor, Tensor]:
    """For each pixel, the side of the outline that its colour belongs to. For each cell, the same
    from further away, the coarse map, and steps in depth."""
    dtype = logit.dtype
    cells, depth, logit = (ops.cast(x, "float32") for x in (cells, depth, logit))
    # Fixed 1 x 1 convolutions are the one way to regroup channels that every runtime does fast.
    by_colour = np.tile(np.eye(3, dtype=np.float32), (1, 1, _PIXELS, 1))
    by_pixel = np.eye(_PIXELS, dtype=np.float32).repeat(3, axis=0)[None, None]
    colours, logit = ops.conv(cells, by_colour / _PIXELS), ops.average_pool(logit, 2, 2)
    inside = ops.sigmoid(logit)

    axis, offset = _colour_boundary(colours, inside, _NEAR)
    sides = ops.conv(cells * ops.conv(axis, by_colour.swapaxes(2, 3)), by_pixel) - offset
    axis, offset = _colour_boundary(colours, inside, _FAR)
    side = ops.sum(axis * colours, axis=-1, keepdims=True) - offset
    steps = _range(depth, 4, 2)
    cues = as_channels([2 * inside - 1, logit / 4, ops.tanh(10 * steps), ops.tanh(side)])
    return ops.cast(ops.tanh(sides), dtype), ops.cast(cues, dtype)


def _colour_boundary(colours: Tensor, inside: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    """The plane between the local mean colours of object and background: axis . colour = offset."""

    def local_mean(x: Tensor) -> Tensor:
        return ops.average_pool(ops.average_pool(x, reach, reach), 3, 1, "same")

    share, mean, marked = local_mean(inside), local_mean(colours), local_mean(colours * inside)
    front = (marked + 0.01 * mean) / (share + 0.01)
    back = (1.01 * mean - marked) / (1.01 - share)
    axis = 3 * (front - back) / (ops.sum(ops.square(front - back), axis=-1, keepdims=True) + 0.05)
    offset = ops.sum(axis * (front + back) / 2, axis=-1, keepdims=True)
    size = ops.shape(colours)[1:3]
    return ops.image.resize(axis, size), ops.image.resize(offset, size)


def _range(x: Tensor, size: int, stride: int) -> Tensor:
    """The largest value in each window less the smallest."""
    return ops.max_pool(x, size, stride, "same") + ops.max_pool(-x, size, stride, "same")
