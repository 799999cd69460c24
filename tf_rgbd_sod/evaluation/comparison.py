"""The comparison figure: photo, depth, mask and each method's map, for a few images."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_rgbd_sod.datasets.names import fold
from tf_rgbd_sod.datasets.samples import Sample
from tf_rgbd_sod.errors import require
from tf_rgbd_sod.evaluation import figures
from tf_rgbd_sod.evaluation.benchmarks import Benchmark
from tf_rgbd_sod.evaluation.method_scores import MethodScores
from tf_rgbd_sod.evaluation.thumbnails import Thumbnails, Tiles

ROWS = 6


class Shown(NamedTuple):
    """An image that a figure shows."""

    benchmark: Benchmark
    position: int

    @property
    def sample(self) -> Sample:
        return self.benchmark.samples[self.position]

    @property
    def label(self) -> str:
        return f"{self.benchmark.name}/{self.sample.name}"


def named(names: Sequence[str], benchmarks: Sequence[Benchmark]) -> list[Shown]:
    """The images with these names, with or without their data set and their extension."""
    by_name: dict[str, list[Shown]] = {}
    for each in _every_image(benchmarks) if names else ():
        for name in (each.sample.name, each.label):
            for spelling in (name, name + each.sample.photo.suffix):
                by_name.setdefault(fold(spelling), []).append(each)
    for name in names:
        found, example = by_name.get(fold(name), []), Shown(benchmarks[0], 0).sample.name
        require(found, f"--show: no image is named {name}. Their names are like {example}.")
        labels = " or ".join(each.label for each in found)
        require(len(found) == 1, f"--show: several images are named {name}. Write {labels}.")
    return [by_name[fold(name)][0] for name in names]


def most_different(results: Sequence[MethodScores], benchmarks: Sequence[Benchmark]) -> list[Shown]:
    """The images on which the methods' S differs most; for one method, its best and its worst."""
    images = _every_image(benchmarks)
    by_method: dict[str, list[float]] = {}
    for result in results:
        by_method.setdefault(result.method, []).extend(result.per_image["s_measure"])
    values = np.array(list(by_method.values()))
    if len(values) > 1:
        return [images[i] for i in np.argsort(-np.ptp(values, axis=0), kind="stable")[:ROWS]]
    order = np.argsort(values[0], kind="stable")[::-1].tolist()
    return [images[i] for i in dict.fromkeys(order[: ROWS // 2] + order[-ROWS // 2 :])]


def figure(
    shown: Sequence[Shown], results: Sequence[MethodScores], inputs: Thumbnails
) -> figures.Drawing:
    maps = [
        {r.method: r.maps[each.position] for r in results if r.dataset == each.benchmark.name}
        for each in shown
    ]
    return beside_inputs(shown, maps, inputs)


def beside_inputs(
    shown: Sequence[Shown], maps: Sequence[Mapping[str, np.ndarray | Path]], inputs: Thumbnails
) -> figures.Drawing:
    """A row for each image: its photo, depth and mask, then its uint8 maps under their captions."""
    tiles: list[Tiles] = [inputs.of(each.sample, each.benchmark.data.has_photos) for each in shown]
    kinds = [kind for kind in ("photo", "depth", "mask") if any(kind in each for each in tiles)]
    rows = [
        figures.GridRow(
            image.label,
            [
                *map(own.get, kinds),
                *(inputs.beside(image.sample, each) for each in others.values()),
            ],
        )
        for image, own, others in zip(shown, tiles, maps, strict=True)
    ]
    return figures.grid([*kinds, *maps[0]], rows)


def _every_image(benchmarks: Sequence[Benchmark]) -> list[Shown]:
    return [Shown(each, position) for each in benchmarks for position in range(len(each.samples))]
