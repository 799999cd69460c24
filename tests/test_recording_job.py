import json

import av
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from tests.support.bags import COLOUR, DEPTH, START, Bag
from tests.support.stand_in_model import FindsRed, two_boards
from tf_rgbd_sod.errors import UserError
from tf_rgbd_sod.inference.predictor import Predictor
from tf_rgbd_sod.io.png import write_png

COUNT = 8


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setattr(Predictor, "load", lambda *_: Predictor(FindsRed()))


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    with Bag(tmp_path_factory.mktemp("bag"), "ros1") as bag:
        bag.info(COLOUR, (96, 128))
        for index in range(COUNT):
            photo, depth = two_boards(2 * index)
            bag.image(COLOUR, index / 10, photo, "rgb8")
            bag.image(DEPTH, index / 10, depth, "16UC1")
    return bag.path


@pytest.fixture
def folder(tmp_path):
    for index in range(COUNT):
        for role, image in zip(("rgb", "depth"), two_boards(2 * index), strict=True):
            write_png(tmp_path / "take" / role / f"{index}.png", image)
    return tmp_path / "take"


def lines(output):
    return [json.loads(line) for line in (output / "objects.jsonl").read_text().splitlines()]


@pytest.mark.filterwarnings("ignore:__array__ implementation")  # inside pycocotools
def test_a_bag_needs_no_flags_to_give_lines_in_metres_maps_and_a_video(cli, bag, tmp_path):
    cli("predict", recording=bag, output=tmp_path, extras="map,video,cloud")
    found = lines(tmp_path)
    assert [line["time"] for line in found] == pytest.approx(
        START + np.arange(COUNT) / 10, abs=1e-5
    )
    for index, line in enumerate(found):
        far, near = line["objects"]
        assert (line["frame"], far["id"], near["id"], far["distance"]) == (index, 1, 2, 2)
        x = (19.5 + 2 * index - 64) / 200
        assert near["position"] == pytest.approx([x, -0.0925, 0.5], abs=0.004)
        grey = np.asarray(Image.open(tmp_path / "map" / f"{line['name']}.png"))
        assert ((coco.decode(far["mask"]) | coco.decode(near["mask"])) == (grey > 127)).all()
    assert len(list(tmp_path.glob("cloud/*.ply"))) == COUNT
    with av.open(tmp_path / "overlay.mp4") as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        assert len(list(video.decode(video=0))) == COUNT


def test_the_working_range_takes_a_bags_unit_but_never_guesses_a_folders(cli, bag, folder):
    output = folder / "out"
    assert "--depth_scale" in cli(
        "predict", recording=folder, output=output, max_distance=1, status=1
    )
    assert not output.exists()
    cli("predict", recording=bag, output=output, max_distance=1)
    assert [[each["distance"] for each in line["objects"]] for line in lines(output)] == [
        [0.5]
    ] * COUNT


def test_a_truncated_bag_keeps_its_first_frames_and_says_so(cli, bag, tmp_path):
    (tmp_path / "cut.bag").write_bytes(bag.read_bytes()[: bag.stat().st_size * 6 // 11])
    printed = cli("predict", recording=tmp_path / "cut.bag", output=tmp_path, status=1)
    assert "truncated" in printed and len(lines(tmp_path)) == COUNT // 2


def test_a_damaged_frame_has_a_line_with_its_error_and_ids_go_on(cli, folder):
    for index in (0, 3, 7):
        (folder / "rgb" / f"{index}.png").write_bytes(b"\x89PNG")
    for _ in range(2):  # the second run must not read the first one's maps
        assert "3.png" in cli(
            "predict", recording=folder, output=folder / "out", extras="map", status=1
        )
        found = lines(folder / "out")
        assert [line["name"] for line in found if "error" in line] == ["0", "3", "7"]
        assert len(found) == COUNT and {o["id"] for line in found for o in line["objects"]} == {
            1,
            2,
        }


def test_an_interrupted_job_keeps_its_lines_and_its_video(cli, bag, tmp_path, monkeypatch):
    def interrupted(steps, *_):
        yield from (next(steps) for _ in range(3))
        raise KeyboardInterrupt

    monkeypatch.setattr("tf_rgbd_sod.progress.track", interrupted)
    cli("predict", recording=bag, output=tmp_path, extras="video", status=130)
    with av.open(tmp_path / "overlay.mp4") as video:
        assert len(list(video.decode(video=0))) == len(lines(tmp_path)) == 3


def test_the_users_own_file_is_spared(cli, bag, tmp_path):
    (tmp_path / "objects.jsonl").write_text("mine")
    assert "--overwrite" in cli("predict", recording=bag, output=tmp_path, status=1)
    assert (tmp_path / "objects.jsonl").read_text() == "mine"


def test_a_list_gives_what_a_camera_does_up_to_its_first_bad_frame():
    model, frames = Predictor(FindsRed()), [two_boards(2 * index) for index in range(COUNT)]
    results = model.track([*frames, b"no picture", *frames])
    for live in model.track(iter(frames)):
        assert next(results).to_dict() == live.to_dict()
    with pytest.raises(UserError):
        next(results)


def test_a_camera_is_never_read_ahead_and_gives_what_its_recording_does(folder):
    model, taken = Predictor(FindsRed()), []
    camera = (taken.append(index) or two_boards(2 * index) for index in range(COUNT))
    pairs = zip(
        model.track(camera, depth_scale=0.001), model.track(folder, depth_scale=0.001), strict=True
    )
    for count, (live, recorded) in enumerate(pairs, 1):
        assert len(taken) == count and len(live.objects) == 2
        assert live.to_dict() == recorded.to_dict()
