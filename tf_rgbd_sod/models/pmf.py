"""PMF: Ren et al., Progressive Multi-scale Fusion Network for RGB-D Salient Object Detection."""

from tf_rgbd_sod.layers.aspp import Aspp
from tf_rgbd_sod.layers.base import Tensor
from tf_rgbd_sod.layers.convolution import Conv, Fork
from tf_rgbd_sod.layers.inputs import Normalise
from tf_rgbd_sod.layers.mask_guided import MaskGuidedAggregation, MaskGuidedRefinement
from tf_rgbd_sod.layers.upsampling import Upsample
from tf_rgbd_sod.models import outputs
from tf_rgbd_sod.models.backbones import BACKBONES
from tf_rgbd_sod.models.config import ModelConfig


def build(rgb: Tensor, depth: Tensor, config: ModelConfig) -> dict[str, Tensor]:
    settings, backbone, init = config.preprocessing, BACKBONES[config.backbone], config.init
    rgb, depth = Normalise(settings, name="normalise")([rgb, depth])
    rgbs = backbone.pyramid(rgb, "rgb", config)
    depths = {} if config.ablation == "fpn" else backbone.pyramid(depth, "depth", config)

    logits, x = {}, rgbs[5]
    if config.ablation in ("none", "mgfa_aspp"):
        x = Aspp(x.shape[-1], init, name="aspp")(x)
    for level in range(5, 5 - config.scales, -1):
        name = f"level{level}"
        if level < 5:
            x = Conv(rgbs[level].shape[-1], 1, None, init=init, name=f"{name}_transition")(x)
            x = Upsample(name=f"{name}_up")(x)
        x = _fuse(rgbs[level], depths.get(level), x, name, config)
        logits[outputs.side(level)] = Conv(1, 1, None, init=init, name=f"{name}_side")(x)

    final = Conv(1, 3, None, init=init, name="final")(x)
    if config.scales < 5:
        final = Upsample(2 ** (5 - config.scales), name="final_up")(final)
    return logits | {outputs.FINAL: final}


def _fuse(rgb: Tensor, depth: Tensor, guide: Tensor, name: str, config: ModelConfig) -> Tensor:
    width, init = rgb.shape[-1], config.init
    if config.ablation in ("fpn", "add"):
        lateral = rgb if depth is None else rgb + depth
        return Conv(width, init=init, name=f"{name}_smooth")(lateral + guide)
    refines = config.ablation == "none"
    seeds = Fork([width] * (1 + refines), init=init, name=f"{name}_masks")(guide)
    if refines:
        rgb = MaskGuidedRefinement(width, init, name=f"{name}_mgrm")([rgb, seeds[0], guide])
    return MaskGuidedAggregation(width, init, name=f"{name}_mgfa")([depth, seeds[-1], guide, rgb])
