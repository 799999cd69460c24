"""The Keras model that every network is built as."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import keras

from tf_rgbd_sod.errors import require
from tf_rgbd_sod.layers.base import serialisable
from tf_rgbd_sod.layers.convolution import Conv, convolutions
from tf_rgbd_sod.layers.transformer import Adapter
from tf_rgbd_sod.models import cmms, compact, model_file, outputs, pmf
from tf_rgbd_sod.models.backbones.dinov2 import TRUNK
from tf_rgbd_sod.models.config import ModelConfig, Provenance

_BUILDERS = {"cmms": cmms.build, "pmf": pmf.build, "compact": compact.build}
_BACKBONE_LAYER = re.compile(r"(rgb|depth)_backbone(\d)_")
_LEVEL = re.compile(r"(?:level|backbone)(\d)_")


@serialisable
class SaliencyModel(keras.Model):
    """A functional model from {"rgb", "depth"} to named logits.

    "rgb" is (B, H, W, 3) in 0..255 and "depth" is (B, H, W, 1) in 0..1. The outputs are named in
    `models.outputs`.
    """

    def __init__(
        self, config: ModelConfig, provenance: Provenance | None = None, policy: str = "float32"
    ) -> None:
        inputs = {
            "rgb": keras.Input((None, None, 3), name="rgb"),
            "depth": keras.Input((None, None, 1), name="depth"),
        }
        with _dtype_policy(policy):
            logits = _BUILDERS[config.network](inputs["rgb"], inputs["depth"], config)
        super().__init__(inputs=inputs, outputs=logits, name=config.network)
        self.config, self.provenance = config, provenance or Provenance()

    @property
    def streams(self) -> list[str]:
        """The inputs that run through a backbone."""
        found = (_BACKBONE_LAYER.match(layer.name) for layer in self.layers)
        return sorted({match[1] for match in found if match})

    @property
    def convolutions(self) -> list[Conv]:
        return convolutions(self)

    @property
    def uses_batch_statistics(self) -> bool:
        return any(conv.uses_batch_statistics and conv.trainable for conv in self.convolutions)

    @property
    def frozen_trunk(self) -> keras.Layer | None:
        """A published part that only its adapters change. Packaged weights hold only those."""
        return next((layer for layer in self.layers if layer.name == TRUNK), None)

    @property
    def adapters(self) -> list[Adapter]:
        return [layer for layer in self._flatten_layers() if isinstance(layer, Adapter)]

    def backbone_layers(self, up_to_level: int = 9) -> list[keras.Layer]:
        return [
            layer
            for layer in self.layers
            if (match := _BACKBONE_LAYER.match(layer.name)) and int(match[2]) <= up_to_level
        ]

    def use_winograd(self, training: bool) -> None:
        """Speeds the wide convolutions up for a CPU in float32. See `layers.winograd`."""
        for layer in self.layers:
            if level := _LEVEL.search(layer.name):
                side = self.config.preprocessing.image_size >> (int(level[1]) - 1)
                for conv in convolutions(layer):
                    conv.use_winograd(side, training)

    def named_weights(self) -> dict[str, keras.Variable]:
        """Every weight by a stable name, such as `level1_modulation/gamma2/kernel`."""
        return {name: weight for layer in self.layers for name, weight in _walk(layer, "")}

    def up_to(self, output_level: int) -> keras.Model:
        """The model of one saliency logit, without the layers that it does not need."""
        name = outputs.FINAL if output_level == 1 else outputs.side(output_level)
        levels = sorted({"1", *(side[-1] for side in outputs.saliency_names(self.output)[1:])})
        require(
            name in self.output,
            f"--output_level={output_level}: this model has levels {', '.join(levels)}.",
        )
        return keras.Model(self.input, self.output[name], name=self.name)

    def get_config(self) -> dict[str, Any]:
        return model_file.to_json(self.config, self.provenance)

    @classmethod
    def from_config(cls, saved: dict[str, Any], custom_objects: Any = None) -> "SaliencyModel":
        return cls(*model_file.from_json(saved))


def _walk(layer: keras.Layer, prefix: str) -> Iterator[tuple[str, keras.Variable]]:
    # Keras's own `path` depends on whether a layer was built by a call or by hand.
    prefix = f"{prefix}{layer.name}/"
    children = layer._flatten_layers(include_self=False, recursive=False)
    inherited = {id(weight) for child in children for weight in child.weights}
    yield from ((prefix + w.name, w) for w in layer.weights if id(w) not in inherited)
    for child in children:
        yield from _walk(child, prefix)


@contextlib.contextmanager
def _dtype_policy(policy: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
