"""Turns one file into pixels, as they are stored, with the EXIF tag that would turn them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from tf_rgbd_sod.errors import UserError, require

MAX_MEGAPIXELS = 100
UPRIGHT = 1


class Stored(NamedTuple):
    pixels: np.ndarray
    orientation: int = UPRIGHT


def decode_photo(path: Path) -> Stored:
    """uint8 (H, W, 3), in RGB order."""
    with _blaming(path), _open(path) as image:
        require(image.mode not in ("F", "I"), "a photo needs 8 or 16 bits a channel")
        if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
            pixels = cv2.cvtColor((np.asarray(image) >> 8).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        else:
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        return Stored(pixels, _orientation(image))


def decode_picture(path: Path) -> Stored:
    """A mask or a predicted map: grey (H, W) at full precision, or uint8 RGBA (H, W, 4)."""
    with _blaming(path), _open(path) as image:
        grey = len(image.getbands()) == 1 and image.mode not in ("1", "P")
        plain = image if grey else image.convert("L" if image.mode == "1" else "RGBA")
        return Stored(np.asarray(plain), _orientation(image))


def decode_depth(path: Path) -> Stored:
    """(H, W) or (H, W, C), at full precision."""
    with _blaming(path):
        if path.suffix.lower() == ".npy":
            mapped = np.load(path, mmap_mode="r", allow_pickle=False)
            check_size(*np.atleast_2d(mapped).shape[:2])
            return Stored(np.array(mapped))
        if path.suffix.lower() == ".exr":
            return Stored(_decode_exr(path))
        orientation = UPRIGHT
        # Pillow reads only the header here, and does not know every kind of float TIFF.
        with contextlib.suppress(UnidentifiedImageError), _open(path) as image:
            # OpenCV turns a TIFF by itself, and nothing else.
            orientation = UPRIGHT if image.format == "TIFF" else _orientation(image)
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise UserError("it is truncated, or not a kind of image that can be read")
        check_size(*pixels.shape[:2])
        return Stored(pixels, orientation)


def check_size(height: int, width: int) -> None:
    require(
        height * width <= MAX_MEGAPIXELS * 1e6,
        f"{width}x{height} is above the limit of {MAX_MEGAPIXELS} megapixels; scale it down",
    )


def _decode_exr(path: Path) -> np.ndarray:
    import OpenEXR

    low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
    check_size(int(high[1] - low[1] + 1), int(high[0] - low[0] + 1))
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    names = ["Z"] if "Z" in channels else [name for name in channels if name != "A"]
    return np.dstack([channels[name].pixels for name in names])


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    with Image.open(path) as image:
        check_size(image.height, image.width)
        yield image


def _orientation(image: Image.Image) -> int:
    # The base method reads only what is loaded. PNG's own would decode the whole image.
    tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return tag if tag in range(1, 9) else UPRIGHT


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}.") from error
    except Image.DecompressionBombError as error:
        limit = f"it is above the limit of {MAX_MEGAPIXELS} megapixels; scale it down"
        raise UserError(f"{path}: {limit}.") from error
    except UnidentifiedImageError as error:
        raise UserError(f"{path}: it is empty, or not a kind of image that can be read.") from error
    except Exception as error:  # each codec fails on damaged files in its own ways
        reason = getattr(error, "strerror", None) or str(error).strip().splitlines()[-1:]
        text = reason if isinstance(reason, str) else "".join(reason)
        raise UserError(f"{path}: it cannot be read ({text}).") from error
