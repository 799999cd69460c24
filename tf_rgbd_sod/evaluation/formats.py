"""One table in five formats. Names stay text in each: never a formula, markup or a command."""

import csv
import html
import io
import re
from dataclasses import dataclass, field

import rich.box
import rich.table
import rich.text

Cell = str | int | float

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}


@dataclass(frozen=True)
class Table:
    title: str
    columns: dict[str, str]  # key -> heading
    rows: list[dict[str, Cell]]
    best: set[tuple[int, str]] = field(default_factory=set)  # (row, key)

    def csv(self) -> str:
        """Numbers stay numbers, so the best values are marked in a column of their own."""
        file = io.StringIO()
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*self.columns, *["best"] * bool(self.best)])
        for index, row in enumerate(self.rows):
            marks = " ".join(key for key in self.columns if (index, key) in self.best)
            writer.writerow(
                [*(_inert(row[key]) for key in self.columns), *[marks] * bool(self.best)]
            )
        return file.getvalue()

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_\[\]|~$!])", r"\\\1", html.escape(text, quote=False))

        rule = ["--:" if is_number else "---" for is_number in self._numeric()]
        body = [[f"**{t}**" if best else escape(t) for t, best in row] for row in self._cells()]
        return "".join(f"| {' | '.join(row)} |\n" for row in [self.columns.values(), rule, *body])

    def latex(self) -> str:
        def line(cells: list[tuple[str, bool]]) -> str:
            texts = (("".join(_LATEX.get(c, c) for c in text), best) for text, best in cells)
            return " & ".join(rf"\textbf{{{t}}}" if best else t for t, best in texts) + r" \\"

        layout = "".join("r" if is_number else "l" for is_number in self._numeric())
        head = line([(heading, False) for heading in self.columns.values()])
        lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline", head, r"\hline"]
        return "\n".join([*lines, *map(line, self._cells()), r"\hline", r"\end{tabular}", ""])

    def html(self) -> str:
        def line(tag: str, cells: list[tuple[str, bool]]) -> str:
            return "".join(
                f'<{tag} class="{"number" * is_number}{" best" * best}">{html.escape(text)}</{tag}>'
                for (text, best), is_number in zip(cells, self._numeric(), strict=True)
            )

        lines = [line("th", [(heading, False) for heading in self.columns.values()])]
        lines += [line("td", row) for row in self._cells()]
        return f"<table>{''.join(f'<tr>{each}</tr>' for each in lines)}</table>"

    def screen(self) -> rich.table.Table:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
        for heading, is_number in zip(self.columns.values(), self._numeric(), strict=True):
            table.add_column(
                heading.replace(" ", "\n", 1), justify="right" if is_number else "left"
            )
        for row in self._cells():
            table.add_row(*(rich.text.Text("*" * best + text, "bold" * best) for text, best in row))
        return table

    def _numeric(self) -> list[bool]:
        return [not isinstance(self.rows[0][key], str) for key in self.columns]

    def _cells(self) -> list[list[tuple[str, bool]]]:
        return [
            [(_shown(row[key]), (index, key) in self.best) for key in self.columns]
            for index, row in enumerate(self.rows)
        ]


def _shown(cell: Cell) -> str:
    return f"{cell:.4f}" if isinstance(cell, float) else " ".join(str(cell).split())


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
