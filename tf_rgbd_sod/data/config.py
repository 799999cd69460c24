"""Settings for finding, preparing and augmenting samples."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from tf_rgbd_sod.errors import require
from tf_rgbd_sod.options import Options, option

T = TypeVar("T")
Near = Literal["low", "high"]


@dataclass(frozen=True)
class Preprocessing(Options):
    """How images become network input. Saved inside every model."""

    image_size: int = option(224, "Side of the network's square input, in pixels.", at_least=16)
    depth_range: Literal["robust", "min_max"] = option(
        "robust",
        "robust ignores stray pixels and keeps holes and flat scenes neutral; "
        "min_max is the papers' rule, with holes far.",
    )
    colour_norm: Literal["imagenet", "cmms_authors"] = option(
        "imagenet", "The means and deviations that the weights expect."
    )
    brighten: bool = option(False, "Raise the exposure of dark photos.")
    denoise: bool = option(False, "Smooth away the grain of nearly black photos.")


@dataclass(frozen=True)
class Layout(Options):
    """Names a data set's subfolders when their own names say nothing."""

    rgb_dir: str = option("", "Subfolder with the photos. Default: found by name.")
    depth_dir: str = option("", "Subfolder with the depth maps, or 'none'. Default: found by name.")
    mask_dir: str = option("", "Subfolder with the masks. Default: found by name.")


def _chance(default: float, what: str) -> float:
    return option(default, f"Share of samples {what}.", at_least=0, at_most=1)


@dataclass(frozen=True)
class Augmentation(Options):
    flip: bool = option(True, "Mirror half of the samples.")
    rotation: float = option(10.0, "Largest rotation, in degrees.", at_least=0, at_most=180)
    crop: float = option(0.25, "Largest share of each side cropped away.", at_least=0, at_most=0.9)
    colour_jitter: float = option(
        0.2, "Largest change of brightness, contrast and saturation.", at_least=0, at_most=1
    )
    invert_depth: float = _chance(0.5, "whose depth is inverted")
    drop_depth: float = _chance(0.3, "shown without depth")
    damage_depth: float = _chance(0.0, "whose depth gets holes, noise, a shift or a wrong scene")
    dark_scenes: float = _chance(0.0, "shown in the dark")
    pasted_scenes: float = _chance(0.0, "whose object is pasted into another scene, nearer")
    empty_scenes: float = _chance(0.0, "replaced by a wall; as many again show their object on one")
    blur: float = _chance(0.0, "whose photo is out of focus")
    views: int = option(
        0,
        "Augment each photo in only this many ways, for --feature_cache. 0: no limit.",
        at_least=0,
    )


def per_folder(values: tuple[T, ...], count: int, flag: str) -> list[T | None]:
    """Spreads a flag that takes no value, one value, or one value per folder."""
    require(
        len(values) in (0, 1, count),
        f"--{flag} has {len(values)} values for {count} folders. Give one, or one per folder.",
    )
    return [values[i % len(values)] if values else None for i in range(count)]
