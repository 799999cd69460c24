"""Runs a model over a data set as `predict` does, and scores each map as it is saved.

One pass checks the samples, predicts and scores, so each file is decoded once.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_rgbd_sod import parallel, progress
from tf_rgbd_sod.datasets import survey
from tf_rgbd_sod.datasets.config import Near
from tf_rgbd_sod.datasets.polarity import Polarity
from tf_rgbd_sod.errors import UserError, refuse, require
from tf_rgbd_sod.evaluation import conditions
from tf_rgbd_sod.evaluation.benchmarks import Benchmark
from tf_rgbd_sod.evaluation.config import Condition, EvaluationConfig
from tf_rgbd_sod.evaluation.method_scores import MethodScores
from tf_rgbd_sod.evaluation.metrics import Scores, score
from tf_rgbd_sod.evaluation.thumbnails import Thumbnails
from tf_rgbd_sod.inference.predictor import Predictor
from tf_rgbd_sod.io.files import Writer
from tf_rgbd_sod.io.png import encode_png, to_grey
from tf_rgbd_sod.io.reading import Frame

CLEAN = "as is"
_PREVIEW_SAMPLES, _PREVIEW_PIXELS = 32, 50e6  # the most that is held while polarity is measured


class ModelScores(NamedTuple):
    by_condition: dict[str, MethodScores]  # CLEAN comes first
    polarity: Polarity  # as measured
    near: Near | None  # as the model was told


class _Decoded(NamedTuple):
    position: int
    frame: Frame
    facts: survey.Facts


@dataclass(frozen=True)
class _Input:
    decoded: _Decoded
    condition: Condition | None

    def __str__(self) -> str:
        return str(self.decoded.facts.sample.photo)


@dataclass
class ModelRun:
    """One model on one data set. `maps` has the path to write for each sample."""

    predictor: Predictor
    method: str
    benchmark: Benchmark
    maps: list[Path]
    config: EvaluationConfig

    def __post_init__(self) -> None:
        self._writer = Writer(self.config.overwrite)
        self._conditions = [*dict.fromkeys(self.config.conditions * self.config.robustness)]
        self._previewed: dict[int, _Decoded] = {}
        self._facts: list[survey.Facts] = []
        self._problems: list[str] = []
        self._trained_photos: list[str] = []

    def score(self, near: Near | None, thumbnails: Thumbnails) -> ModelScores:
        """Writes and scores the maps. Without `near`, a model that needs it has it measured."""
        name, samples = self.benchmark.name, self.benchmark.samples
        is_measured = not (near or self.predictor.provenance.any_polarity) and samples[0].depth
        near = self._preview_polarity() if is_measured else near
        results = {each: MethodScores(self.method, name) for each in (CLEAN, *self._conditions)}
        results[CLEAN].maps = self.maps
        stream = self.predictor.stream(self._inputs(), self._read, self._use, near, self._problems)
        total = len(samples) * len(results)
        for done, grey, scores in progress.track(stream, total, f"{self.method} on {name}"):
            _, frame, facts = done.decoded
            results[done.condition or CLEAN].add(facts.sample.name, scores)
            if not done.condition:
                thumbnails.offer(facts.sample, frame, grey, results[CLEAN])

        found = survey.Survey(self.benchmark.data, self._facts, self._problems)
        self._refuse_problems(found, written=set(results[CLEAN].images))
        progress.log.info(f"{name}: {len(samples)} samples, {found.polarity}")
        require(
            not is_measured or found.polarity.require_clear(name) == near,
            f"{name}: its images disagree on which way depth runs. Give --depth_near.",
        )
        return ModelScores(results, found.polarity, near)

    def _preview_polarity(self) -> Near:
        """Measures it on evenly spread samples, whose frames are kept for the main pass."""
        count, pixels = len(self.benchmark.samples), 0
        spread = sorted(set(np.linspace(0, count - 1, _PREVIEW_SAMPLES).astype(int).tolist()))
        for decoded in parallel.successes(self._decode, spread, problems=[]):
            self._previewed[decoded.position] = decoded
            if (pixels := pixels + math.prod(decoded.frame.shape)) > _PREVIEW_PIXELS:
                break
        facts = [each.facts for each in self._previewed.values()]
        with contextlib.suppress(UserError):
            return survey.Survey(self.benchmark.data, facts, []).polarity.require_clear("")
        whole = survey.survey(self.benchmark.data)  # in doubt, every sample gets its vote first
        refuse(whole.problems, f"{self.benchmark.name} cannot be scored")
        return whole.polarity.require_clear(self.benchmark.name)

    def _decode(self, position: int) -> _Decoded:
        if position in self._previewed:
            return self._previewed.pop(position)
        sample = self.benchmark.samples[position]
        frame = sample.read()
        return _Decoded(position, frame, survey.facts_of(sample, frame))

    def _inputs(self) -> Iterator[_Input]:
        """After the first problem, the rest of the files are only checked."""
        allowed, positions = self.config.allow_trained_photos, range(len(self.benchmark.samples))
        trained_on = set(() if allowed else self.predictor.provenance.trained_on)
        for decoded in parallel.successes(self._decode, positions, self._problems):
            self._facts.append(decoded.facts)
            if decoded.facts.photo_digest in trained_on:
                self._trained_photos.append(str(decoded.facts.sample.photo))
            if not (self._problems or self._trained_photos):
                yield from (_Input(decoded, each) for each in (None, *self._conditions))

    def _read(self, given: _Input) -> Frame:
        position, frame, _ = given.decoded
        if not given.condition:
            return frame
        return conditions.under(given.condition, frame, self.benchmark.samples, position)

    def _use(self, given: _Input, saliency: np.ndarray) -> tuple[_Input, np.ndarray, Scores]:
        position, frame, _ = given.decoded
        grey, is_clean = to_grey(saliency), not given.condition
        if is_clean:
            self._writer.write(self.maps[position], encode_png(grey))
        assert frame.mask is not None
        return given, grey, score(grey, frame.mask, weighted=is_clean, boundary=is_clean)

    def _refuse_problems(self, found: survey.Survey, written: set[str]) -> None:
        for sample, path in zip(self.benchmark.samples, self.maps, strict=True):
            if sample.name not in written:
                self._writer.remove(path)  # an earlier run's map would pass for this run's
        refuse(list(dict.fromkeys(found.problems)), f"{self.benchmark.name} cannot be scored")
        refuse(
            self._trained_photos,
            "The model was trained on these photos. Remove them, or pass --allow_trained_photos",
        )
