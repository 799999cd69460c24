"""The interface of a backbone."""

import abc
from collections.abc import Mapping

import keras
import numpy as np

from tf_rgbd_sod.errors import require
from tf_rgbd_sod.layers.base import Tensor
from tf_rgbd_sod.layers.convolution import Conv
from tf_rgbd_sod.models.config import ModelConfig

Pyramid = dict[int, Tensor]  # level n has a stride of 2 ** (n - 1)
Tensors = Mapping[str, np.ndarray]


class Backbone(abc.ABC):
    """Its layers are named `STREAM_backboneLEVEL_...`, which is how training finds them."""

    repository: str  # on Hugging Face
    sha256: str | None = None

    @abc.abstractmethod
    def pyramid(self, image: Tensor, stream: str, config: ModelConfig) -> Pyramid: ...

    @abc.abstractmethod
    def load(self, model: keras.Model, stream: str, tensors: Tensors, keep_first: bool) -> None:
        """Copies published weights in. With `keep_first`, the first convolution stays as it is."""


def assign(variable: keras.Variable, value: np.ndarray, name: str) -> None:
    require(
        value.shape == tuple(variable.shape),
        f"{name} has shape {value.shape}, but {variable.path} needs {tuple(variable.shape)}",
    )
    variable.assign(value.astype(np.float32))


def load_conv(layer: Conv, tensors: Tensors, name: str) -> None:
    kernel = tensors[f"{name}.weight"].transpose((2, 3, 0, 1) if layer.depthwise else (2, 3, 1, 0))
    if layer.kernel.shape[2] == 1 and kernel.shape[2] == 3:
        kernel = kernel.sum(axis=2, keepdims=True)  # the same filter, for a grey image
    assign(layer.kernel, kernel, name)
    if layer.bias is not None:
        assign(layer.bias, tensors[f"{name}.bias"], name)


def load_norm(norm: keras.Layer, tensors: Tensors, name: str) -> None:
    parts = ("weight", "bias", "running_mean", "running_var")
    for variable, part in zip(norm.weights, parts, strict=False):
        assign(variable, tensors[f"{name}.{part}"], name)
