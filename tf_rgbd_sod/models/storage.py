"""Saving and opening models. Opening reads settings and numbers, and never runs code."""

import json
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy

from tf_rgbd_sod.errors import UserError, require
from tf_rgbd_sod.files import local_path, replacing
from tf_rgbd_sod.models.backbones.base import assign
from tf_rgbd_sod.models.network import SaliencyModel
from tf_rgbd_sod.models.pretrained import load_backbones

BUILT_IN = ("lite", "large")
_PACKAGED = Path(__file__).parent.parent / "weights"


def save_model(model: SaliencyModel, path: Path) -> None:
    with replacing(path) as scratch:
        model.save(scratch)


def pack_model(model: SaliencyModel, path: Path) -> None:
    """Writes the built-in models' format: float16, without a frozen published trunk."""
    weights = {name: w.numpy() for name, w in _own_weights(model).items()}
    # Vectors are few, and a norm's variance can fall outside float16's range.
    tensors = {name: w.astype(np.float16) if w.ndim > 1 else w for name, w in weights.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(
            safetensors.numpy.save(tensors, metadata={"config": json.dumps(model.get_config())})
        )


def load_model(name: str | Path) -> SaliencyModel:
    """Opens a built-in model, a training folder or a model file, in float32."""
    if name in BUILT_IN:
        require(
            not (Path(name) / "model.keras").exists(),
            f"{name} is both a built-in model and a training folder here. "
            f"Write ./{name} for the folder, or rename it.",
        )
    path = _PACKAGED / f"{name}.safetensors" if name in BUILT_IN else local_path(name)
    path = path / "model.keras" if path.is_dir() else path
    require(
        path.is_file(),
        f"{path}: no such model. Give a training folder, a .keras file, {' or '.join(BUILT_IN)}.",
    )
    try:
        return _unpack(path) if path.suffix == ".safetensors" else _open_keras(path)
    except UserError as error:
        raise UserError(f"{path}: {str(error).rstrip('.')}.") from error
    except Exception as error:  # zip, JSON, HDF5 and Keras each fail in their own ways
        reason = f"{type(error).__name__}: {str(error)[:200]}"
        raise UserError(f"{path}: damaged, or not a tf_rgbd_sod model ({reason}).") from error


def _open_keras(path: Path) -> SaliencyModel:
    with zipfile.ZipFile(path) as archive:
        require(archive.testzip() is None, "this file is damaged")
        saved = json.loads(archive.read("config.json"))
    require(saved["class_name"] == SaliencyModel.__name__, "this is not a tf_rgbd_sod model")
    model = SaliencyModel.from_config(saved["config"])
    model.load_weights(path)
    return model


def _unpack(path: Path) -> SaliencyModel:
    with safetensors.safe_open(path, "numpy") as file:
        model = SaliencyModel.from_config(json.loads(file.metadata()["config"]))
        for name, weight in _own_weights(model).items():
            assign(weight, file.get_tensor(name), name)
    if model.frozen_trunk:
        load_backbones(model, "imagenet")
    return model


def _own_weights(model: SaliencyModel) -> dict:
    published = {id(w) for w in model.frozen_trunk.weights} if model.frozen_trunk else set()
    return {name: w for name, w in model.named_weights().items() if id(w) not in published}
