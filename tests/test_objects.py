import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco

from tf_rgbd_sod.errors import UserError
from tf_rgbd_sod.io.intrinsics import read_intrinsics
from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.processing.detection import Detector
from tf_rgbd_sod.processing.drawing import draw_objects
from tf_rgbd_sod.processing.objects import run_lengths

CAMERA = (300.0, 300.0, 159.5, 119.5)
CUP, CRATE = np.s_[100:160, 60:100], np.s_[60:180, 100:220]


def scene(*boards):
    """Flat boards, each (window, millimetres), before a wall at 3 m; and their true map."""
    photo = np.full((240, 320, 3), 30, np.uint8)
    depth, saliency = np.full((240, 320), 3000, np.float32), np.zeros((240, 320), np.float32)
    for window, millimetres in boards:
        photo[window], depth[window], saliency[window] = (200, 50, 10), millimetres, 1
    return saliency, Frame(photo, depth)


def test_an_object_has_the_geometry_of_its_board():
    (cup,) = Detector(CAMERA, 0.001).objects(*scene((CUP, 600)))
    assert (cup.box, cup.centroid, cup.area) == ((60, 100, 100, 160), (79.5, 129.5), 2400)
    assert (cup.score, cup.distance) == pytest.approx((1, 0.6))
    assert cup.position == pytest.approx((-0.16, 0.02, 0.6))
    assert cup.size == pytest.approx((0.08, 0.12), rel=0.01)


def test_no_unit_gives_no_metres_and_no_camera_gives_no_position():
    def keys(**known):
        (cup,) = Detector(**known).objects(*scene((CUP, 600)))
        return set(json.loads(json.dumps(cup.to_dict()))) - {"box", "centroid", "area", "score"}

    assert keys() == keys(intrinsics=CAMERA) == {"mask"}
    assert keys(depth_scale=0.001) == {"mask", "distance"}


def test_specks_and_faint_maps_are_no_objects():
    saliency, frame = scene((np.s_[5:9, 5:9], 600))
    assert Detector().objects(saliency, frame) == []
    assert Detector().objects(np.full_like(saliency, 0.4), frame) == []


@pytest.mark.parametrize("level, areas", [(1, [14400, 144]), (0.7, [14400])])
def test_a_small_thing_beside_a_large_one_counts_if_the_map_is_sure_of_it(level, areas):
    saliency, frame = scene((CRATE, 700), (np.s_[10:22, 10:22], 600))
    saliency[:30] *= level
    assert [each.area for each in Detector().objects(saliency, frame)] == areas


def test_the_peak_of_a_haze_is_an_object_only_under_a_lower_threshold():
    saliency, frame = scene((CUP, 600))
    saliency[20:100, 220:300], saliency[45:75, 245:275] = 0.3, 0.55
    assert [each.area for each in Detector().objects(saliency, frame)] == [2400]
    assert [each.area for each in Detector(threshold=0.2).objects(saliency, frame)] == [6400, 2400]


@pytest.mark.parametrize("shrink", [1, 2])
@pytest.mark.parametrize("shadow", [0, 8])
def test_touching_objects_part_at_a_step_in_depth(shadow, shrink):
    saliency, frame = scene((CUP, 600), (CRATE, 700))
    frame.depth[60:180, 100 - shadow // 2 : 100 + shadow // 2] = 0
    frame = Frame(frame.photo, frame.depth[::shrink, ::shrink])
    crate, cup = Detector(depth_scale=0.001).objects(saliency, frame)
    assert (crate.distance, cup.distance) == pytest.approx((0.7, 0.6))
    assert (crate.area, cup.area) == pytest.approx((14400, 2400), rel=0.03)
    assert len(Detector().objects(saliency, Frame(frame.photo))) == 1


@pytest.mark.parametrize("gap, areas", [(30, [14400, 2400]), (10, [16800])])
def test_a_step_of_a_few_per_cent_parts_objects_and_a_ledge_does_not(gap, areas):
    objects = Detector().objects(*scene((CUP, 1000), (CRATE, 1000 + gap)))
    assert [each.area for each in objects] == pytest.approx(areas, rel=0.03)


def test_deep_objects_part_at_a_step_that_is_less_than_their_depth():
    boards = (CUP, np.linspace(900, 1000, 40)), (CRATE, np.linspace(1070, 1300, 120))
    objects = Detector().objects(*scene(*boards))
    assert [each.area for each in objects] == pytest.approx([14400, 2400], rel=0.03)


def test_a_small_thing_of_another_colour_parts_from_the_large_one_before_it():
    tin = np.s_[150:176, 74:100]
    saliency, frame = scene((tin, 1100), (CRATE, np.linspace(1000, 1060, 120)))
    frame.photo[tin] = 10, 50, 200
    crate, found = Detector(depth_scale=0.001).objects(saliency, frame)
    assert (found.distance, crate.distance) == pytest.approx((1.1, 1.03), abs=0.002)
    assert (found.area, crate.area) == pytest.approx((26 * 26, 14400), rel=0.05)


def test_a_bowl_stays_whole_though_its_far_wall_lies_behind_its_rim():
    y, x = np.indices((240, 320))
    across = np.sqrt(np.maximum(1 - ((x - 160) / 60) ** 2, 0))
    opening = np.abs(y - 100) < 20 * across
    front = ~opening & (y > 100) & (y < 100 + 60 * across)
    boards = (opening, (700 + 60 * across)[opening]), (front, (700 - 60 * across)[front])
    assert len(Detector().objects(*scene(*boards))) == 1


def test_a_box_stays_whole_where_its_faces_differ_in_colour():
    saliency, frame = scene((CRATE, 1000 + np.abs(np.linspace(-120, 120, 120))))
    frame.photo[60:180, 160:220] = 10, 50, 200
    assert len(Detector().objects(saliency, frame)) == 1


def test_a_slope_a_band_of_holes_and_a_window_leave_one_object():
    saliency, frame = scene((CRATE, np.linspace(600, 1100, 120)))
    frame.depth[65:70], frame.depth[95:145, 135:185] = 0, 3000
    assert len(Detector().objects(saliency, frame)) == 1


def test_coarse_steps_and_a_thin_stem_leave_one_object():
    saliency, frame = scene((CRATE, np.repeat([1000, 1100], 60)))
    frame.depth[:40] = np.linspace(1000, 3000, 320).round(-2)
    assert len(Detector().objects(saliency, frame)) == 1
    glass = np.s_[40:100, 60:100], np.s_[100:150, 78:82], np.s_[150:170, 60:100]
    assert len(Detector().objects(*scene(*((part, 600) for part in glass)))) == 1


def test_distance_ignores_holes_and_the_background_at_the_outline():
    saliency, frame = scene((CUP, 600))
    saliency = cv2.dilate(saliency, np.ones((13, 13)))
    frame.depth[100:145, 60:100] = np.resize([0, np.nan, 65535], (45, 40))
    frame.depth[110:130, 70:90] = 600
    assert np.median(frame.depth[(saliency > 0) & (frame.depth > 0)]) == 3000
    (cup,) = Detector(depth_scale=0.001).objects(saliency, frame)
    assert cup.distance == pytest.approx(0.6)


def test_size_leaves_out_the_background_at_the_outline_but_not_holes():
    saliency, frame = scene((CUP, 600))
    frame.depth[100:110, 60:100] = 0
    (cup,) = Detector(CAMERA, 0.001).objects(cv2.dilate(saliency, np.ones((7, 7))), frame)
    assert cup.size == pytest.approx((0.08, 0.12), rel=0.01)


def test_an_object_that_the_sensor_missed_has_no_distance():
    saliency, frame = scene((CUP, 0))
    (cup,) = Detector(CAMERA, 0.001).objects(cv2.dilate(saliency, np.ones((5, 5))), frame)
    assert cup.distance is cup.position is None


def test_a_blurred_map_scores_lower():
    saliency, frame = scene((CUP, 600))
    blurred = [cv2.blur(saliency, (side, side)) for side in (1, 9, 25)]
    sharp, soft, vague = (Detector().objects(each, frame)[0].score for each in blurred)
    assert sharp > soft + 0.1 > vague + 0.2


def test_the_working_range_hides_the_rest_from_the_network_and_from_the_result():
    saliency, frame = scene((CUP, 600), (CRATE, 2000), (np.s_[10:40, 10:40], 0))
    detector = Detector(depth_scale=0.001, min_distance=0.3, max_distance=1)
    steered, outside = detector.steer(frame), frame.depth > 1000
    assert (steered.photo[outside] == 128).all() and (steered.depth[outside] == 0).all()
    assert (steered.photo[~outside] == frame.photo[~outside]).all()
    assert frame.photo[0, 0, 0] == 30
    (cup,) = detector.objects(detector.confine(saliency, frame), frame)
    assert cup.box == (60, 100, 100, 160)


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({"max_distance": 1}, "needs --depth_scale"),
        ({"depth_scale": 1, "min_distance": 2, "max_distance": 1}, "less than"),
        ({"depth_scale": -1}, "at least 0"),
        ({"depth_scale": float("nan")}, "depth_scale"),
        ({"intrinsics": "1,2,3"}, "fx,fy,cx,cy"),
        ({"intrinsics": "missing.yaml"}, "file that exists"),
        ({"intrinsics": (900, 900, 640, 360), "depth_scale": 1}, "far from the middle"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(UserError, match=message):
        detector, (saliency, frame) = Detector(**keywords), scene((CUP, 600))
        detector.objects(detector.confine(saliency, frame), frame)


def test_the_point_cloud_holds_the_object_alone():
    saliency, frame = scene((CUP, 600))
    detector = Detector(CAMERA, 0.001)
    objects = detector.objects(cv2.dilate(saliency, np.ones((5, 5))), frame)
    header, body = detector.point_cloud(frame, objects).split(b"end_header\n")
    kinds = {"float": "<f4", "uchar": "u1", "uint": "<u4"}
    fields = [line.split()[1:] for line in header.decode().splitlines() if "property" in line]
    points = np.frombuffer(body, [(name, kinds[kind]) for kind, name in fields])
    assert b"element vertex 2400\n" in header and len(points) == 2400
    assert [points[axis].mean() for axis in "xyz"] == pytest.approx([-0.16, 0.02, 0.6], abs=1e-5)
    assert set(points[["red", "green", "blue"]].tolist()) == {(200, 50, 10)}


@settings(max_examples=60)
@given(arrays(bool, st.tuples(st.integers(1, 70), st.integers(1, 70))).filter(np.any))
def test_run_lengths_are_those_of_pycocotools(mask):
    columns = np.flatnonzero(mask.any(axis=0))
    expected = coco.encode(np.asfortranarray(mask, np.uint8))
    assert run_lengths(mask, columns[0], columns[-1] + 1) == {
        "size": expected["size"],
        "counts": expected["counts"].decode(),
    }


@given(st.integers(0, 2**32), st.integers(1, 700), st.integers(1, 90))
def test_any_map_and_depth_give_disjoint_objects_and_finite_json(seed, height, width):
    random = np.random.default_rng(seed)
    saliency = cv2.resize(random.random((5, 5), np.float32), (width, height))
    depth = random.choice(np.float32([0, np.nan, np.inf, -1, 0.5, 1, 2, 1e10]), (4, 3))
    frame = Frame(np.zeros((height, width, 3), np.uint8), depth)
    objects = Detector((90, 90, width / 2, height / 2), 1).objects(saliency, frame)
    json.dumps([each.to_dict() for each in objects], allow_nan=False)
    assert np.all(sum(each.mask.astype(int) for each in objects) <= (saliency > 0.5))
    assert [each.mask.sum() for each in objects] == sorted((o.area for o in objects), reverse=True)
    assert draw_objects(frame.photo, objects).any() == bool(objects)


MATRIX = "[610, 0, 321, 0, 612, 243, 0, 0, 1]"
CALIBRATIONS = {
    "ros": f"image_width: 640\nimage_height: 480\ncamera_matrix:\n  rows: 3\n  data: {MATRIX}",
    "topic_echo": f"height: 480\nwidth: 640\nK: {MATRIX}\n---\nheight: 480\n",
    "opencv": "%YAML:1.0\n---\nimage_width: 640\nimage_height: 480\n"
    f"camera_matrix: !!opencv-matrix\n   dt: d\n   data: {MATRIX}",
    "open3d": '{\n\t"width": 640, "height": 480,\n'
    '\t"intrinsic_matrix": [610, 0, 0, 0, 612, 0, 321, 243, 1]}',
    "realsense": '{"depth": {"fx": 380, "fy": 380, "ppx": 320, "ppy": 240}, "color": '
    '{"width": 640, "height": 480, "fx": 610, "fy": 612, "ppx": 321, "ppy": 243}}',
}


@pytest.mark.parametrize("tool", CALIBRATIONS)
def test_calibration_files_are_read_and_follow_the_resolution(tmp_path, tool):
    (tmp_path / "camera").write_text(CALIBRATIONS[tool])
    camera = read_intrinsics(str(tmp_path / "camera"))
    assert camera == (610, 612, 321, 243, 640, 480)
    assert camera.for_image(240, 320)[:4] == (305, 306, 160.25, 121.25)
    with pytest.raises(UserError, match="another shape"):
        camera.for_image(720, 1280)


@pytest.mark.parametrize(
    "text", [b"", b"{", b"K: [1, 2]", b"a: [", b"\xff\xd8", b'{"k": {"a": 1}}']
)
def test_a_file_without_a_camera_is_named(tmp_path, text):
    (tmp_path / "camera.yaml").write_bytes(text)
    with pytest.raises(UserError, match=r"camera\.yaml"):
        read_intrinsics(tmp_path / "camera.yaml")
