"""Our own network: a pretrained RGB backbone, a small depth stream and a light decoder.

From cmMS it takes modulation and position-edge attention, and from PMF the mask-guided gate.
"""

from typing import Any

from keras import ops

from tf_rgbd_sod.layers.base import Tensor
from tf_rgbd_sod.layers.convolution import Conv
from tf_rgbd_sod.layers.edge_attention import PositionEdgeAttention
from tf_rgbd_sod.layers.inputs import Normalise, PolarityFree
from tf_rgbd_sod.layers.mask_guided import MaskGate
from tf_rgbd_sod.layers.modulation import CrossModalModulation
from tf_rgbd_sod.layers.transformer import TransformerBlock
from tf_rgbd_sod.layers.upsampling import Upsample
from tf_rgbd_sod.models import outputs
from tf_rgbd_sod.models.backbones import BACKBONES
from tf_rgbd_sod.models.backbones.base import Pyramid
from tf_rgbd_sod.models.config import ModelConfig

_WIDTHS = {6: 128, 5: 96, 4: 48, 3: 24}
_DEPTH_WIDTHS = {4: 32, 5: 64, 6: 96}


def build(rgb: Tensor, depth: Tensor, config: ModelConfig) -> dict[str, Tensor]:
    rgb, depth = Normalise(config.preprocessing, name="normalise")([rgb, depth])
    rgbs = BACKBONES[config.backbone].pyramid(rgb, "rgb", config)
    depths = _depth_stream(depth)

    logits: dict[str, Tensor] = {}
    x = None
    for level, width in _WIDTHS.items():
        name = f"level{level}"
        colour = _unit(rgbs[level], f"{name}_reduce", width, 1)
        modulation = CrossModalModulation(width, (1,), name=f"{name}_modulation")
        fused = colour + modulation([colour, depths[level]])
        if x is None:
            # What stands out depends on everything else in the scene.
            x = _unit(fused, f"{name}_fuse", width)
            for index in (1, 2):
                x = TransformerBlock(4, 2, name=f"{name}_context{index}")(x)
        else:
            guide = Upsample(name=f"{name}_up")(_unit(x, f"{name}_guide", width, 1, None))
            gated = MaskGate(width, name=f"{name}_gate")([fused, guide])
            x = _unit(gated + guide, f"{name}_fuse", width)
        if level == 3:
            edge = logits[outputs.edge(level)] = Conv(1, 1, None, name=f"{name}_edge")(x)
            x = PositionEdgeAttention(name=f"{name}_edge_attention")([x, edge])
        if level < 6:
            x = _unit(x, f"{name}_refine", width)
        if level > 3:
            logits[outputs.side(level)] = Conv(1, 1, None, name=f"{name}_side")(x)

    # Four logits a cell double the resolution for next to nothing.
    final = ops.depth_to_space(Conv(4, 3, None, name="final")(x), 2)
    return logits | {outputs.FINAL: Upsample(name="final_up")(final)}


def _depth_stream(depth: Tensor) -> Pyramid:
    x = _unit(PolarityFree(name="polarity_free")(depth), "depth_level3", 16, 5, stride=4)
    levels = {3: x}
    for level, width in _DEPTH_WIDTHS.items():
        x = _unit(x, f"depth_level{level}_down", width, stride=2)
        levels[level] = x = _unit(x, f"depth_level{level}", width)
    return levels


def _unit(x: Tensor, name: str, *args: Any, **kwargs: Any) -> Tensor:
    return Conv(*args, **kwargs, use_bias=False, norm="batch", name=name)(x)
