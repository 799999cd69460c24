"""The tables of an evaluation."""

from typing import Any

from tf_rgbd_sod.evaluation.formats import Table
from tf_rgbd_sod.evaluation.results import CURVES, PER_IMAGE, TITLES, Result, interval

_NAMES = {"dataset": "data set", "method": "method"}


def metrics(summaries: list[dict[str, Any]]) -> Table:
    best = set()
    for index, row in enumerate(summaries):
        rivals = [other for other in summaries if other["dataset"] == row["dataset"]]
        for key in TITLES if len(rivals) > 1 else ():
            if row[key] == (min if key == "mae" else max)(other[key] for other in rivals):
                best.add((index, key))
    return Table("Scores", _NAMES | {"images": "images"} | TITLES, summaries, best)


def intervals(results: list[Result]) -> Table:
    keys = ("s_measure", "mae")
    columns = {f"{key}_{end}": f"{TITLES[key]} {end}" for key in keys for end in ("low", "high")}
    rows = []
    for result in results:
        ends = [end for key in keys for end in interval(result.per_image[key])]
        rows.append(_names(result) | dict(zip(columns, ends, strict=True)))
    return Table("95% bootstrap intervals", _NAMES | columns, rows)


def robustness(rows: list[dict[str, Any]]) -> Table:
    columns = {"condition": "condition", "s_measure": "S", "mae": "MAE", "s_change": "S change"}
    columns |= {"s_change_low": "95% low", "s_change_high": "95% high"}
    return Table("Robustness", _NAMES | columns, rows)


def per_image(results: list[Result]) -> Table:
    rows = [
        _names(result) | {"image": case.lead.stem} | {k: v[i] for k, v in result.per_image.items()}
        for result in results
        for i, case in enumerate(result.benchmark.cases)
    ]
    return Table("Per image", _NAMES | {key: key for key in ("image", *PER_IMAGE)}, rows)


def curves(results: list[Result]) -> Table:
    rows = [
        _names(result) | {"threshold": i} | dict(zip(CURVES, map(float, values), strict=True))
        for result in results
        for i, values in enumerate(zip(*map(result.curve, CURVES), strict=True))
    ]
    return Table("Curves", _NAMES | {key: key for key in ("threshold", *CURVES)}, rows)


def _names(result: Result) -> dict[str, Any]:
    return {"dataset": result.benchmark.name, "method": result.method}
