"""Saliency-guided position-edge attention (cmMS, equations 8 and 9)."""

import math

import keras
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable


@serialisable
class PositionEdgeAttention(keras.Layer):
    """[features, *logits] -> features * (1 + sigmoid(logit)), for each one-channel logit."""

    def call(self, inputs: list[Tensor]) -> Tensor:
        features, *logits = inputs
        # The thin maps are combined first, so the wide features are touched once.
        return features * math.prod(1 + ops.sigmoid(logit) for logit in logits)

    def compute_output_shape(self, shapes: list[tuple]) -> tuple:
        return shapes[0]
