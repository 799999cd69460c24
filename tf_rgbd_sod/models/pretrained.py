"""Published backbone weights, from Hugging Face or a local file. Failure is always an error."""

import hashlib
from pathlib import Path

import safetensors

from tf_rgbd_sod.errors import UserError, require
from tf_rgbd_sod.models.backbones import BACKBONES, Backbone
from tf_rgbd_sod.models.network import SaliencyModel


def load_backbones(model: SaliencyModel, source: str, keep_first: bool = False) -> None:
    """`source` is "imagenet", "none", or a safetensors file with the published tensor names."""
    if source == "none":
        return
    config = model.config
    require(config.width == 1, f"--width={config.width} fits no published weights: --weights=none.")
    backbone = BACKBONES[config.backbone]
    path = _download(backbone) if source == "imagenet" else Path(source).expanduser()
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = [name for name in file.keys() if not name.startswith(("pre_logits", "head"))]  # noqa: SIM118
            tensors = {name: file.get_tensor(name) for name in names}
        for stream in model.streams:
            backbone.load(model, stream, tensors, keep_first)
    except KeyError as error:
        raise UserError(f"{path}: no tensor {error}; is this {backbone.repository}?") from error
    except (OSError, safetensors.SafetensorError, UserError) as error:
        raise UserError(f"{path}: not usable as {backbone.repository} ({error}).") from error


def _download(backbone: Backbone) -> Path:
    import huggingface_hub

    name = backbone.repository, "model.safetensors"
    cached = huggingface_hub.try_to_load_from_cache(*name)
    try:
        path = Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(*name))
    except Exception as error:  # the hub and its HTTP client raise many kinds
        raise UserError(
            f"{backbone.repository} could not be downloaded from Hugging Face ({error}). Check "
            "the network, or train with --weights=FILE, a copy of its model.safetensors."
        ) from error
    if backbone.sha256:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        require(digest == backbone.sha256, f"{path}: its SHA-256 is wrong. Delete it and retry.")
    return path
