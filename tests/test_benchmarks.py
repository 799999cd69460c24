"""The benchmark must run for the first user who tries it. Its timings are not tested."""

import re
import shutil
import subprocess
import sys
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest

from benchmarks import steadiness
from benchmarks.config import Part
from tests.support.references import ROOT
from tf_rgbd_sod.io.reading import Frame


def table(part, tmp_path, *flags):
    page = shutil.copy(ROOT / "docs/performance.md", tmp_path)
    flags = f"--parts={part}", "--tiny", "--scale=0.01", f"--page={page}", *flags
    subprocess.run([sys.executable, "-m", "benchmarks", *flags], cwd=ROOT, check=True)
    return (tmp_path / "performance.md").read_text().split(f"<!-- {part} -->\n")[1]


def test_the_page_has_a_place_for_each_part():
    places = re.findall(r"<!-- (\w+) -->", (ROOT / "docs/performance.md").read_text())
    assert sorted(places) == sorted(2 * ["machine", *get_args(Part)])


@pytest.mark.slow
@pytest.mark.parametrize("part", [part for part in get_args(Part) if part != "networks"])
def test_each_part_gives_figures(part, tmp_path, scenes):
    assert re.search(r"\| [\d.,]+ \|", table(part, tmp_path, f"--data={scenes}", "--models=lite"))


@pytest.mark.slow
def test_the_gpu_path_runs_on_a_cpu(tmp_path):
    rows = table("networks", tmp_path, "--gpu_path", "--networks=cmms_paper")
    assert rows.count("TensorFlow with XLA, bfloat16") == 2


def test_steadiness_tells_a_map_that_follows_the_scene_from_one_that_does_not():
    photo = np.random.default_rng(0).integers(0, 100, (60, 90, 3), np.uint8)
    photo[:20, 60:], photo[30:40, 30:40] = 50, 255
    frame = Frame(photo, np.ones((30, 45), np.float32), photo[..., 0] == 255)
    follows = SimpleNamespace(saliency=lambda seen: seen.photo[..., 0] / 255)
    stays = SimpleNamespace(saliency=lambda seen: frame.mask[:-2, :-2])
    assert steadiness.is_steady(follows, frame) and not steadiness.is_steady(stays, frame)
    assert (steadiness.plainest_window(frame).photo == 50).all()
