import cv2
import numpy as np
import pytest

from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.processing.detection import Detector
from tf_rgbd_sod.processing.tracking import Tracker

RED, BLUE = (200, 30, 30), (30, 30, 200)


def texture(seed, height, width):
    coarse = np.random.default_rng(seed).integers(0, 55, (height // 4, width // 4, 3), np.uint8)
    return cv2.resize(coarse, (width, height))


def shot(*boards, pan=0, wall=0):
    """Boards of 32 pixels, each (x, y, colour, metres) from far to near; and their true map."""
    photo = 90 + texture(wall, 120, 400)[:, pan : pan + 200]
    depth, saliency = np.full((120, 200), 3, np.float32), np.zeros((120, 200), np.float32)
    for x, y, colour, metres in boards:
        window = np.s_[y : y + 32, x : x + 32]
        photo[window], depth[window] = texture(9, 32, 32) + np.uint8(colour), metres
        saliency[window] = 1
    return saliency, Frame(photo, depth, depth_scale=1)


@pytest.mark.parametrize("speed", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("smooth", [False, True])
def test_objects_keep_their_ids_when_one_passes_behind_the_other(smooth, speed):
    tracker, ids = Tracker(Detector(), smooth), {1: set(), 2: set()}
    for step in range(128 // speed):
        boards = (150 - speed * step, 40, BLUE, 2), (20 + speed * step, 40, RED, 1)
        for each in tracker.update(*shot(*boards, pan=step))[1]:
            ids[each.distance].add(each.id)
    assert len(ids[1]) == len(ids[2]) == 1 and ids[1] != ids[2]


def test_an_id_outlasts_missed_frames_but_is_not_given_to_a_newcomer():
    tracker, ids = Tracker(Detector(), smooth=False), []
    for step in range(14):
        saliency, frame = shot((10 + 6 * step, 40, RED if step < 12 else BLUE, 1))
        ids += [each.id for each in tracker.update(saliency * (not 2 < step < 11), frame)[1]]
    assert ids == [1, 1, 1, 1, 2, 2]


def test_smoothing_calms_flicker_and_leaves_no_trail():
    tracker, levels = Tracker(Detector()), []
    for step in range(14):
        truth, frame = shot((10 + 7 * step, 40, RED, 1), pan=2 * step)
        saliency, (found,) = tracker.update(truth * (0.4 if step % 2 else 1), frame)
        levels.append(saliency[truth > 0].mean())
        assert np.abs(np.subtract(found.box, (10 + 7 * step, 40, 42 + 7 * step, 72))).max() <= 4
        assert saliency[cv2.dilate(truth, np.ones((7, 7))) == 0].max() < 0.2
    assert np.abs(np.diff(levels)).mean() < 0.6 / 3


def test_a_lapse_of_one_frame_is_bridged_and_a_change_of_mind_shows_within_three():
    tracker, (truth, frame) = Tracker(Detector()), shot((80, 40, RED, 1))
    levels = [0, 0, 1, 1, 1, *[1] * 20, 0.1, 1, 1, 0, 0, 0]
    counts = [len(tracker.update(truth * np.float32(level), frame)[1]) for level in levels]
    assert counts[4:-3] == [1] * (len(levels) - 7) and counts[-1] == 0


def test_a_steady_map_passes_unchanged():
    tracker, (truth, frame) = Tracker(Detector()), shot((80, 40, RED, 1))
    soft = cv2.GaussianBlur(truth, (0, 0), 3)
    for _ in range(10):
        np.testing.assert_allclose(tracker.update(soft, frame)[0], soft, atol=1e-3)


def test_a_cut_starts_afresh_and_a_change_of_exposure_does_not():
    tracker = Tracker(Detector())
    saliency, frame = shot((80, 40, RED, 1))
    tracker.update(saliency, frame)
    assert tracker.update(saliency, Frame(frame.photo // 2))[1][0].id == 1
    saliency, frame = shot((90, 50, RED, 1), wall=1)
    shown, (found,) = tracker.update(saliency * 0.75, frame)
    assert found.id == 2 and (shown == saliency * 0.75).all()


def test_frames_of_any_size_can_follow_each_other():
    tracker = Tracker(Detector())
    for shape in [(1, 1), (3, 900), (900, 3), (33, 47), (40, 1000)]:
        frame, saliency = Frame(np.zeros((*shape, 3), np.uint8)), np.ones(shape, np.float32)
        first, second = (tracker.update(saliency, frame)[1] for _ in range(2))
        assert first[0].id == second[0].id
