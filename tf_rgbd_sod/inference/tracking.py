"""Results frame after frame, with objects that keep their id."""

import collections
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tf_rgbd_sod import parallel, progress
from tf_rgbd_sod.datasets.config import Near
from tf_rgbd_sod.datasets.recordings.config import RecordingConfig
from tf_rgbd_sod.datasets.recordings.opening import open_recording
from tf_rgbd_sod.datasets.recordings.recording import Recording
from tf_rgbd_sod.errors import UserError, require
from tf_rgbd_sod.inference.result import Result
from tf_rgbd_sod.io.reading import Frame, read_frame
from tf_rgbd_sod.options import from_keywords
from tf_rgbd_sod.processing.detection import Detector
from tf_rgbd_sod.processing.tracking import Tracker

if TYPE_CHECKING:
    from tf_rgbd_sod.inference.predictor import Predictor


class Moment(NamedTuple):
    name: str
    time: float  # seconds


def track(
    predictor: Predictor,
    frames: str | os.PathLike[str] | Iterable[Any],
    depth: str | os.PathLike[str] | None = None,
    depth_near: Near | None = None,
    *,
    smooth: bool = True,
    trust_depth: bool = False,
    colour_topic: str = "",
    depth_topic: str = "",
    **camera: Any,
) -> Iterator[Result]:
    """`Predictor.track`. Its arguments are checked at once, and the frames read on demand."""
    tracker = Tracker(Detector(**camera), smooth)
    if not isinstance(frames, str | os.PathLike):
        require(depth is None, "Give each depth map with its photo, as (rgb, depth) pairs.")
        return _given(predictor, frames, tracker, depth_near, trust_depth)
    given = {"recording": frames, "colour_topic": colour_topic, "depth_topic": depth_topic}
    folder = Path(depth) if depth else None
    recording = open_recording(from_keywords(RecordingConfig, given), folder, trust_depth)

    def results() -> Iterator[Result]:
        steps = track_recording(predictor, recording, tracker, depth_near)
        yield from (result for _, result in steps if isinstance(result, Result))
        for problem in recording.problems:
            progress.log.warning(problem)

    return results()


def track_recording(
    predictor: Predictor, recording: Recording, tracker: Tracker, depth_near: Near | None
) -> Iterator[tuple[Moment, Result | str]]:
    """Each frame's result, or why it has none. Decoding overlaps with the network."""
    waiting: collections.deque[_Step] = collections.deque()

    # These are refused once, not for each frame.
    if recording.has_depth:
        predictor.provenance.inverts(depth_near)
    else:
        require(not tracker.detector.has_range, "A working range needs a recording with depth.")
        predictor.require_usable("The recording", Frame(np.zeros(0)))

    def steps() -> Iterator[_Step]:
        for capture in recording.captures:
            waiting.append(_Step(Moment(capture.name, capture.time), capture.read))
            yield waiting[-1]

    def read(step: _Step) -> Frame:
        decode, step.read = step.read, None
        assert decode
        try:
            frame = decode()
            steered = tracker.detector.steer(frame)
            predictor.require_usable("the photo", steered)
            step.frame = frame
            return steered
        except UserError as error:
            if not error.affects_all:
                step.error = str(error)
                error.args = (f"Frame {step.moment.name}: {error}",)
            raise

    maps = predictor.stream(steps(), read, lambda *done: done, depth_near, recording.problems)
    for step, saliency in maps:
        while (failed := waiting.popleft()) is not step:
            yield failed.moment, failed.error
        assert step.frame
        yield step.moment, _tracked(tracker, step.frame, saliency)
    yield from ((failed.moment, failed.error) for failed in waiting)


@dataclass
class _Step:
    """A frame on its way through the network."""

    moment: Moment
    read: Callable[[], Frame] | None  # dropped once called, so that a failed frame holds no pixels
    frame: Frame | None = None
    error: str = ""


def _given(
    predictor: Predictor,
    frames: Iterable[Any],
    tracker: Tracker,
    depth_near: Near | None,
    trust_depth: bool,
) -> Iterator[Result]:
    def predicted(numbered: tuple[int, Any]) -> tuple[Frame, np.ndarray]:
        index, item = numbered
        rgb, depth = item if isinstance(item, tuple | list) else (item, None)
        frame = read_frame(rgb, depth, trust_depth=trust_depth)
        steered = tracker.detector.steer(frame)
        return frame, predictor.saliency(steered, depth_near, f"Frame {index}")

    # A list's frames are all there, but a camera's result must not wait for its next ones.
    each = parallel.stream if isinstance(frames, list | tuple) else map
    return (_tracked(tracker, *done) for done in each(predicted, enumerate(frames)))


def _tracked(tracker: Tracker, frame: Frame, saliency: np.ndarray) -> Result:
    saliency, objects = tracker.update(saliency, frame)
    return Result(frame, saliency, tracker.detector, objects)
