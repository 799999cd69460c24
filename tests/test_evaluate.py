import collections
import csv
import html.parser
import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.references import shared
from tf_rgbd_sod import api
from tf_rgbd_sod.datasets.samples import Sample
from tf_rgbd_sod.errors import UserError
from tf_rgbd_sod.evaluation import figures
from tf_rgbd_sod.evaluation.conditions import corrupted
from tf_rgbd_sod.evaluation.metrics import score
from tf_rgbd_sod.evaluation.results import Evaluation
from tf_rgbd_sod.inference.predictor import Predictor
from tf_rgbd_sod.inference.runtimes.base import Runtime
from tf_rgbd_sod.io import reading
from tf_rgbd_sod.io.depth import valid_depth
from tf_rgbd_sod.io.reading import Frame
from tf_rgbd_sod.models.config import Provenance
from tf_rgbd_sod.processing.config import Preprocessing

HOSTILE = "=<img src=x>$a_{b}&\\c|[red]%"
NAMES = [f"day{day}/{index}" for day in (1, 2) for index in range(6)]


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), image)


def box(index):
    mask = np.zeros((48, 64), bool)
    mask[12:30, 8 + 2 * index : 30 + 2 * index] = True
    return mask


@pytest.fixture
def data(tmp_path):
    """A box before a floor, in two subfolders whose files have the same names. Near is low."""
    root, floor = tmp_path / "boxes", np.linspace(3000, 2400, 48)[:, None]
    for index, name in enumerate(NAMES):
        save(root / f"RGB/{name}.png", np.full((48, 64, 3), 100 + index, np.uint8))
        save(root / f"depth/{name}.png", np.uint16(np.where(box(index), 1000, floor)))
        save(root / f"GT/{name}.png", box(index) * np.uint8(255))
    return root


class Nearness(Runtime):
    """Marks what is near, so a right map shows that it got the right depth and polarity."""

    description = "a stand-in"
    preprocessing, provenance = Preprocessing(32), Provenance(depth_optional=True)

    def run(self, batch):
        return batch["depth"] ** 3


@pytest.fixture
def runtime(monkeypatch):
    runtime = Nearness()
    monkeypatch.setattr(Predictor, "load", lambda *_: Predictor(runtime))
    return runtime


@pytest.fixture
def grids(monkeypatch):
    """The captions and rows of each grid of pictures. Not drawing them saves most of the time."""
    drawn, blank = [], figures.Drawing(b"png", b"pdf")
    monkeypatch.setattr(figures, "curves", lambda *_, **__: blank)
    monkeypatch.setattr(figures, "grid", lambda *grid: drawn.append(grid) or blank)
    return drawn


@pytest.fixture
def evaluate(data, tmp_path, runtime, grids):
    return lambda **flags: api.evaluate(**{"data": data, "output": tmp_path / "out", **flags})


def test_the_reference_figures_on_real_maps(tmp_path, grids):
    root = shared("data/metric-check")
    (found,) = api.evaluate(predictions=root / "Method_1", masks=root / "GT", output=tmp_path)
    expected = {"method": "Method_1", "dataset": "GT", "images": 16, "mae": 0.021565}
    expected |= {"s_measure": 0.926112, "weighted_f": 0.890953}
    expected |= {"max_f": 0.921777, "mean_f": 0.902277, "adaptive_f": 0.895120}
    expected |= {"max_e": 0.973747, "mean_e": 0.964987, "adaptive_e": 0.970638}
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=2e-6)


def test_a_model_scores_exactly_as_its_saved_maps_do(scenes, tmp_path, cli):
    saved, perfect, output = tmp_path / "saved", tmp_path / HOSTILE, tmp_path / "out"
    cli("predict", rgb=scenes / "RGB", depth=scenes / "depth", output=saved / "scenes")
    shutil.copytree(scenes / "GT", perfect / "SCENES")
    flags = {"data": scenes, "predictions": f"{saved},{perfect}", "output": output}
    printed = cli("evaluate", model="lite", **flags)
    model, maps, truth = json.loads((output / "metrics.json").read_text())
    assert HOSTILE in printed
    assert "CPU" in model["runtime"]
    assert model.pop("runtime") in printed
    assert model | {"method": "saved"} == maps
    assert (truth["method"], truth["mae"], truth["s_measure"]) == (HOSTILE, 0, pytest.approx(1))

    assert [row["best"][:13] for row in rows(output / "metrics.csv")] == ["", "", "mae s_measure"]
    per_image = [float(row["s_measure"]) for row in rows(output / "per_image.csv")[:20]]
    assert np.mean(per_image) == pytest.approx(model["s_measure"])
    bounds = rows(output / "intervals.csv")[0]
    assert float(bounds["s_measure_low"]) < model["s_measure"] < float(bounds["s_measure_high"])
    for name in ("comparison", "pr_curves", "f_curves"):
        assert (output / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert cv2.imread(str(output / f"{name}.png")).std() > 0

    sources, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda _, attributes: sources.extend(
        v for k, v in attributes if k == "src"
    )
    parser.feed((output / "report.html").read_text())
    assert len(sources) == 3 + 3 * 8 * 5
    assert all(source.startswith("data:image/") for source in sources)

    (saved / "scenes/00004.png").unlink()
    assert "00004.png: no map" in cli("evaluate", **flags, status=1)


def test_subfolders_are_mirrored_and_the_result_is_read_back(evaluate, data, tmp_path):
    found = evaluate()
    (result,), maps = found.results, tmp_path / "out/maps/lite"
    assert result.images == NAMES
    by_hand = [score(maps / f"boxes/{name}.png", box(i)).s_measure for i, name in enumerate(NAMES)]
    assert result.per_image["s_measure"] == by_hand
    assert found["lite", "boxes"]["s_measure"] == found[0]["s_measure"] > 0.9

    loaded = Evaluation.load(found.output)
    assert list(loaded) == list(found)
    assert loaded.results[0].summary() == pytest.approx(result.summary())
    again = evaluate(
        data=None, masks=data / "GT", predictions=maps / "boxes", output=tmp_path / "b"
    )
    assert again.results[0].per_image == result.per_image


def test_an_output_among_the_inputs_is_not_read_back(evaluate, data):
    for _ in range(2):
        assert evaluate(output=data / "scores")[0]["images"] == 12
    maps = {"data": None, "masks": data / "GT", "predictions": data / "scores/maps/lite/boxes"}
    for _ in range(2):
        assert evaluate(**maps, output=data / "GT/scores")[0]["images"] == 12


def test_annotations_are_masks_and_labels_choose_among_them(evaluate, data):
    from_pictures = evaluate()[0]["s_measure"]
    for index, name in enumerate(NAMES):
        left = 8 + 2 * index
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": corners}
            for label, corners in (
                ("box", [[left, 12], [left + 21, 29]]),
                ("rug", [[0, 35], [60, 45]]),
            )
        ]
        size = {"imageHeight": 48, "imageWidth": 64, "imagePath": f"{index % 6}.png"}
        (data / f"GT/{name}.png").unlink()
        (data / f"GT/{name}.json").write_text(json.dumps({"shapes": shapes, **size}))
    assert evaluate(labels="box")[0]["s_measure"] == pytest.approx(from_pictures, abs=0.02)
    assert evaluate(labels="box,rug", depth_near="low")[0]["s_measure"] < from_pictures - 0.2


def test_maps_of_another_size_are_scored_at_the_masks(evaluate, tmp_path):
    for index, name in enumerate(NAMES):
        save(tmp_path / f"big/boxes/{name}.png", np.uint8(box(index).repeat(2, 0).repeat(2, 1)))
    assert evaluate(predictions=tmp_path / "big")[0]["mae"] == 0


def test_each_file_is_decoded_once_even_under_conditions(evaluate, data, monkeypatch):
    opened = collections.Counter()

    def counting(read):
        return lambda source, *rest: opened.update([source]) or read(source, *rest)

    for name in ("read_photo", "read_depth", "_decode_picture"):
        monkeypatch.setattr(reading, name, counting(getattr(reading, name)))
    found = evaluate(robustness=True, conditions="missing,inverted")
    assert opened == dict.fromkeys(data.rglob("*.png"), 1)  # and no map is read back
    as_is, missing, inverted = (row["s_change"] for row in found.tables["robustness"].rows)
    assert inverted < missing < as_is == 0


def test_polarity_is_measured_or_given_and_never_guessed(evaluate, data, tmp_path):
    right = evaluate()[0]["s_measure"]
    assert json.loads((tmp_path / "out/polarity.json").read_text())["boxes"]["near"] == "low"
    assert evaluate(depth_near="high")[0]["s_measure"] < 0.3

    def invert(day):
        for path in (data / "depth" / day).iterdir():
            save(path, 4000 - cv2.imread(str(path), cv2.IMREAD_UNCHANGED))

    invert("day1")
    with pytest.raises(UserError, match="depth_near"):
        evaluate()
    invert("day2")
    assert evaluate()[0]["s_measure"] == pytest.approx(right, abs=0.01)


def test_trained_photos_are_refused(evaluate, data, runtime):
    digest = Sample(data / "RGB/day2/3.png").read().digest
    runtime.provenance = replace(runtime.provenance, trained_on=(digest,))
    with pytest.raises(UserError, match=r"(?m)trained on these photos.*\n.*day2/3.png$"):
        evaluate()
    assert evaluate(allow_trained_photos=True)[0]["images"] == 12


def test_unregistered_depth_needs_trust(evaluate, data):
    path = data / "depth/day1/2.png"
    save(path, cv2.resize(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), (96, 48)))
    with pytest.raises(UserError, match="trust_depth"):
        evaluate()
    assert evaluate(trust_depth=True)[0]["s_measure"] > 0.9


def test_a_file_that_goes_bad_leaves_no_stale_map_and_no_new_score(evaluate, data, tmp_path):
    first = evaluate()
    for name in ("day1/3", "day2/5"):
        (data / f"RGB/{name}.png").write_bytes(b"not a picture")
    with pytest.raises(UserError, match=r"(?s)day1/3.png.*day2/5.png"):
        evaluate(depth_near="high")
    assert list(Evaluation.load(first.output)) == list(first)
    left = [name for name in NAMES if (tmp_path / f"out/maps/lite/boxes/{name}.png").exists()]
    assert left == NAMES[:3]


@pytest.mark.parametrize("name", ["metrics.csv", "comparison.pdf", "maps/lite/boxes/day2/5.png"])
def test_a_users_file_is_replaced_only_on_request(evaluate, tmp_path, name):
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    with pytest.raises(UserError, match="overwrite"):
        evaluate()
    assert [path for path in (tmp_path / "out").rglob("*") if path.is_file()] == [theirs]
    assert theirs.read_text() == "mine"
    evaluate(overwrite=True)
    assert theirs.read_bytes() != b"mine"


def test_a_rerun_clears_our_leftovers_and_spares_the_users(evaluate, tmp_path):
    evaluate(robustness=True, conditions="swapped")
    (tmp_path / "out/robustness.md").write_text("my notes")
    evaluate(overwrite=True)
    assert [path.name for path in (tmp_path / "out").glob("robustness.*")] == ["robustness.md"]
    with pytest.raises(UserError, match="files that it reads"):
        evaluate(model="lite", predictions=tmp_path / "out/maps" / "lite", overwrite=True)


def test_the_figure_shows_where_methods_differ_or_what_is_named(evaluate, data, tmp_path, grids):
    for method in ("a", "b"):
        shutil.copytree(data / "GT", tmp_path / method / "boxes")
    save(tmp_path / "b/boxes/day2/1.png", box(0) * np.uint8(255))
    save(tmp_path / "b/boxes/day1/1.png", box(0) * np.uint8(255))
    methods = [tmp_path / "a", tmp_path / "b"]
    evaluate(predictions=methods)
    captions, shown = grids.pop()
    assert captions == ["photo", "depth", "mask", "a", "b"]
    assert [row.label for row in shown[:2]] == ["boxes/day2/1", "boxes/day1/1"]
    photo, _, mask, right, wrong = (tile[2::5, 2::5, 0] for tile in shown[0].tiles)
    assert np.all(photo == 107)
    np.testing.assert_array_equal([mask > 0, right > 0, wrong > 0], [box(7), box(7), box(0)])

    evaluate(predictions=methods, show="day2/4.png,boxes/day1/0")
    assert [row.label for row in grids.pop()[1]] == ["boxes/day2/4", "boxes/day1/0"]
    with pytest.raises(UserError, match="no image is named day3"):
        evaluate(predictions=methods, show="day3")


def test_published_rows_follow_ours_with_a_warning(data, tmp_path, runtime, grids, cli):
    flags = {"data": data.rename(tmp_path / "NLPR_test"), "output": tmp_path / "out"}
    printed = cli("evaluate", **flags, published="cmms")
    assert "warning: NLPR_test has 12 images here and 300 in the paper" in printed
    head, _, ours, section, theirs = (tmp_path / "out/metrics.md").read_text().splitlines()[:5]
    assert [each.split("<br>")[1] for each in head.split("|")[2:-1]] == ["max F↑ ", "MAE↓ ", "S↑ "]
    assert (ours[:6], section[:12], theirs[:6]) == ("| lite", "| *Published", "| cmMS")
    quoted = rows(tmp_path / "out/metrics.csv")[1]
    assert (quoted["published"], quoted["s_measure"], quoted["max_e"]) == ("cmms", "0.8999", "")


def test_each_condition_does_what_its_name_says():
    depth = np.tile(np.linspace(1000, 2000, 200, dtype=np.float32), (100, 1))
    frame = Frame(np.full((100, 200, 3), 250, np.uint8), depth)

    def under(condition):
        return corrupted(frame, condition, np.random.default_rng(0))

    np.testing.assert_allclose(under("inverted").depth, depth[:, ::-1], rtol=1e-5)
    np.testing.assert_array_equal(under("shifted").depth[:, 3:], depth[:, :-3])
    assert np.std(under("noisy").depth - depth) == pytest.approx(50, rel=0.1)
    assert valid_depth(under("holed").depth).mean() == pytest.approx(0.75, abs=0.02)
    assert under("dark").photo.mean() == pytest.approx(5, abs=0.1)
    assert np.ptp(under("dark_missing").depth) == 0
