"""Tiny training jobs, in this process or in their own."""

import json
import os
import subprocess
import sys
import time

import numpy as np

from tests.support.references import ROOT


def tiny(scenes, model_dir, **changes):
    """The flags of a job that traces and steps quickly. vgg19_bn adds batch norm."""
    settings = {"network": "pmf", "backbone": "vgg16", "ablation": "add", "scales": 1}
    settings |= {"width": 0.0625, "weights": "none", "image_size": 32, "precision": "float32"}
    settings |= {"train_data": scenes, "model_dir": model_dir, "steps": 6, "log_every": 1}
    return settings | {"learning_rate": 1e-3} | changes


def arguments(settings):
    return ["train", *(f"--{name}={value}" for name, value in settings.items())]


def start(settings, environment=None, preamble="pass"):
    code = f"from tf_rgbd_sod.cli import main, startup; startup.load_tensorflow(); {preamble}\n"
    code += "raise SystemExit(main.main())"
    return subprocess.Popen(
        [sys.executable, "-c", code, *arguments(settings)],
        env=os.environ | (environment or {}),
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(job, status=0):
    try:
        printed = job.communicate(timeout=300)[1]
    finally:
        job.kill()
    assert job.returncode == status, printed
    return printed


def wait_until(condition, job):
    deadline = time.monotonic() + 300
    while not condition():
        assert job.poll() is None, job.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.001)


def checkpoints(model_dir):
    return sorted(model_dir.glob("checkpoints/step-*.npz"))


def newest_step(model_dir):
    return max((int(path.stem[5:]) for path in checkpoints(model_dir)), default=0)


def final_state(model_dir):
    with np.load(checkpoints(model_dir)[-1]) as archive:
        return dict(archive)


def records(model_dir, kind="train"):
    lines = map(json.loads, (model_dir / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if line["kind"] == kind]


def assert_same_run(ours, theirs, tolerance=0.0):
    mine, other = final_state(ours), final_state(theirs)
    assert mine.keys() == other.keys()
    for name in mine.keys() - {"header"}:
        np.testing.assert_allclose(mine[name], other[name], tolerance, tolerance, err_msg=name)
    losses = ([line["loss"] for line in records(run)] for run in (ours, theirs))
    np.testing.assert_allclose(*losses, tolerance)
