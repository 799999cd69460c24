"""The one reader: a photo with its depth and mask, upright and checked against each other."""

import hashlib
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tf_rgbd_sod.data import decoding, masks
from tf_rgbd_sod.data.decoding import UPRIGHT, Stored
from tf_rgbd_sod.errors import UserError, require

Source = str | os.PathLike[str] | np.ndarray

# A depth picture is colour-mapped when its channels differ by more than this share of its peak,
# in more than this share of its pixels. Compression noise stays well below both.
COLOUR_SPREAD, COLOUR_AREA = 0.1, 0.02
# Two aspect ratios count as opposite only when both are at least this far from square.
CLEARLY_OBLONG = math.log(1.1)

_QUARTER_TURNS = (5, 6, 7, 8)


class Frame(NamedTuple):
    photo: np.ndarray  # uint8 (H, W, 3), RGB
    depth: np.ndarray | None = None  # float32 (h, w), raw values
    mask: np.ndarray | None = None  # bool, at its own size


def read_frame(photo: Source, depth: Source | None = None, mask: Source | None = None) -> Frame:
    stored = _load(photo, "the photo array", decoding.decode_photo, _as_photo)

    def companion(source: Source, name: str, *readers: Callable) -> np.ndarray:
        return _align(_load(source, name, *readers), stored, _name(source, name))

    return Frame(
        _turn(*stored),
        None
        if depth is None
        else companion(depth, "the depth array", decoding.decode_depth, _as_depth),
        None
        if mask is None
        else companion(mask, "the mask array", decoding.decode_picture, masks.binarise),
    )


def read_mask(path: Path) -> np.ndarray:
    return _turn(*_load(path, "", decoding.decode_picture, masks.binarise))


def read_map(path: Path) -> np.ndarray:
    """A predicted map as uint8 (H, W). The rules for masks never touch it."""
    return _turn(*_load(path, "", decoding.decode_picture, _as_map))


def photo_digest(photo: np.ndarray) -> str:
    """Identifies a photo by its pixels, whatever its name or lossless format."""
    return hashlib.sha256(np.ascontiguousarray(photo).data).hexdigest()[:16]


def is_turned(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether one image is clearly landscape and the other clearly portrait."""
    first, second = math.log(shape[1] / shape[0]), math.log(other[1] / other[0])
    return first * second < 0 and min(abs(first), abs(second)) > CLEARLY_OBLONG


def _load(
    source: Source,
    array_name: str,
    decode: Callable[[Path], Stored],
    interpret: Callable[[np.ndarray], np.ndarray],
) -> Stored:
    stored = Stored(source) if isinstance(source, np.ndarray) else decode(Path(source))
    try:
        shape = stored.pixels.shape
        require(len(shape) in (2, 3) and all(shape), f"shape {shape} is not that of an image")
        decoding.check_size(*shape[:2])
        return stored._replace(pixels=interpret(stored.pixels))
    except UserError as error:
        raise UserError(f"{_name(source, array_name)}: {error}.") from error


def _name(source: Source, array_name: str) -> str:
    return array_name if isinstance(source, np.ndarray) else str(source)


def _as_photo(pixels: np.ndarray) -> np.ndarray:
    pixels = np.atleast_3d(pixels)
    require(pixels.shape[2] in (1, 3, 4), f"shape {pixels.shape} is not (H, W, 3)")
    require(
        pixels.dtype in (np.uint8, np.uint16),
        f"the scale of {pixels.dtype} values is unknown; pass uint8 in 0..255, in RGB order",
    )
    pixels = pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]


def _as_depth(pixels: np.ndarray) -> np.ndarray:
    pixels = np.atleast_3d(pixels)
    require(pixels.dtype.kind in "uif", f"{pixels.dtype} values are not depth")
    require(pixels.shape[2] <= 4, f"shape {pixels.shape} is not (H, W) or (H, W, 1)")
    if pixels.shape[2] < 3:
        return pixels[..., 0].astype(np.float32)
    sample = np.nan_to_num(pixels[::4, ::4, :3].astype(np.float32), posinf=0, neginf=0)
    red, green, blue = np.moveaxis(sample, 2, 0)
    spread = np.maximum(np.abs(red - green), np.abs(blue - green))
    require(
        np.mean(spread > COLOUR_SPREAD * max(sample.max(), 0)) <= COLOUR_AREA,
        "this is a colour picture, not depth; save the raw depth, not a colour-mapped preview",
    )
    return pixels[..., 1].astype(np.float32)


def _as_map(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY)
    if pixels.dtype.kind == "f":
        require(pixels.min() >= 0 and pixels.max() <= 1, "a float map must lie within 0..1")
        return cv2.convertScaleAbs(pixels, alpha=255)
    return pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)


def _turn(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Shows the pixels as a viewer does under that EXIF orientation."""
    if orientation in _QUARTER_TURNS:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::rows, ::columns])


def _align(other: Stored, photo: Stored, name: str) -> np.ndarray:
    """Turns a depth map or mask to match the upright photo."""
    orientation = other.orientation
    if orientation != photo.orientation:
        # An untagged file may follow the photo's stored pixels or its upright view. Only a
        # quarter turn of an oblong image shows which.
        shape = photo.pixels.shape
        require(
            orientation == UPRIGHT
            and photo.orientation in _QUARTER_TURNS
            and is_turned(shape, shape[1::-1])
            and is_turned(other.pixels.shape, other.pixels.shape[1::-1]),
            f"{name}: its EXIF orientation ({orientation}) is not its photo's "
            f"({photo.orientation}), so their alignment is in doubt. Save both upright, untagged.",
        )
        if not is_turned(other.pixels.shape, shape):
            orientation = photo.orientation
    else:
        require(
            not is_turned(other.pixels.shape, photo.pixels.shape),
            f"{name}: it is turned by 90 degrees against its photo. Rotate one to match the other.",
        )
    return _turn(other.pixels, orientation)
