"""A trained model rewritten for inference. It computes the same function with less work."""

from collections.abc import Callable

import keras
from keras import ops

from tf_rgbd_sod.layers.base import Tensor
from tf_rgbd_sod.models.config import Precision
from tf_rgbd_sod.models.network import SaliencyModel

Network = Callable[[dict[str, Tensor]], Tensor]


def probabilities(logits: keras.Model, constant: bool = False) -> Network:
    """With `constant`, today's weights are baked in, so a CPU can keep them in its own layout."""
    values = [(weight, weight.numpy()) for weight in logits.weights if constant]

    def network(inputs: dict[str, Tensor]) -> Tensor:
        with keras.StatelessScope(values):
            return ops.sigmoid(ops.cast(logits(inputs, training=False), "float32"))

    return network


def serving_form(model: SaliencyModel, precision: Precision, output_level: int) -> keras.Model:
    """Folds the norms, stores weights in the compute type and drops the unused heads.

    It returns the model of one logit. `model` is changed in place, and can no longer be
    trained or saved.
    """
    for conv in model.convolutions:
        conv.fold()
    if precision != "float32":
        source, model = model, SaliencyModel(model.config, model.provenance, precision)
        for target, weight in zip(model.weights, source.weights, strict=True):
            target.assign(ops.cast(weight, target.dtype))
        for conv in model.convolutions:
            conv.is_folded = bool(conv.norm)
    return model.up_to(output_level)
