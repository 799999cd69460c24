"""MobileNetV2. Its norms keep their ImageNet statistics, which suits small batches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import keras

from tf_rgbd_sod.layers.base import Tensor
from tf_rgbd_sod.layers.convolution import Conv
from tf_rgbd_sod.models.backbones.base import Backbone, Pyramid, Tensors, load_conv, load_norm
from tf_rgbd_sod.models.config import ModelConfig

# The level, width and number of blocks of each stage.
_STAGES = ((2, 16, 1), (3, 24, 2), (4, 32, 3), (5, 64, 4), (5, 96, 3), (6, 160, 3), (6, 320, 1))


class _Block(NamedTuple):
    level: int
    width: int
    name: str
    source: str  # timm's name
    expands: bool


def _blocks(stream: str) -> Iterator[_Block]:
    for stage, (level, width, count) in enumerate(_STAGES):
        for i in range(count):
            name = f"{stream}_backbone{level}_block{stage}_{i}"
            yield _Block(level, width, name, f"blocks.{stage}.{i}", expands=stage > 0)


def _unit(x: Tensor, name: str, *args: Any, **kwargs: Any) -> Tensor:
    return Conv(*args, **kwargs, use_bias=False, norm="frozen", init="he", name=name)(x)


class MobileNetV2(Backbone):
    repository = "timm/mobilenetv2_100.ra_in1k"

    def pyramid(self, image: Tensor, stream: str, config: ModelConfig) -> Pyramid:
        x = _unit(image, f"{stream}_backbone2_stem", 32, 3, "relu6", stride=2)
        levels = {2: x}
        for level, width, name, _, expands in _blocks(stream):
            y = _unit(x, f"{name}_expand", 6 * x.shape[-1], 1, "relu6") if expands else x
            stride = 1 if level in levels else 2
            y = _unit(y, f"{name}_filter", y.shape[-1], 3, "relu6", stride=stride, depthwise=True)
            y = _unit(y, f"{name}_project", width, 1, None)
            levels[level] = x = x + y if x.shape[-1] == width else y
        return levels

    def load(self, model: keras.Model, stream: str, tensors: Tensors, keep_first: bool) -> None:
        stem = model.get_layer(f"{stream}_backbone2_stem")
        if not keep_first:
            load_conv(stem, tensors, "conv_stem")
        load_norm(stem.norm, tensors, "bn1")
        for block in _blocks(stream):
            parts = {"filter": "conv_dw", "project": "conv_pw"}
            if block.expands:
                parts = {"expand": "conv_pw", "filter": "conv_dw", "project": "conv_pwl"}
            for index, (ours, theirs) in enumerate(parts.items(), start=1):
                layer = model.get_layer(f"{block.name}_{ours}")
                load_conv(layer, tensors, f"{block.source}.{theirs}")
                load_norm(layer.norm, tensors, f"{block.source}.bn{index}")
