"""What a study found about each variant, as data, as a table and as a figure."""

import csv
import dataclasses
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from azero.base.figures import style
from azero.evaluation.ratings.table import as_text
from azero.players.names import PlayerSpec
from azero.studies.comparison import Difference, differences, interval_of
from azero.studies.plan import LIMITS, Plan, Variant
from azero.studies.rating import Stages
from azero.studies.runs import Run, spent
from azero.training.settings import Values

_AXES = {
    "cpu_time": "CPU seconds, without compilation",
    "steps": "Training steps",
    "simulations": "Simulations of self-play",
}
# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers serve in grey.
_COLOURS = "#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
_MARKERS = "osD^v<>PX"


@dataclass(frozen=True)
class Point:
    """A variant after one part of its budget: means over its seeds."""

    cpu_time: float  # seconds, without start-up and compilation
    steps: float
    simulations: float
    elo: float
    elo_interval: tuple[float, float] | None  # at 95%, across the seeds
    elos: list[float]  # of each seed


@dataclass(frozen=True)
class Finding:
    name: str
    settings: Values  # that make it this variant
    runs: list[Path]  # those that came to their end, in the order of `elos`
    failures: list[str]  # why each of the others did not
    points: list[Point]  # none if every run failed
    difference: Difference | None = None  # from the first variant


def findings_of(
    plan: Plan, runs: Sequence[Run], stages: Mapping[Path, Stages], elos: Mapping[str, float]
) -> list[Finding]:
    def point(players: Sequence[PlayerSpec]) -> Point:
        models = [player.model for player in players if player.model]
        used = {key: float(np.mean([spent(model, key) for model in models])) for key in LIMITS}
        own = [elos[player.identity] for player in players]
        return Point(**used, elo=float(np.mean(own)), elo_interval=interval_of(own), elos=own)

    def finding(variant: Variant) -> Finding:
        own = [run for run in runs if run.variant is variant]
        ended = [run.path for run in own if run.path in stages]
        by_stage = zip(*(stages[path] for path in ended), strict=True)
        points = [point(players) for players in by_stage]
        failures = [f"{run.path.name}: {run.failure}" for run in own if run.failure]
        return Finding(variant.name, variant.changes, ended, failures, points)

    first, *others = map(finding, plan.variants)
    finals = {f.name: f.points[-1].elos for f in others if f.points and first.points}
    gaps = differences(first.points[-1].elos, list(finals.values())) if finals else []
    by_name = dict(zip(finals, gaps, strict=True))
    return [first, *(dataclasses.replace(f, difference=by_name.get(f.name)) for f in others)]


def to_csv(findings: Sequence[Finding]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["variant", *LIMITS, "seeds", "elo", "elo_low", "elo_high"])
    for finding in findings:
        for p in finding.points:
            used = [round(getattr(p, key), 1) for key in LIMITS]
            ends = [f"{end:.1f}" for end in p.elo_interval] if p.elo_interval else ["", ""]
            writer.writerow([as_text(finding.name), *used, len(p.elos), round(p.elo, 1), *ends])
    return text.getvalue()


@style
def plot(findings: Sequence[Finding], game: str, anchor: str, against: str) -> dict[str, bytes]:
    """The curves, and beside them the final differences. As a `png` and a `pdf`."""
    shown = [finding for finding in findings if finding.points]
    figure = Figure((9.5, max(3.6, 1 + 0.3 * len(shown))), layout="constrained")
    curves, gaps = figure.subplots(1, 2, width_ratios=(5, 3))
    for row, finding in enumerate(shown):
        look = {"color": _COLOURS[row % len(_COLOURS)], "marker": _MARKERS[row % len(_MARKERS)]}
        _draw_curve(curves, finding, against, look)
        _draw_difference(gaps, row, finding, look)
    curves.set(xlabel=_AXES[against], ylabel=f"Elo above {anchor}", xlim=(0, None))
    curves.set_title(f"{game}: mean over seeds, with 95% intervals", loc="left", size=10)
    gaps.set_title("At the end (filled: a real difference)", loc="left", size=10)
    gaps.set(xlabel=f"Elo above {findings[0].name[:40]}", ylim=(len(shown) - 0.5, -0.5))
    gaps.set_yticks(range(len(shown)), [f"{f.name[:60]} (n={len(f.runs)})" for f in shown])
    gaps.yaxis.tick_right()
    gaps.tick_params(axis="y", length=0)
    gaps.axvline(0, color="grey", linewidth=0.8, zorder=0)
    gaps.spines["left"].set_visible(False)
    files = {kind: io.BytesIO() for kind in ("png", "pdf")}
    for kind, file in files.items():
        figure.savefig(file, format=kind, dpi=150)
    return {kind: file.getvalue() for kind, file in files.items()}


def _draw_curve(axes: Axes, finding: Finding, against: str, look: dict) -> None:
    used = [getattr(point, against) for point in finding.points]
    axes.plot(used, [point.elo for point in finding.points], markersize=4, linewidth=1.4, **look)
    lows, highs = np.transpose([p.elo_interval or (p.elo, p.elo) for p in finding.points])
    axes.fill_between(used, lows, highs, color=look["color"], alpha=0.12, linewidth=0)


def _draw_difference(axes: Axes, row: int, finding: Finding, look: dict) -> None:
    """Its marker and name are the legend of the curves, too."""
    gap = finding.difference
    if gap and gap.interval:
        axes.plot(gap.interval, [row, row], color=look["color"], linewidth=1.4)
    face = look["color"] if gap and gap.verdict != "unclear" else "white"
    axes.plot(gap.elo if gap else 0, row, markerfacecolor=face, markersize=7, **look)
