"""Score models and saved maps on data sets, with tables, curves and a report."""

from tf_rgbd_sod.cli import startup
from tf_rgbd_sod.evaluation.config import EvaluationConfig as Flags


def run(flags: Flags) -> None:
    startup.quiet_codecs()
    if flags.models:
        startup.load_tensorflow()
    from rich.console import Console

    from tf_rgbd_sod.evaluation.evaluate import evaluate

    for table in evaluate(flags):
        Console(width=400).print(table.screen())  # wider than any terminal: digits are never cut
    print(f"The report is {flags.output}/report.html")
