"""Preprocessing, a runtime and postprocessing: frames in, maps at the photo's size out."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tf_rgbd_sod import parallel, progress
from tf_rgbd_sod.datasets.config import Near
from tf_rgbd_sod.errors import require
from tf_rgbd_sod.inference import runtimes, tracking
from tf_rgbd_sod.inference.config import RuntimeConfig
from tf_rgbd_sod.inference.model_files import locate
from tf_rgbd_sod.inference.result import Result
from tf_rgbd_sod.inference.runtimes.base import Batch, Runtime
from tf_rgbd_sod.io.depth import is_blank
from tf_rgbd_sod.io.reading import Frame, Source, name_of, read_frame
from tf_rgbd_sod.processing.detection import Detector
from tf_rgbd_sod.processing.inputs import least_side, network_inputs
from tf_rgbd_sod.processing.resizing import restore_size


class _Prepared[Key](NamedTuple):
    key: Key
    size: tuple[int, int]
    inputs: dict[str, np.ndarray]


class Predictor:
    """A model that is ready to run, as `tf_rgbd_sod.load` returns it. Threads may share one.

    Attributes:
        runtime: what runs the network; `runtime.description` names it and the device.
        preprocessing: how frames become the network's inputs.
        provenance: what the model's training lets it assume.
        least_side: a JPEG may be decoded at a reduced scale that keeps its sides this long.
    """

    def __init__(self, runtime: Runtime) -> None:
        parallel.reuse_freed_memory()
        self.runtime = runtime
        self.preprocessing, self.provenance = runtime.preprocessing, runtime.provenance
        self.least_side = least_side(self.preprocessing)

    def __repr__(self) -> str:
        return f"<Predictor on {self.runtime.description}>"

    @classmethod
    def load(cls, name: str | Path, config: RuntimeConfig) -> Predictor:
        """Opens a built-in model, a training folder, or a `.keras` or `.tflite` file."""
        runtime = runtimes.load(locate(name), config)
        progress.log.info("Running %s on %s", name, runtime.description)
        return cls(runtime)

    def predict(
        self,
        rgb: Source,
        depth: Source | None = None,
        depth_near: Near | None = None,
        *,
        trust_depth: bool = False,
    ) -> np.ndarray:
        """The saliency map of one photo.

        Args:
            rgb: a path, a PIL image, a file's bytes, an open file, or a uint8 RGB (H, W, 3) array.
            depth: any of those, in any unit and at any size; an array is (h, w).
            depth_near: "low" or "high", for a model that was trained on one polarity.
            trust_depth: accept depth that looks wrapped or unregistered.

        Returns:
            float32 (H, W) probabilities in 0..1, at the upright photo's size.

        Raises:
            UserError: an input cannot be used. The message names it and the cause.
        """
        frame = read_frame(rgb, depth, trust_depth=trust_depth, least_side=self.least_side)
        return self.saliency(frame, depth_near, name_of(rgb, "photo"))

    def detect(
        self,
        rgb: Source,
        depth: Source | None = None,
        depth_near: Near | None = None,
        *,
        trust_depth: bool = False,
        **camera: Any,
    ) -> Result:
        """As `predict`, but the map comes with its mask, objects, overlay and cut-out.

        Args:
            **camera: `depth_scale` (metres for each unit of depth), `intrinsics` (fx, fy, cx, cy,
                or a file), `min_distance` and `max_distance` (metres), and `threshold` (0..1).
        """
        detector, rgb, depth = Detector(**camera), _rereadable(rgb), _rereadable(depth)
        seen = frame = read_frame(rgb, depth, trust_depth=trust_depth, least_side=self.least_side)
        if seen.photo.shape[:2] != seen.shape:  # the network still sees what `predict` shows it
            frame = read_frame(rgb, depth, trust_depth=trust_depth)
        saliency = self.saliency(detector.steer(seen), depth_near, name_of(rgb, "photo"))
        return Result(frame, saliency, detector)

    def track(
        self,
        frames: str | Path | Iterable[Any],
        depth: str | Path | None = None,
        depth_near: Near | None = None,
        **options: Any,
    ) -> Iterator[Result]:
        """As `detect` on each frame in turn. Objects keep their `id`, and the map is smoothed.

        Args:
            frames: any iterable of photos or of (rgb, depth) pairs, or the path of a video, a ROS
                bag, an MCAP file or a folder of frames. An iterator is never read ahead.
            depth: the folder of depth frames that goes with a video or a folder.
            **options: the keywords of `detect`, `smooth=False` for each frame's own map, and a
                bag's `colour_topic` and `depth_topic`.

        A recording's unusable frames are left out, and logged as warnings when it ends.
        """
        return tracking.track(self, frames, depth, depth_near, **options)

    def stream[Key, Out](
        self,
        keys: Iterable[Key],
        read: Callable[[Key], Frame],
        use: Callable[[Key, np.ndarray], Out],
        depth_near: Near | None,
        problems: list[str],
    ) -> Iterator[Out]:
        """Yields `use(key, map)` in order. `read` and `use` run in threads, beside the network.

        A key that cannot be read or used is added to `problems`, and the rest carries on.
        """
        batch_size = self.runtime.batch_size
        prepared = parallel.successes(
            lambda key: self._prepare(key, read(key), depth_near),
            keys,
            problems,
            ahead=2 * batch_size,
        )
        waiting: collections.deque[_Prepared[Key]] = collections.deque()

        def batches() -> Iterator[Batch]:
            while rows := list(itertools.islice(prepared, batch_size)):
                waiting.extend(rows)
                yield _stacked(rows)

        maps = itertools.chain.from_iterable(self.runtime.run_all(batches()))
        return parallel.successes(
            lambda done: use(done[0].key, restore_size(done[1], done[0].size)),
            ((waiting.popleft(), saliency) for saliency in maps),
            problems,
            ahead=batch_size,
        )

    def saliency(
        self, frame: Frame, depth_near: Near | None = None, name: str = "the photo"
    ) -> np.ndarray:
        """As `predict`, for a frame that has been read. Messages call it `name`."""
        prepared = self._prepare(name, frame, depth_near)
        return restore_size(self.runtime.run(_stacked([prepared]))[0], prepared.size)

    def require_usable(self, name: object, frame: Frame) -> None:
        """Refuses a frame without depth, if the model needs it."""
        require(
            self.provenance.depth_optional or not (frame.depth is None or is_blank(frame.depth)),
            f"{name}: it has no depth, and this model was never trained "
            "without. Give a depth map, or use a model trained with --drop_depth.",
        )

    def _prepare[Key](self, key: Key, frame: Frame, depth_near: Near | None) -> _Prepared[Key]:
        self.require_usable(getattr(key, "photo", key), frame)
        invert = frame.depth is not None and self.provenance.inverts(depth_near)
        return _Prepared(key, frame.shape, network_inputs(frame, self.preprocessing, invert))


def _rereadable(source: Any) -> Any:
    is_stream = hasattr(source, "read") and not getattr(source, "seekable", bool)()
    return source.read() if is_stream else source


def _stacked[Key](rows: list[_Prepared[Key]]) -> Batch:
    return {name: np.stack([row.inputs[name] for row in rows]) for name in rows[0].inputs}
