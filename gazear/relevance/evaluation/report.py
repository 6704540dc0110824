"""An evaluation as one HTML page that needs nothing from outside."""

import io
from collections.abc import Iterable
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from gazear.relevance.evaluation.methods import BASELINES, MODELS, PRIOR
from gazear.relevance.evaluation.protocol import MOST_TEST, MOST_TRAINING
from gazear.relevance.evaluation.result import MEASURES, MOST_FALSE_PER_MINUTE, Evaluation, calibration

_COLOURS = dict(
    zip(
        MODELS + BASELINES,
        ["#0072b2", "#d55e00", "#cc79a7", "#000000", "#009e73", "#e69f00", "#888888", "#bbbbbb"],
        strict=True,
    )
)
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2024; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { overflow-wrap: anywhere } h2 { margin-top: 2.2rem } svg { width: 100%; height: auto }
ul { background: #eef5fb; border-radius: 8px; padding: 1rem 1rem 1rem 2rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums } .wide { overflow-x: auto }
th, td { padding: .25rem .9rem; text-align: right; border-bottom: 1px solid #dde1e5 }
th:first-child, td:first-child { text-align: left } p { color: #454c54 }
"""


def report_html(result: Evaluation, title: str) -> str:
    windows = result.window_aucs[~np.isnan(result.window_aucs)]
    threshold = f"{result.dwell_threshold_s:.2g} s" if np.isfinite(result.dwell_threshold_s) else "never"
    whole = [[name, *(f"{value:.3f}" for value in result.measures[name][:, -1].mean(0))] for name in _COLOURS]
    tests = [
        [f"{name}, {measure}", *(f"{result.p_value(name, baseline, measure):.2g}" for baseline in BASELINES)]
        for name in MODELS
        for measure in MEASURES
    ]
    by_delay = [
        [name, *(f"{result.p_value(name, PRIOR, delay=index):.2g}" for index in range(len(result.delays_s)))]
        for name in MODELS
    ]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Relevance in {escape(title)}</title><style>{_STYLE}</style>
<h1>Relevance in {escape(title)}</h1>
<p>{result.sessions:,} labelled sessions, {result.relevant:,} of them relevant, from {result.people:,}
{"person" if result.people == 1 else "people"} over {result.minutes:,.0f} minutes. Figures are means over
{result.splits} splits: {result.method}. Each uses at most {MOST_TRAINING:,} sessions for training (600 for gp and
svm) and {MOST_TEST:,} for testing.</p>
<ul>{"".join(f"<li>{escape(line)}</li>" for line in result.verdict())}</ul>
<h2>Against delay</h2><p>Each session is cut that long after its start; a shorter one is used whole.</p>
{_against_delay(result)}
<h2>Whole sessions</h2>{_table(["", *MEASURES], whole)}
<p>Models say "relevant" above a probability of 0.5. The dwell threshold found by line search is {threshold}.</p>
{_curves(result)}
<h2>Calibration and false triggers</h2>{_in_use(result)}
<h2>Wilcoxon signed-rank tests</h2>
<p>One-sided p-values that a model is better on whole sessions. Splits overlap, so these are optimistic.</p>
{_table(["", *BASELINES], tests)}<p>The same for AUC against {PRIOR}, by delay:</p>
{_table(["", *_delay_names(result)], by_delay)}
<h2>Second by second</h2><p>Telling the 1 s window that holds the press from all others, the gp's AUC is
{f"{windows.mean():.3f}, where chance is 0.5" if len(windows) else "unknown: there are too few presses"}.</p>
</html>"""


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    def line(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f'<div class="wide"><table>{line(header, "th")}{"".join(line(row, "td") for row in rows)}</table></div>'


def _delay_names(result: Evaluation) -> list[str]:
    return [*(f"{delay_s:g} s" for delay_s in result.delays_s[:-1]), "whole"]


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = list(figure.subplots(1, count))
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def _svg(figure: Figure) -> str:
    figure.savefig(text := io.StringIO(), format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def _against_delay(result: Evaluation) -> str:
    figure, panels = _panels(len(MEASURES))
    for index, (panel, measure) in enumerate(zip(panels, MEASURES, strict=True)):
        for name, colour in _COLOURS.items():
            means = result.measures[name][:, :, index].mean(0)
            panel.plot(
                _delay_names(result), means, "o-" if name in MODELS else "--", color=colour, label=name, markersize=4
            )
        panel.set(title=measure, xlabel="delay")
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=len(_COLOURS),
        frameon=False,
        columnspacing=1,
    )
    return _svg(figure)


def _curves(result: Evaluation) -> str:
    figure, (roc, precise) = _panels(2)
    for name in list(_COLOURS)[:-2]:
        scores, style = result.scores[name][-1], "-" if name in MODELS else "--"
        roc.plot(*roc_curve(result.labels, scores)[:2], style, color=_COLOURS[name], label=name)
        precision, recall, _ = precision_recall_curve(result.labels, scores)
        precise.plot(recall[:-1], precision[:-1], style, color=_COLOURS[name])
    roc.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    precise.axhline(result.labels.mean(), linestyle=":", color="grey")
    roc.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    precise.set(title="Precision and recall", xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    roc.legend(frameon=False)
    return _svg(figure)


def _in_use(result: Evaluation) -> str:
    figure, (reliable, false, found) = _panels(3)
    for name in (*MODELS, PRIOR):
        rows, error = calibration(result.scores[name][-1], result.labels)
        reliable.plot(
            *rows[rows[:, 2] >= 10, :2].T, "o-", color=_COLOURS[name], label=f"{name}: error {error:.3f}", markersize=4
        )
    reliable.plot([0, 1], [0, 1], ":", color="grey")
    reliable.set(title="Calibration", xlabel="predicted probability", ylabel="share that is relevant")
    operations = np.array(result.operations())
    for delay_s in result.delays_s[:-1]:
        _, thresholds, _, recalls, rates = operations[operations[:, 0] == delay_s].T
        false.plot(thresholds, rates, label=f"delay {delay_s:g} s")
        found.plot(thresholds, recalls)
    false.axhline(MOST_FALSE_PER_MINUTE, linestyle=":", color="grey")
    false.set_yscale("symlog", linthresh=1)
    false.yaxis.set_major_formatter("{x:g}")
    false.set(title="auto: false triggers a minute", xlabel="threshold", ylim=(0, None))
    found.set(title="auto: share of relevant sessions fired", xlabel="threshold", ylim=(0, 1.02))
    for panel in (reliable, false):
        panel.legend(frameon=False, fontsize="small")
    return _svg(figure)
