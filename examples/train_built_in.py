"""Trains `lite` and `large` into the package. Run it again to resume.

python examples/train_built_in.py DATA START RUNS

DATA holds DUTS-TR and NLPR-train, START the two weight files of release 0.3.0, and RUNS gets
the runs.
"""

import dataclasses
import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np

import tf_rgbd_sod as sod
from tf_rgbd_sod.inference import shipped
from tf_rgbd_sod.io.files import write_text


def stage(model_dir: Path, **flags: Any) -> Path:
    run = sod.train(model_dir=model_dir, **flags)
    if not run.finished:
        sys.exit("Stopped. Run the same command to resume.")
    return run.model_dir / "last.keras"


def every_nth_photo(data: Path, step: int, path: Path) -> Path:
    names = sorted(photo.name for photo in (data / "RGB").iterdir())
    write_text(path, "\n".join(names[step - 1 :: step]))
    return path


def ship(name: str, coarse: dict[Path, float], refined: Path) -> None:
    """Packs the weighted mean of some models' networks with another's refiner."""
    from tf_rgbd_sod.models.network import SaliencyModel
    from tf_rgbd_sod.models.storage import load_model, pack_model

    networks, refiner = [load_model(path) for path in coarse], load_model(refined)
    network = networks[-1]
    settings = network.config.preprocessing
    settings = dataclasses.replace(settings, refine_size=2 * settings.image_size)
    photos = {*network.provenance.trained_on, *refiner.provenance.trained_on}
    model = SaliencyModel(
        dataclasses.replace(
            network.config, preprocessing=settings, refiner_width=refiner.config.refiner_width
        ),
        dataclasses.replace(network.provenance, trained_on=tuple(sorted(photos))),
    )
    trained = {key: weight.numpy() for key, weight in refiner.named_weights().items()}
    members, shares = [each.named_weights() for each in networks], list(coarse.values())
    for key in members[0]:
        trained[key] = np.average([each[key].numpy() for each in members], 0, shares)
    for key, weight in model.named_weights().items():
        weight.assign(trained[key])
    pack_model(model, shipped.WEIGHTS.with_stem(name))


def main(data: Path, start: Path, runs: Path) -> None:
    duts, nlpr = data / "DUTS-TR", data / "NLPR-train"
    lite = stage(
        runs / "lite",
        recipe="lite",
        init_from=start / "lite.safetensors",
        train_data=[duts, nlpr],
        repeats=[1, 2],
        steps=1500,
        seed=11,
    )
    large = stage(
        runs / "large",
        recipe="large",
        init_from=start / "large.safetensors",
        train_data=[duts, nlpr],
        train_list=[every_nth_photo(duts, 4, runs / "quarter.txt"), "all"],
        feature_cache=runs / "features",
        val_images=0,
        keep="last",
        seed=12,
    )
    refiner = stage(
        runs / "refiner",
        recipe="refiner",
        init_from=lite,
        train_data=duts,
        train_list=every_nth_photo(duts, 2, runs / "half.txt"),
    )
    wide_refiner = stage(
        runs / "refiner_wide",
        recipe="refiner_wide",
        init_from=start / "lite.safetensors",
        train_data=duts,
    )
    taught = stage(
        runs / "lite_taught",
        recipe="lite",
        init_from=lite,
        teacher=large,
        train_data=[duts, nlpr],
        repeats=[1, 2],
        steps=1400,
        learning_rate=2e-4,
        val_images=0,
        keep="last",
        seed=13,
    )
    # More rendered scenes teach it to find every object. Averaging keeps its skill on real ones.
    rendered = [
        stage(
            runs / f"lite_rendered_{seed}",
            recipe="lite",
            init_from=taught,
            train_data=[duts, nlpr],
            repeats=[1, 2],
            steps=steps,
            learning_rate=rate,
            pasted_scenes=share,
            empty_scenes=0.06,
            val_images=0,
            keep="last",
            seed=seed,
        )
        for seed, steps, rate, share in ((14, 8000, 5e-4, 0.5), (15, 5500, 4e-4, 0.6))
    ]
    ship("lite", {taught: 0.3} | dict.fromkeys(rendered, 0.35), refiner)
    ship("large", {large: 1}, wide_refiner)
    shipped.regenerate()


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tf_rgbd_sod").setLevel(logging.INFO)
    main(*map(Path, sys.argv[1:]))
