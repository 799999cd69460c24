"""A pre-norm transformer block, for DINOv2 and for the compact decoder's view of the scene."""

from typing import Any

import keras
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable


@serialisable
class TransformerBlock(keras.Layer):
    """Attends over every position of (B, ..., C)."""

    def __init__(self, heads: int, expansion: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.expansion = heads, expansion

    def build(self, shape: tuple) -> None:
        width, policy = shape[-1], self.dtype_policy

        def dense(name: str, inputs: int, units: int, activation: str | None = None) -> keras.Layer:
            layer = keras.layers.Dense(units, activation, name=name, dtype=policy)
            layer.build((None, inputs))
            return layer

        self.norm1, self.norm2 = (layer_norm(f"norm{i}", width, policy) for i in (1, 2))
        self.qkv, self.project = dense("qkv", width, 3 * width), dense("project", width, width)
        self.expand = dense("expand", width, self.expansion * width, "gelu")
        self.reduce = dense("reduce", self.expansion * width, width)

    def call(self, tokens: Tensor) -> Tensor:
        shape, width = ops.shape(tokens), tokens.shape[-1]
        x = ops.reshape(tokens, (-1, width))  # plain matrices let the runtime fuse each dense layer
        per_head = (shape[0], -1, 3, self.heads, width // self.heads)
        qkv = ops.transpose(ops.reshape(self.qkv(self.norm1(x)), per_head), (2, 0, 3, 1, 4))
        query, key, value = ops.unstack(qkv, 3)
        scores = ops.matmul(query * (width // self.heads) ** -0.5, ops.swapaxes(key, 2, 3))
        mixed = ops.swapaxes(ops.matmul(ops.softmax(scores), value), 1, 2)
        x = x + self.project(ops.reshape(mixed, (-1, width)))
        return ops.reshape(x + self.reduce(self.expand(self.norm2(x))), shape)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


def layer_norm(name: str, width: int, policy: keras.DTypePolicy) -> keras.Layer:
    layer = keras.layers.LayerNormalization(epsilon=1e-6, name=name, dtype=policy)
    layer.build((None, width))
    return layer
