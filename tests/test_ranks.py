import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tf_rgbd_sod.processing.config import Preprocessing
from tf_rgbd_sod.processing.depth import fill_holes, normalise_depth
from tf_rgbd_sod.synthesis import scenes

RANK = Preprocessing(32, "rank")
ENCODINGS = {
    "metres": (lambda z: z / 1000, False),
    "z-buffer": (lambda z: 1 - 10 / z, False),
    "inverted": (lambda z: 61_000 - z, True),
    "disparity": (lambda z: 5e4 / z, True),
    "negative": (lambda z: -z, True),
}


@given(st.integers(0, 10**6), st.sampled_from([0, -20]), st.sampled_from([1, 1e-44, 1e30]))
def test_ranks_are_scipys(seed, lowest, unit):
    depth = (unit * np.random.default_rng(seed).integers(lowest, 40, (32, 32))).astype(np.float32)
    ours, valid = fill_holes(normalise_depth(depth, RANK), RANK)[..., 0], depth != 0
    np.testing.assert_allclose(
        ours[valid], (stats.rankdata(depth[valid]) - 0.5) / valid.sum(), 1e-6
    )
    assert (ours[~valid] == -1).all()


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_of_a_scene_gives_the_same_ranks(name):
    encode, is_reversed = ENCODINGS[name]
    depth = scenes.varied_scene(np.random.default_rng(1)).depth
    ours = normalise_depth(np.where(depth > 0, encode(depth.clip(1)), 0), RANK)
    expected = normalise_depth(depth, RANK)
    np.testing.assert_allclose(1 - ours if is_reversed else ours, expected, atol=1e-6)


@pytest.mark.parametrize("blank", [None, np.zeros((5, 5), np.float32), np.ones((5, 5), np.float32)])
def test_depth_that_says_nothing_is_neutral(blank):
    assert (normalise_depth(blank, RANK) == 0.5).all()
