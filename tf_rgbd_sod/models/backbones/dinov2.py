"""DINOv2-small, frozen, with small trained convolutions for the detail that its patches lose."""

from typing import Any

import cv2
import keras
import numpy as np
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable
from tf_rgbd_sod.layers.convolution import Conv
from tf_rgbd_sod.layers.transformer import TransformerBlock, layer_norm
from tf_rgbd_sod.models.backbones.base import Backbone, Pyramid, Tensors, assign, load_norm
from tf_rgbd_sod.models.config import ModelConfig

TRUNK = "rgb_backbone5_trunk"
_WIDTH, _PATCH, _GRID, _HEADS, _DEPTH = 384, 14, 37, 6, 12
_TAPS = (8, 12)
_ADAPTED = range(6, _DEPTH)  # gradients need not pass through the blocks before these


@serialisable
class Dinov2Trunk(keras.Layer):
    """Normalised photo (B, H, W, 3) -> the patch tokens of two blocks, (B, H/16, W/16, 768).

    The photo is scaled by 14/16 first, so that the patches line up with the other levels.
    """

    def __init__(self, adapter_rank: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.adapter_rank = adapter_rank

    def build(self, shape: tuple) -> None:
        def zeros(name: str, *shape: int) -> keras.Variable:
            return self.add_weight(shape, "zeros", name=name, trainable=False)

        self.patch_kernel = zeros("patch_kernel", _PATCH, _PATCH, 3, _WIDTH)
        self.positions = zeros("positions", _GRID, _GRID, _WIDTH)
        self.class_token = zeros("class_token", 1, 1, _WIDTH)
        self.blocks = [
            TransformerBlock(
                _HEADS,
                adapter_rank=self.adapter_rank if i in _ADAPTED else 0,
                name=f"block{i}",
                dtype=self.dtype_policy,
            )
            for i in range(_DEPTH)
        ]
        for block in self.blocks:
            block.build((None, None, _WIDTH))
        self.norm = layer_norm("norm", _WIDTH, self.dtype_policy)
        self.trainable = False

    def call(self, image: Tensor) -> Tensor:
        rows, columns = image.shape[1] // 16, image.shape[2] // 16
        image = ops.image.resize(image, (rows * _PATCH, columns * _PATCH))
        down, across = (ops.cast(_bicubic(n), image.dtype) for n in (rows, columns))
        positions = ops.matmul(across, ops.tensordot(down, self.positions, 1))
        patches = ops.conv(image, self.patch_kernel, _PATCH) + positions
        x = ops.reshape(patches, (-1, rows * columns, _WIDTH))
        x = ops.concatenate([self.class_token + ops.zeros_like(x[:, :1]), x], axis=1)
        taps = []
        for depth, block in enumerate(self.blocks, start=1):
            x = block(x)
            if depth in _TAPS:
                taps.append(self.norm(ops.reshape(x[:, 1:], (-1, _WIDTH))))
        return ops.reshape(ops.concatenate(taps, axis=-1), (-1, rows, columns, 2 * _WIDTH))

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], *(side and side // 16 for side in shape[1:3]), 2 * _WIDTH)


def _bicubic(size: int) -> np.ndarray:
    """The matrix that resamples the published grid of positions, as PyTorch does."""
    return cv2.resize(np.eye(_GRID, dtype=np.float32), (_GRID, size), interpolation=cv2.INTER_CUBIC)


class Dinov2(Backbone):
    repository = "facebook/dinov2-small"
    sha256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"

    def pyramid(self, image: Tensor, stream: str, config: ModelConfig) -> Pyramid:
        tokens = Dinov2Trunk(config.adapter_rank, name=TRUNK)(image)
        levels, x = {}, image
        for level, width in ((2, 16), (3, 32), (4, 48)):
            name = f"{stream}_detail{level}"
            levels[level] = x = Conv(width, stride=2, use_bias=False, norm="batch", name=name)(x)
        # A token knows where within its patch things lie.
        quarters = ops.depth_to_space(Conv(4 * 32, 1, name=f"{stream}_quarters")(tokens), 2)
        return levels | {
            4: ops.concatenate([levels[4], quarters], axis=-1),
            5: tokens,
            6: ops.average_pool(tokens, 2, 2),
        }

    def load(self, model: keras.Model, stream: str, tensors: Tensors, keep_first: bool) -> None:
        trunk, patch = model.get_layer(TRUNK), "embeddings.patch_embeddings.projection"
        first, grid = np.split(tensors["embeddings.position_embeddings"], [1], axis=1)
        assign(trunk.patch_kernel, tensors[f"{patch}.weight"].transpose(2, 3, 1, 0), patch)
        assign(trunk.positions, grid.reshape(_GRID, _GRID, -1) + tensors[f"{patch}.bias"], patch)
        assign(trunk.class_token, tensors["embeddings.cls_token"] + first, "cls_token")
        load_norm(trunk.norm, tensors, "layernorm")
        for index, block in enumerate(trunk.blocks):
            _load_block(block, tensors, f"encoder.layer.{index}")


def _load_block(block: TransformerBlock, tensors: Tensors, prefix: str) -> None:
    load_norm(block.norm1, tensors, f"{prefix}.norm1")
    load_norm(block.norm2, tensors, f"{prefix}.norm2")
    for dense, sources, scale in (
        (block.qkv, [f"attention.attention.{part}" for part in ("query", "key", "value")], None),
        (block.project, ["attention.output.dense"], "layer_scale1"),
        (block.expand, ["mlp.fc1"], None),
        (block.reduce, ["mlp.fc2"], "layer_scale2"),
    ):
        factor = tensors[f"{prefix}.{scale}.lambda1"] if scale else 1  # folded into the layer
        for variable, part in ((dense.kernel, "weight"), (dense.bias, "bias")):
            joined = np.concatenate([tensors[f"{prefix}.{source}.{part}"] for source in sources])
            assign(variable, joined.T * factor, prefix)
