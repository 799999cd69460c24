"""Small pictures of the samples that the report and the figures show."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from tf_rgbd_sod import progress
from tf_rgbd_sod.datasets import pictures
from tf_rgbd_sod.datasets.samples import Sample
from tf_rgbd_sod.errors import UserError
from tf_rgbd_sod.evaluation.method_scores import MethodScores
from tf_rgbd_sod.io.reading import Frame, read_map

WIDTH = 320
EXTREMES = 4  # how many of a method's worst and best images are shown

Tiles = dict[str, np.ndarray]  # caption -> uint8 (h, w, 3), all of one size


class Thumbnails:
    """Keeps what will be shown while a model runs, so that no file need be decoded again."""

    def __init__(self, named: Collection[Sample] = ()) -> None:
        self._named = set(named)
        self._kept: dict[Sample, Tiles] = {}
        self._maps: dict[Sample, dict[Path, np.ndarray]] = {}
        self._leaders: dict[tuple[str, str], list[tuple[float, int, Sample]]] = {}

    def offer(self, sample: Sample, frame: Frame, grey: np.ndarray, result: MethodScores) -> None:
        """Keeps the sample just added to `result` while it is among the worst or the best."""
        key, values = (result.method, result.dataset), result.per_image["s_measure"]
        ranked = sorted([*self._leaders.get(key, []), (values[-1], len(values), sample)])
        self._leaders[key] = ranked[:EXTREMES] + ranked[EXTREMES:][-EXTREMES:]
        wanted = self._named | {each for all_ in self._leaders.values() for *_, each in all_}
        self._kept = {each: tiles for each, tiles in self._kept.items() if each in wanted}
        self._maps = {each: maps for each, maps in self._maps.items() if each in wanted}
        if sample in wanted:
            self._kept[sample] = self._kept.get(sample) or _tiles(frame)
            path = result.maps[len(values) - 1]
            self._maps.setdefault(sample, {})[path] = self.beside(sample, grey)

    def of(self, sample: Sample, has_photo: bool) -> Tiles:
        """Its mask, after its photo and depth where it has them."""
        if sample not in self._kept:
            self._kept[sample] = _read_tiles(sample, has_photo)
        return dict(self._kept[sample])

    def beside(self, sample: Sample, image: np.ndarray | Path) -> np.ndarray:
        """A uint8 map, or a map's file, as one more tile for a sample that `of` has given."""
        if isinstance(image, Path):
            kept = self._maps.get(sample, {})
            return kept[image] if image in kept else self.beside(sample, read_map(image))
        return pictures.thumbnail(image, self._kept[sample]["mask"].shape[1::-1])


def extremes(result: MethodScores) -> tuple[list[int], list[int]]:
    """The positions of the worst and of the best images by S, each from the extreme inwards."""
    order = np.argsort(result.per_image["s_measure"], kind="stable").tolist()
    return order[:EXTREMES], order[::-1][:EXTREMES]


def _read_tiles(sample: Sample, has_photo: bool) -> Tiles:
    if has_photo:
        try:
            return _tiles(sample.read())
        except UserError as error:  # saved maps can be scored without their inputs
            progress.log.warning(f"The figures show only the mask of {sample.name}. {error}")
    mask = sample.read_mask()
    return {"mask": pictures.thumbnail(mask, _size(mask))}


def _tiles(frame: Frame) -> Tiles:
    assert frame.mask is not None
    size = _size(frame.mask)
    tiles = {"photo": pictures.thumbnail(frame.photo, size)}
    if frame.depth is not None:
        tiles["depth"] = pictures.depth_thumbnail(frame.depth, size)
    return tiles | {"mask": pictures.thumbnail(frame.mask, size)}


def _size(mask: np.ndarray) -> tuple[int, int]:
    return WIDTH, int(np.clip(WIDTH * mask.shape[0] / mask.shape[1], WIDTH / 4, 2 * WIDTH))
