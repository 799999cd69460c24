"""Train a network, or resume the run in --model_dir.

--recipe=NAME reads a packaged flagfile: cmms, cmms_paper, pmf, pmf_paper, lite, large,
large_adapters, finetune, demo or ablations/NAME. Later flags override earlier ones.
"""

import os
import re

from tf_rgbd_sod import options
from tf_rgbd_sod.cli.startup import load_tensorflow
from tf_rgbd_sod.errors import UserError, require
from tf_rgbd_sod.models import model_file
from tf_rgbd_sod.training.config import TrainConfig as Flags

STOPPED_EARLY = 75  # EX_TEMPFAIL: a scheduler should start the job again


def complete(given: list[str]) -> list[str]:
    """Adds what the given flags imply."""
    lengths = re.findall(r"^--?(steps|epochs)\b", "\n".join(given), re.MULTILINE)
    # The later of the two counts, so that --epochs overrides a recipe's --steps.
    return [*_inherited(given), *given, *["--steps=0"] * (lengths[-1:] == ["epochs"])]


def _inherited(given: list[str]) -> list[str]:
    """With --init_from, the network's settings default to that model's own."""
    pattern = r"^--?(init_from|network|backbone)[=\n](.*)"
    named = dict(re.findall(pattern, "\n".join(given), re.MULTILINE))
    try:
        config, _ = model_file.read_settings(model_file.locate(named["init_from"]))
    except (KeyError, UserError):  # the job reports a bad model, unless it is resuming without it
        return []
    if named.get("network", config.network) != config.network:
        return []
    settings = options.flatten(config)
    if named.get("backbone", config.backbone) != config.backbone:
        del settings["adapter_rank"]  # adapters belong to their backbone
    return [options.as_flag(name, value) for name, value in settings.items()]


def run(flags: Flags) -> int:
    data = flags.data
    require(data.train_data or data.generated_scenes, "--train_data is missing: give a data set.")
    require(flags.model_dir, "--model_dir is missing: give a folder for the run.")
    load_tensorflow(onednn=flags.batch_size > flags.accumulate and "TF_CONFIG" not in os.environ)
    from tf_rgbd_sod.training.job import train

    return 0 if train(flags) else STOPPED_EARLY
