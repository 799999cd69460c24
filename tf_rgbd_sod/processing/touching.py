"""Tells objects that touch in the photo from the parts of one object.

Edges in the depth cut a region into surfaces. But a bowl, a car and a person have such edges too,
so neighbours are joined again unless their depth, colours and shapes show them to be two things.
"""

import collections
import statistics

import cv2
import numpy as np

from tf_rgbd_sod.processing.distances import distance_to_outline, fill_from_nearest
from tf_rgbd_sod.processing.parts import Part, odds_of_two
from tf_rgbd_sod.processing.quantiles import quantiles

_STEP = 0.04  # a change of this share of the distance, within three cells, is an edge
_SLOPE = 0.005  # the share by which a steep surface recedes from one cell to the next
_RIM = 2  # cells along the outline, whose depth may be the background's
_LEAST_CELLS = 15
_SMALLEST_CORE = 0.015  # of the region
_SQUARE = np.ones((3, 3), np.uint8)


def divide(
    inside: np.ndarray, photo: np.ndarray, depth: np.ndarray, resolution: float, smallest: float
) -> np.ndarray | None:
    """Numbers the objects in a region, or gives None if it is one.

    Args:
        inside: bool (h, w), on a grid of about 320 cells across the photo.
        photo: uint8 (h, w, 3).
        depth: float32 (h, w) in any unit, with 0 in the holes.
        resolution: the usual gap between its neighbouring values.
        smallest: the least area of an object, in cells.
    """
    inset, valid = distance_to_outline(inside), depth > 0
    known = valid & (inset > _RIM)
    if not known.any():
        return None
    # Filled from well within the region, a hole neither parts a surface nor joins two.
    level = cv2.medianBlur(np.log(np.where(valid, depth, fill_from_nearest(depth, known))), 3)
    edges = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, _SQUARE)
    least = max(_LEAST_CELLS, smallest / 2, _SMALLEST_CORE * np.count_nonzero(inside))
    best, most, candidates = None, 1, inside
    for step in _STEP, _STEP / 2, _STEP / 4:  # the smaller ones crumble a rough or steep surface
        cores = _cores(candidates & (edges < step), least)
        if not cores.any():
            continue
        candidates = candidates & ~_background(cores, inset, level, valid)
        cores *= candidates & known
        if not cores.any() or cores.max() == cores[cores > 0].min():
            continue
        owner = fill_from_nearest(cores, cores > 0) * inside
        contacts = _contacts(owner, cores, level, resolution)
        owner = _joined(owner, cores > 0, contacts, level, photo)
        if (count := len(np.unique(owner[inside]))) > most:
            best, most = fill_from_nearest(owner, inside), count
    return best


def _cores(smooth: np.ndarray, least: float) -> np.ndarray:
    """Numbers the edgeless surfaces that are large enough to be objects, if there are several."""
    # The opening removes the rim of background that a mask takes in, and narrow bridges.
    opened = cv2.morphologyEx(smooth.view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    numbers = np.arange(count, dtype=np.int32) * (stats[:, cv2.CC_STAT_AREA] >= least)
    return numbers.take(labels) if np.count_nonzero(numbers) > 1 else np.zeros_like(labels)


def _background(
    cores: np.ndarray, inset: np.ndarray, level: np.ndarray, valid: np.ndarray
) -> np.ndarray:
    """The cores that lie level with the region's surroundings, such as a view through a handle."""
    inside = inset > 0
    around = level[valid & (cv2.dilate(inside.view(np.uint8), _SQUARE, iterations=4) > inside)]
    bulk = np.bincount(cores[valid], inset[valid], minlength=cores.max() + 1)
    is_background = np.zeros(len(bulk), bool)
    for number in np.flatnonzero(bulk[1:]) + 1:
        level_with = np.abs(around - quantiles(level[cores == number], 0.5)) < _STEP / 2
        is_main = bulk[number] == bulk[1:].max()
        is_background[number] = not is_main and level_with.sum() > 0.4 * around.size
    return is_background.take(cores)


def _contacts(
    owner: np.ndarray, cores: np.ndarray, level: np.ndarray, resolution: float
) -> np.ndarray:
    """A row for each pair of cells in which two parts meet: their numbers, and the step."""
    height = fill_from_nearest(level, cores > 0)
    reach = cv2.distanceTransform((cores == 0).view(np.uint8), cv2.DIST_L2, 3)
    rows = []
    for one, other in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        meet = (owner[one] != owner[other]) & (np.minimum(owner[one], owner[other]) > 0)
        a, b = height[one][meet], height[other][meet]
        # What a slope across the cells between, or the sensor's own steps, cannot explain.
        step = (
            np.abs(a - b) - 2 * _SLOPE * reach[one][meet] - 2 * resolution / np.exp(np.fmin(a, b))
        )
        rows.append(np.c_[owner[one][meet], owner[other][meet], step])
    return np.concatenate(rows)


def _joined(
    owner: np.ndarray,
    is_core: np.ndarray,
    contacts: np.ndarray,
    level: np.ndarray,
    photo: np.ndarray,
) -> np.ndarray:
    """Joins the neighbours that are most surely one thing, for as long as any are."""
    steps = collections.defaultdict(list)
    for first, second, step in contacts.tolist():
        steps[frozenset((int(first), int(second)))].append(step)
    parts = {n: Part.of(owner == n, is_core, level, photo) for n in frozenset().union(*steps)}
    whole = int(np.count_nonzero(owner))
    odds: dict[frozenset[int], float] = {}
    while steps:
        for pair in [each for each in steps if each not in odds]:
            odds[pair] = odds_of_two(
                [parts[n] for n in pair], statistics.median(steps[pair]), whole
            )
        pair = min(odds, key=odds.__getitem__)
        if odds[pair] > 0:
            break
        kept, gone = pair
        del steps[pair]
        for other in [each for each in steps if gone in each]:
            steps[other - {gone} | {kept}] += steps.pop(other)
        odds = {other: value for other, value in odds.items() if other.isdisjoint(pair)}
        owner[owner == gone] = kept
        parts[kept] = Part.of(owner == kept, is_core, level, photo)
    return owner
