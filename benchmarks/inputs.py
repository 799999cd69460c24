"""What the benchmarks run on: rendered scenes, saved as a camera would, and real frames."""

from pathlib import Path

import cv2
import numpy as np

from tf_rgbd_sod.datasets.config import Layout
from tf_rgbd_sod.datasets.folders import find_data_set
from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.processing import corruptions
from tf_rgbd_sod.synthesis import layout, renderer, scenes

VGA, TWELVE_MEGAPIXELS = (640, 480), (4000, 3000)
_FOLDERS = {"RGB": ".jpg", "depth": ".png", "GT": ".png"}


def write_pairs(
    root: Path,
    count: int,
    size: tuple[int, int] = VGA,
    depth_size: tuple[int, int] | None = None,
    moving: bool = False,
) -> Path:
    """Grainy JPEG photos, noisy 16-bit depth with holes, and masks, named from 0.

    Only a few files differ, and the rest are links to them. `moving` frames go to and fro.
    """
    distinct = min(count, 30 if moving else 2 if size[0] > VGA[0] else 8)
    rng = np.random.default_rng(0)
    film = layout.random_world(rng, "table", 3).set_in_motion(rng, 1.0)
    for index in range(distinct):
        world = film.at(index / 30) if moving else layout.random_world(rng, objects=1 + index % 3)
        frame = scenes.capture(renderer.render(world, min(size, VGA)), rng)
        assert frame.depth is not None and frame.mask is not None
        images = (
            corruptions.darkened(cv2.resize(frame.photo[..., ::-1], size), 1, 3, rng),
            _nearest(frame.depth.astype(np.uint16), depth_size or size),
            _nearest(frame.mask * np.uint8(255), size),
        )
        for (folder, suffix), image in zip(_FOLDERS.items(), images, strict=True):
            (root / folder).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(root / folder / f"{index}{suffix}"), image)
    order = [*range(distinct), *reversed(range(distinct))]
    for index in range(distinct, count):
        for folder, suffix in _FOLDERS.items():
            original = root / folder / f"{order[index % len(order)]}{suffix}"
            original.with_stem(str(index)).hardlink_to(original)
    return root


def folders(root: Path) -> dict[str, object]:
    """The flags of `predict` for a folder of pairs."""
    return {"rgb": root / "RGB", "depth": root / "depth"}


def pair(root: Path, index: int = 0) -> dict[str, Path]:
    """The flags of `predict` for one pair."""
    return {"rgb": root / f"RGB/{index}.jpg", "depth": root / f"depth/{index}.png"}


def real_frames(root: Path) -> list[list[Frame]]:
    """The frames of each data set in a folder."""
    sets = (find_data_set(each, Layout()) for each in sorted(root.iterdir()) if each.is_dir())
    return [[sample.read() for sample in each.samples] for each in sets]


def _nearest(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
