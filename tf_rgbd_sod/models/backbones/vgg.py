"""VGG16 and VGG19, with torchvision's layer order."""

from collections.abc import Iterator

import keras

from tf_rgbd_sod.layers.base import Tensor
from tf_rgbd_sod.layers.convolution import Conv, Norm
from tf_rgbd_sod.models.backbones.base import Backbone, Pyramid, Tensors, load_conv, load_norm
from tf_rgbd_sod.models.config import ModelConfig

WIDTHS = {1: 64, 2: 128, 3: 256, 4: 512, 5: 512}


class Vgg(Backbone):
    def __init__(self, name: str, depths: tuple[int, ...], norm: Norm = None) -> None:
        self.repository = f"timm/{name}.tv_in1k"
        self.depths, self.norm = dict(zip(WIDTHS, depths, strict=True)), norm

    def pyramid(self, image: Tensor, stream: str, config: ModelConfig) -> Pyramid:
        x, levels = image, {}
        for level, width in WIDTHS.items():
            if level > 1:
                x = keras.layers.MaxPool2D(name=f"{stream}_backbone{level}_pool")(x)
            for name in self._conv_names(stream, level):
                x = Conv(config.scaled(width), norm=self.norm, init="he", name=name)(x)
            levels[level] = x
        return levels

    def load(self, model: keras.Model, stream: str, tensors: Tensors, keep_first: bool) -> None:
        index = 0  # torchvision numbers convolutions, norms, activations and pools alike
        for level in WIDTHS:
            for layer in map(model.get_layer, self._conv_names(stream, level)):
                if index or not keep_first:
                    load_conv(layer, tensors, f"features.{index}")
                if self.norm:
                    load_norm(layer.norm, tensors, f"features.{index + 1}")
                index += 3 if self.norm else 2
            index += 1

    def _conv_names(self, stream: str, level: int) -> Iterator[str]:
        return (f"{stream}_backbone{level}_conv{i + 1}" for i in range(self.depths[level]))
