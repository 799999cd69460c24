"""Starting a new run from any saved model."""

from tf_rgbd_sod import progress
from tf_rgbd_sod.errors import require
from tf_rgbd_sod.models.network import SaliencyModel


def copy_matching(source: SaliencyModel, target: SaliencyModel, name: str) -> None:
    """Copies each weight whose name and shape match, and reports the rest."""
    theirs, ours = source.named_weights(), target.named_weights()
    matching = {key for key, w in ours.items() if key in theirs and theirs[key].shape == w.shape}
    require(
        matching,
        f"--init_from={name}: no weight of this {source.config.network} model fits "
        f"--network={target.config.network} with --backbone={target.config.backbone}.",
    )
    for key in matching:
        ours[key].assign(theirs[key].numpy())
    progress.say(f"Loaded {len(matching)} of {len(ours)} weights from {name}.")
    copied = set(map(_layer, matching))
    for label, keys in (("not loaded", ours), ("unused", theirs)):
        if layers := sorted({_layer(key) for key in keys if key not in matching}):
            names = (f"part of {layer}" if layer in copied else layer for layer in layers)
            progress.say(f"  {label}: {', '.join(names)}")


def _layer(weight_name: str) -> str:
    return weight_name.split("/")[0]
