"""Adam and SGD with PyTorch's semantics, on TensorFlow's fused kernels.

Keras's optimisers do not fit: their SGD differs under a changing rate, they clip per replica,
and they cannot run inside the condition that skips a non-finite step. Here each replica updates
its own copy of the weights from gradients that are already summed.
"""

from collections.abc import Sequence

import tensorflow as tf

from tf_rgbd_sod.models.network import SaliencyModel
from tf_rgbd_sod.training.config import OptimiserConfig


def set_local(variable: tf.Variable, value: tf.Tensor) -> None:
    """Assigns this replica's copy, without synchronising."""
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=value)


class Optimiser:
    def __init__(self, model: SaliencyModel, config: OptimiserConfig) -> None:
        self.config = config
        self.weights = {name: w.value for name, w in model.named_weights().items() if w.trainable}
        self._backbone = {layer.name for layer in model.backbone_layers()}
        self.updates = tf.Variable(0.0, trainable=False)
        kinds = ["momentum", *["variance"] * (config.optimiser == "adam")]
        self.slots = {
            kind: {name: _copy(tf.zeros(w.shape)) for name, w in self.weights.items()}
            for kind in kinds
        }
        if config.average:
            self.slots["average"] = {name: _copy(w) for name, w in self.weights.items()}

    @property
    def state(self) -> dict[str, tf.Variable]:
        slots = {f"{k}/{name}": v for k, each in self.slots.items() for name, v in each.items()}
        return slots | {"updates": self.updates}

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor) -> None:
        config, count = self.config, self.updates + 1
        update = self._adam if config.optimiser == "adam" else self._sgd
        # Early averages forget quickly, or they would keep the random start.
        forgetting = 1 - tf.minimum(config.average, count / (count + 9))
        for (name, weight), gradient in zip(self.weights.items(), gradients, strict=True):
            is_bias = name.endswith(("/bias", "/beta"))
            factor = config.backbone_rate if name.split("/")[0] in self._backbone else 1.0
            factor *= config.bias_rate if is_bias else 1.0
            update(name, gradient, rate * factor, 0.0 if is_bias else config.weight_decay, count)
            if config.average:
                average = self.slots["average"][name]
                _subtract(average, forgetting, average - weight)
        set_local(self.updates, count)

    def _adam(
        self, name: str, gradient: tf.Tensor, rate: tf.Tensor, decay: float, count: tf.Tensor
    ) -> None:
        weight, beta1, beta2 = self.weights[name], self.config.momentum, 0.999
        if decay:
            _subtract(weight, rate * decay, weight)
        tf.raw_ops.ResourceApplyAdam(
            var=weight.handle,
            m=self.slots["momentum"][name].handle,
            v=self.slots["variance"][name].handle,
            beta1_power=beta1**count,
            beta2_power=beta2**count,
            lr=rate,
            beta1=beta1,
            beta2=beta2,
            epsilon=1e-8,
            grad=gradient,
        )

    def _sgd(
        self, name: str, gradient: tf.Tensor, rate: tf.Tensor, decay: float, count: tf.Tensor
    ) -> None:
        weight = self.weights[name]
        tf.raw_ops.ResourceApplyMomentum(
            var=weight.handle,
            accum=self.slots["momentum"][name].handle,
            lr=rate,
            grad=gradient + decay * weight if decay else gradient,
            momentum=self.config.momentum,
        )


def _copy(value: tf.Tensor) -> tf.Variable:
    return tf.Variable(tf.convert_to_tensor(value), trainable=False)


def _subtract(variable: tf.Variable, factor: tf.Tensor, amount: tf.Tensor) -> None:
    amount = tf.convert_to_tensor(amount)
    tf.raw_ops.ResourceApplyGradientDescent(var=variable.handle, alpha=factor, delta=amount)
