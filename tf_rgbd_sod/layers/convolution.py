"""The convolution unit that every network is made of."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any, Literal

import keras
from keras import ops

from tf_rgbd_sod.layers.base import Tensor, serialisable
from tf_rgbd_sod.layers.winograd import Winograd

Norm = Literal["batch", "frozen"] | None

_INITIALISERS = {
    "fan_in": lambda: keras.initializers.VarianceScaling(1 / 3, distribution="uniform"),
    "normal": lambda: keras.initializers.TruncatedNormal(stddev=0.02),
    "he": keras.initializers.HeUniform,
    "zeros": keras.initializers.Zeros,
}
_blank = contextvars.ContextVar("blank", default=False)


@contextlib.contextmanager
def blank_kernels() -> Iterator[None]:
    """Skips drawing random kernels, for a model whose weights are about to be replaced."""
    token = _blank.set(True)
    try:
        yield
    finally:
        _blank.reset(token)


@serialisable
class Conv(keras.Layer):
    """Convolution, optional batch norm, activation. Padding is symmetric, as in PyTorch.

    Whenever the norm uses its stored statistics it is folded into the kernel, which saves two
    passes over the feature map. A "frozen" norm always does, in training too.
    """

    def __init__(
        self,
        filters: int,
        size: int = 3,
        activation: str | None = "relu",
        *,
        stride: int = 1,
        dilation: int = 1,
        depthwise: bool = False,
        use_bias: bool = True,
        norm: Norm = None,
        init: str = "fan_in",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.size, self.stride, self.dilation = filters, size, stride, dilation
        self.depthwise, self.use_bias, self.init = depthwise, use_bias, init
        self.activation, self.uses_batch_statistics = activation, norm == "batch"
        self.norm: Any = norm and keras.layers.BatchNormalization(
            momentum=0.9, epsilon=1e-5, name="norm", dtype=self.dtype_policy
        )
        self.is_folded = False
        self.winograd: Winograd | None = None

    def build(self, shape: tuple) -> None:
        channels = (self.filters, 1) if self.depthwise else (shape[-1], self.filters)
        initialiser = _INITIALISERS["zeros" if _blank.get() else self.init]()
        self.kernel = self.add_weight((self.size, self.size, *channels), initialiser, name="kernel")
        self.bias = (
            self.add_weight((self.filters,), "zeros", name="bias") if self.use_bias else None
        )
        if self.norm:
            self.norm.build((*shape[:-1], self.filters))
        if self.activation == "prelu":
            self.slope = self.add_weight((), keras.initializers.Constant(0.25), name="slope")

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if self.is_folded:
            x = self._convolve(x, self.kernel, self.norm.beta)
        elif self.norm and not (training and self.uses_batch_statistics and self.trainable):
            x = self._convolve(x, *self._folded(lambda weight: ops.cast(weight, "float32")))
        else:
            x = self._convolve(x, self.kernel, self.bias)
            x = self.norm(x, training=True) if self.norm else x
        if self.activation == "prelu":
            return ops.relu(x) - self.slope * ops.relu(-x)
        return keras.activations.get(self.activation)(x)

    def fold(self) -> None:
        """Folds the norm in for good. The layer is then fit for inference only."""
        if self.norm and not self.is_folded:
            kernel, shift = self._folded(ops.convert_to_numpy)  # eager ops are slow to start
            self.kernel.assign(kernel)
            self.norm.beta.assign(shift)
            self.is_folded = True

    def use_winograd(self, side: int, training: bool) -> None:
        """Switches to it, if that saves a CPU time at this side. Sides must then be static."""
        if self.stride == self.dilation == 1 and min(self.kernel.shape[1:]) > 1:
            self.winograd = Winograd.fastest(self.kernel.shape, side, training)

    def compute_output_shape(self, shape: tuple) -> tuple:
        sides = (side and -(-side // self.stride) for side in shape[1:3])
        return (shape[0], *sides, self.filters)

    def _folded(self, read: Callable[[keras.Variable], Tensor]) -> tuple[Tensor, Tensor]:
        gamma, beta, mean, variance = map(read, self.norm.weights)
        scale = gamma * (variance + self.norm.epsilon) ** -0.5
        bias = 0.0 if self.bias is None else read(self.bias)
        kernel = read(self.kernel) * (scale[:, None] if self.depthwise else scale)
        return kernel, beta + (bias - mean) * scale

    def _convolve(self, x: Tensor, kernel: Tensor, bias: Tensor | None) -> Tensor:
        if self.winograd:
            x = self.winograd(x, kernel)
        elif self.filters == 1 and self.stride == self.dilation == 1:
            x = _single_channel(x, ops.cast(kernel, x.dtype))
        else:
            padding = "same"
            if self.stride > 1:  # "same" would pad only the far side
                x, padding = _pad(x, self.size // 2), "valid"
            convolve = ops.depthwise_conv if self.depthwise else ops.conv
            x = convolve(x, ops.cast(kernel, x.dtype), self.stride, padding, None, self.dilation)
        return x if bias is None else ops.add(x, ops.cast(bias, x.dtype))


@serialisable
class Fork(keras.Layer):
    """Several convolutions of one input, run as one wide convolution."""

    def __init__(
        self,
        widths: list[int],
        size: int = 3,
        activation: str | None = "relu",
        init: str = "fan_in",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cuts = [sum(widths[:index]) for index in range(1, len(widths))]
        self.conv = Conv(
            sum(widths), size, activation, init=init, name="conv", dtype=self.dtype_policy
        )

    def build(self, shape: tuple) -> None:
        self.conv.build(shape)

    def call(self, x: Tensor) -> list[Tensor]:
        x = self.conv(x)
        return list(ops.split(x, self.cuts, axis=-1)) if self.cuts else [x]


class Block(keras.Layer):
    """A layer whose convolutions share its initialiser and precision."""

    def __init__(self, width: int, init: str = "fan_in", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.init = width, init

    def conv(self, name: str, channels: int, *args: Any, **kwargs: Any) -> Conv:
        """A `Conv(*args)`, built for an input with this many channels."""
        layer = Conv(*args, **{"init": self.init, **kwargs}, name=name, dtype=self.dtype_policy)
        layer.build((None, None, None, channels))
        return layer


def convolutions(parent: keras.Layer) -> list[Conv]:
    """Those in a layer or model, at any depth."""
    return [layer for layer in parent._flatten_layers() if isinstance(layer, Conv)]


def chain(layers: list[keras.Layer], x: Tensor) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x


def _pad(x: Tensor, margin: int) -> Tensor:
    return ops.pad(x, [[0, 0], [margin, margin], [margin, margin], [0, 0]])


def _single_channel(x: Tensor, kernel: Tensor) -> Tensor:
    """A matrix product and shifts: convolution libraries have no fast kernel for one output."""
    size, _, channels, _ = kernel.shape
    batch, height, width, _ = ops.shape(x)
    taps = ops.matmul(
        ops.reshape(x, (-1, channels)), ops.transpose(ops.reshape(kernel, (-1, channels)))
    )
    taps = _pad(ops.reshape(taps, (batch, height, width, size * size)), size // 2)
    total: Tensor = 0.0
    for tap in range(size * size):
        row, column = divmod(tap, size)
        total += ops.cast(taps[:, row : row + height, column : column + width, tap], "float32")
    return ops.cast(total[..., None], x.dtype)
