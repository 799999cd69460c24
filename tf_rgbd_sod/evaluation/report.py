"""One self-contained HTML page: the tables, the figures, and the worst and best images."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import cv2
import numpy as np

from tf_rgbd_sod.evaluation import thumbnails
from tf_rgbd_sod.evaluation.benchmarks import Benchmark
from tf_rgbd_sod.evaluation.figures import Drawing
from tf_rgbd_sod.evaluation.formats import Table
from tf_rgbd_sod.evaluation.method_scores import MethodScores
from tf_rgbd_sod.evaluation.thumbnails import Thumbnails

_TITLES = {"comparison": "Maps", "pr_curves": "Precision and recall", "f_curves": "F-measure"}
_TILE_SCALE = 0.625  # a page may hold thousands of tiles
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>Saliency evaluation</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
.scrolls { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap;
  font-size: 13px; border-top: 2px solid; border-bottom: 2px solid }
th, td { padding: .2rem .45rem; text-align: left }
tr:has(th:not(.group)) { border-bottom: 1px solid }
.number { text-align: right }
.group { text-align: center }
.group:not(:empty) { background: linear-gradient(#888, #888) bottom / 92% 1px no-repeat }
.section { font-style: italic; border-top: 1px solid } .note { font-size: 13px; margin: .3rem 0 }
.figure { max-width: 100%; zoom: .55 }
summary { cursor: pointer; font-weight: bold; margin: .5rem 0 }
.tiles { display: flex; gap: 4px; margin-bottom: .8rem }
figure { margin: 0 } figure img { width: 100% }
figcaption { font-size: 12px; color: #555 }
</style><h1>Saliency evaluation</h1>
<p>Maps are stretched to 0..1 and scored at their mask's size. F uses &beta;&sup2; = 0.3, and
weighted F uses &beta; = 1. In each column the <b>best</b>, <u>second</u> and <i>third</i> values
are marked.</p>"""


def render(
    tables: Iterable[Table],
    drawings: Mapping[str, Drawing],
    results: Sequence[MethodScores],
    benchmarks: Sequence[Benchmark],
    inputs: Thumbnails,
) -> str:
    """`drawings` are keyed by their files' names."""
    parts = [_HEAD]
    parts += [f'<h2>{escape(t.title)}</h2><div class="scrolls">{t.html()}</div>' for t in tables]
    for name, drawing in drawings.items():
        title, source = escape(_TITLES.get(name, name)), _uri(drawing.png, "png")
        parts.append(f'<h2>{title}</h2><img class="figure" alt="{title}" src="{source}">')
    parts.append("<h2>Worst and best</h2><p>In the errors, red is falsely marked, blue missed.</p>")
    by_name = {benchmark.name: benchmark for benchmark in benchmarks}
    for result in results:
        for label, chosen in zip(("worst", "best"), thumbnails.extremes(result), strict=True):
            title = escape(f"{result.method} on {result.dataset}: the {label}")
            images = "".join(_image(result, by_name[result.dataset], i, inputs) for i in chosen)
            is_open = " open" * (result is results[0])
            parts.append(f"<details{is_open}><summary>{title}</summary>{images}</details>")
    return "\n".join([*parts, "</html>"])


def _image(result: MethodScores, benchmark: Benchmark, position: int, inputs: Thumbnails) -> str:
    sample = benchmark.samples[position]
    tiles = inputs.of(sample, benchmark.data.has_photos)
    truth, guess = tiles["mask"], inputs.beside(sample, result.maps[position])
    extra, missed = cv2.subtract(guess, truth)[..., 0], cv2.subtract(truth, guess)[..., 0]
    tiles |= {"prediction": guess, "error": np.dstack([extra, missed // 2, missed])}
    s, mae = (result.per_image[key][position] for key in ("s_measure", "mae"))
    figures = "".join(
        f'<figure><img alt="{name}" src="{_jpeg(tile)}"><figcaption>{name}</figcaption></figure>'
        for name, tile in tiles.items()
    )
    caption = escape(f"{result.images[position]}: S {s:.3f}, MAE {mae:.3f}")
    return f'<div>{caption}</div><div class="tiles">{figures}</div>'


def _jpeg(tile: np.ndarray) -> str:
    small = cv2.resize(tile, None, fx=_TILE_SCALE, fy=_TILE_SCALE, interpolation=cv2.INTER_AREA)
    return _uri(cv2.imencode(".jpg", small[..., ::-1])[1].tobytes(), "jpeg")


def _uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
