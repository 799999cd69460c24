"""Everything around the networks: folders, the SavedModel, start-up and the training pipeline."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

import tf_rgbd_sod
from benchmarks.measuring import VGA, Row, median_seconds, rgbd_sod, write_pairs
from tf_rgbd_sod import hardware, parallel
from tf_rgbd_sod.data.config import Augmentation, Preprocessing
from tf_rgbd_sod.data.folders import find_inputs
from tf_rgbd_sod.data.pipeline import Pipeline
from tf_rgbd_sod.data.reading import read_frame
from tf_rgbd_sod.inference.writing import MapWriter, to_grey
from tf_rgbd_sod.models.config import Provenance
from tf_rgbd_sod.models.storage import save_model
from tf_rgbd_sod.serving.config import ExportConfig
from tf_rgbd_sod.serving.export import export
from tf_rgbd_sod.serving.session import SessionModel
from tf_rgbd_sod.training.config import DataConfig
from tf_rgbd_sod.training.corpus import gather


def throughput(scratch: Path) -> Iterator[Row]:
    """VGA pairs at default settings, against the bare network at the same batch size."""
    for name in ("lite", "cmms", "pmf"):
        source: str | Path = name
        if name != "lite":
            model, source = tf_rgbd_sod.build_model(name, weights=None), scratch / f"{name}.keras"
            model.provenance = Provenance(any_polarity=True, depth_optional=True)
            save_model(model, source)
        count = 400 if name == "lite" or hardware.has_gpu() else 4
        yield {"model": name} | _throughput(source, write_pairs(scratch / name, count, VGA))


def _throughput(source: str | Path, folder: Path) -> Row:
    predictor, samples = (
        tf_rgbd_sod.load(source),
        find_inputs(folder / "RGB", folder / "depth").samples,
    )
    batch, size = predictor.batch_size, predictor.config.preprocessing.image_size
    rounds = max(1, len(samples) // 20)
    inputs = {
        "rgb": tf.zeros((batch, size, size, 3), tf.uint8),
        "depth": tf.ones((batch, size, size, 1)),
    }
    bare = batch / median_seconds(lambda: predictor.network(inputs).numpy(), rounds)

    write, started = MapWriter(folder / "maps", samples), time.perf_counter()
    maps = predictor.stream(
        samples, lambda s: read_frame(*s), lambda s, p: write(s, to_grey(p)), None, []
    )
    rates = {"predict": len(list(maps)) / (time.perf_counter() - started)}

    server = SessionModel(export(ExportConfig(str(source), str(folder / "export"))))
    request = {
        "rgb_bytes": [sample.photo.read_bytes() for sample in samples[:batch]],
        "depth_bytes": [sample.depth.read_bytes() for sample in samples[:batch] if sample.depth],
    }
    rates["serving_default"] = batch / median_seconds(
        lambda: server.run("serving_default", request), rounds
    )
    return {"bare pairs/s": f"{bare:.3g}"} | {
        k: f"{v:.3g} ({v / bare:.0%})" for k, v in rates.items()
    }


def commands(scratch: Path, most_files: int) -> Iterator[Row]:
    """Whole commands with `lite`, start-up included."""
    cases = [("VGA", VGA, 1), ("VGA", VGA, 10), ("12 megapixels", (4000, 3000), 10)]
    cases += [("64 px", (64, 64), count) for count in (most_files // 10, most_files)]
    runs = {"train --help": rgbd_sod("train", "--help")}
    for label, size, count in cases:
        folder = write_pairs(scratch / f"{label}{count}", count, size)
        flags = {"rgb": folder / "RGB", "depth": folder / "depth", "output": folder / "maps"}
        runs[f"predict, {count} x {label}"] = rgbd_sod("predict", **flags)
    for count in (most_files // 10, most_files):
        masks = write_pairs(scratch / f"masks{count}", count, VGA) / "GT"
        flags = {"predictions": masks, "masks": masks, "output": scratch / "scores"}
        runs[f"evaluate, {count} x VGA"] = rgbd_sod("evaluate", **flags)
    for label, run in runs.items():
        yield {"command": label, "seconds": f"{run.seconds:.2f}", "peak GB": f"{run.peak_gb:.2f}"}


def pipeline(scratch: Path) -> Iterator[Row]:
    folder = write_pairs(scratch / "pipeline", 400, VGA)
    started = time.perf_counter()
    corpus = gather(DataConfig((str(folder),), val_images=0), Preprocessing(224), scratch)
    rates = {"reading, checking and resizing VGA pairs": 400 / (time.perf_counter() - started)}
    edges = {f"edge_{level}": 2 ** (level - 1) for level in range(1, 6)}
    cached = Pipeline(
        corpus.store, corpus.training_samples, Augmentation(damage_depth=0.2), 0, edges
    )
    batches = cached.dataset(tf.data.Dataset.from_tensor_slices(np.arange(0, 1600, 16)), 16)
    seconds = median_seconds(lambda: sum(1 for _ in batches))
    rates["cached batches at 224 px, with augmentation and Canny"] = 1600 / seconds
    for label, rate in rates.items():
        yield {"stage": label, "pairs/s per core": f"{rate / parallel.CORES:.0f}"}
