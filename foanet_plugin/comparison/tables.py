"""One table of scores and costs, as Markdown, LaTeX and CSV. Names stay text in all three."""

import csv
import io
import re
from collections.abc import Callable
from statistics import fmean, stdev
from typing import NamedTuple

from foanet_plugin.comparison.costs import Cost
from foanet_plugin.comparison.reuse import Scores
from foanet_plugin.comparison.sets import ComparedSet
from foanet_plugin.evaluation.results import as_text
from foanet_plugin.metrics.measures import Measure

_COSTS = {"Parameters (M)": 1e-6, "Multiply-adds (G)": 1e-9, "Latency (ms)": 1e3}
_LATEX = {letter: "\\" + letter for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{letter: "{" + letter + "}" for letter in "[]*`"},  # Options of \\, and ligatures.
}


class _Cell(NamedTuple):
    mean: str = ""
    spread: str = ""
    rank: int = 0  # 1 is the best, 2 the second best, and 0 any other.


class Table:
    """A row for each method, and a column for each metric of each set and for each cost."""

    def __init__(
        self, tests: list[ComparedSet], scores: Scores, costs: dict[str, Cost], conditions: str
    ) -> None:
        self.tests, self.names = tests, list(scores)
        self.columns = [(test, metric) for test in tests for metric in test.protocol.metrics]
        columns = [_column(scores, *column) for column in self.columns]
        self.cells = {name: [column[name] for column in columns] for name in scores}
        self.costs = {name: _shown(costs.get(name)) for name in scores}
        self.runs = {name: max(map(len, row.values())) for name, row in scores.items()}
        notes = [f"{test.name}: {len(test.pairs)} images; {test.protocol}." for test in tests]
        if seeded := [f"{count} of {name}" for name, count in self.runs.items() if count > 1]:
            notes.append(f"Mean and sample standard deviation over runs: {', '.join(seeded)}.")
        self.notes = " ".join(notes + [conditions] * bool(costs))

    def markdown(self) -> str:
        """The best is bold, and the second best is in italics."""
        arrows = {True: "↑", False: "↓", None: ""}
        heads = (
            _markdown(f"{t.name} {m.name} {arrows[m.higher_is_better]}") for t, m in self.columns
        )
        head = ["Method", *heads, *_COSTS]
        body = self._body(_markdown, " ± ", ("{}", "**{}**", "*{}*"), "-")
        rows = [head, [":--", *["--:"] * (len(head) - 1)], *body]
        lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        return f"{lines}\nThe best is bold and the second best italic. {_markdown(self.notes)}\n"

    def latex(self) -> str:
        """A float for ``\\input``, which needs booktabs."""
        groups, rules, first = [""], "", 2
        for test in self.tests:
            span = len(test.protocol.metrics)
            groups.append(rf"\multicolumn{{{span}}}{{c}}{{{_latex(test.name)}}}")
            rules, first = rules + rf"\cmidrule(lr){{{first}-{first + span - 1}}}", first + span
        arrows = {True: r" $\uparrow$", False: r" $\downarrow$", None: ""}
        heads = ["Method", *(_latex(m.name) + arrows[m.higher_is_better] for _, m in self.columns)]
        for cost in _COSTS:
            groups.append(cost.split()[0])
            heads.append(cost.split()[1])
        body = self._body(_latex, r" $\pm$ ", ("{}", r"\textbf{{{}}}", r"\underline{{{}}}"), "--")
        top, head, *rows = (" & ".join(row) + r" \\" for row in (groups, heads, *body))
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table*}[t]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{The best is bold and the second best underlined. {_latex(self.notes)}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{l{'r' * (len(heads) - 1)}}}",
            *(r"\toprule", top, rules, head, r"\midrule", *rows, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{table*}", ""),
        ]
        return "\n".join(lines)

    def csv(self) -> str:
        """Plain numbers. The spreads, the marks and the protocol have columns of their own."""
        heads = [f"{test.name} {metric.name}" for test, metric in self.columns]
        seeded = max(self.runs.values()) > 1
        spreads = [f"{head} std" for head in heads] * seeded
        writer = csv.writer(text := io.StringIO())
        marks = "Runs", "Best in", "Second in", "Protocol"
        writer.writerow(map(as_text, ["Method", *heads, *spreads, *_COSTS, *marks]))
        for name, cells in self.cells.items():
            ranked = list(zip(heads, cells, strict=True))
            wins = ("; ".join(head for head, cell in ranked if cell.rank == n) for n in (1, 2))
            numbers = [cell.mean for cell in cells] + [cell.spread for cell in cells] * seeded
            words = map(as_text, [*wins, self.notes])
            writer.writerow([as_text(name), *numbers, *self.costs[name], self.runs[name], *words])
        return text.getvalue()

    def _body(
        self, escape: Callable[[str], str], sign: str, marks: tuple[str, ...], blank: str
    ) -> list[list[str]]:
        def shown(cell: _Cell) -> str:
            return marks[cell.rank].format(cell.mean) + (cell.spread and sign + cell.spread)

        rows = (
            [escape(name), *map(shown, self.cells[name]), *self.costs[name]] for name in self.names
        )
        return [[text or blank for text in row] for row in rows]


def _column(scores: Scores, test: ComparedSet, metric: Measure) -> dict[str, _Cell]:
    """Scores that print alike share a rank."""
    cells, number = {}, f"{{:.{metric.decimals}f}}".format
    for name, row in scores.items():
        if values := [results.means[metric.name.lower()] for results in row.get(test, ())]:
            cells[name] = _Cell(number(fmean(values)), number(stdev(values)) if values[1:] else "")
    order = sorted({cell.mean for cell in cells.values()}, key=float)
    best_first = {True: order[::-1], False: order, None: []}[metric.higher_is_better]
    ranks = dict(zip(best_first, (1, 2), strict=False))
    ranked = {name: cell._replace(rank=ranks.get(cell.mean, 0)) for name, cell in cells.items()}
    return dict.fromkeys(scores, _Cell()) | ranked


def _shown(cost: Cost | None) -> list[str]:
    """Three significant figures."""
    each = zip(cost or [None] * len(_COSTS), _COSTS.values(), strict=True)
    return ["" if value is None else f"{float(f'{value * unit:.3g}'):g}" for value, unit in each]


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(str.maketrans(_LATEX)))
