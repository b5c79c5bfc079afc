"""The charts of runs, for the page and for a report."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from azero.base.files import is_locked
from azero.storage.discovery import game_of
from azero.storage.folder import RunFolder
from azero.storage.history import Curve, History
from azero.storage.tournaments import tournaments_in

MAX_RUNS = 8  # on one chart: there are as many colours

_Curves = dict[tuple[str, str], Curve]  # by run and options


class Chart(NamedTuple):
    metric: str
    title: str
    note: str = ""
    kind: str = "train"  # of the rows that hold it


GROUPS = {
    "Strength": [
        Chart("mean_return", "Score", "the mean of a few games, with 95% intervals", "evaluation"),
        Chart("mean_return", "Score in self-play", "the mean of the latest games"),
        Chart("best_return", "Best score", "of any game so far"),
        Chart("elo", "Elo", "above the foot of the ladder, with 95% intervals", "evaluation"),
        Chart("elo", "Elo in a tournament", "with 95% intervals", "tournament"),
        Chart("top1", "Moves predicted", "share of the validation positions", "validation"),
        Chart("score", "Score at the gate", "against the published weights", "gate"),
        Chart("game_length", "Game length", "moves"),
    ],
    "Losses": [
        Chart("policy_loss", "Policy loss"),
        Chart("value_loss", "Value loss"),
        Chart("ownership_loss", "Ownership loss"),
        Chart("margin_loss", "Margin loss"),
        Chart("policy_loss", "Policy loss in validation", kind="validation"),
        Chart("fresh_policy_loss", "Policy loss on new games", "before it has trained on them"),
        Chart("fresh_value_loss", "Value loss on new games", "before it has trained on them"),
        Chart("value_accuracy", "Winners predicted", "share of the positions"),
        Chart("learning_rate", "Learning rate"),
    ],
    "Self-play": [
        *(
            Chart(f"player{n}_win_share", f"Wins of player {n}", "share of the games")
            for n in range(10)
        ),
        Chart("draw_share", "Draws", "share of the games"),
        Chart("distinct_game_share", "Distinct games", "share of the games"),
        Chart("policy_entropy", "Policy entropy"),
        Chart("policy_kl", "Policy divergence", "of the network from the search"),
    ],
    "Speed": [
        Chart("simulations_per_second", "Simulations", "a second"),
        Chart("games_per_second", "Games", "a second"),
        Chart("steps_per_second", "Training steps", "a second"),
    ],
    "Actor health": [
        Chart("workers", "Ray actors running"),
        Chart("worker_restarts", "Actor restarts", "in each call"),
        Chart("waiting_share", "Learner waiting", "share of its time, for games", "cluster"),
        Chart("weights_age", "Age of weights", "versions published during a game"),
        Chart("samples_owed", "Samples owed", "high if the learner is the limit"),
        Chart("stale_positions", "Stale positions", "too old to train on"),
        Chart("cut_off_share", "Games cut off", "share that met a length limit"),
    ],
}
_TOTALS = "steps", "games", "seconds", "workers", "worker_restarts"


def summary(name: str, history: History) -> dict[str, Any]:
    silence = None if history.heard is None else max(0.0, time.time() - history.heard)
    latest = {}
    for metric in ("elo", "mean_return"):
        curve = history.curve("evaluation", metric)
        latest[metric] = [curve.values[-1], *curve.low[-1:], *curve.high[-1:]] if curve else None
    return {
        "name": name,
        "game": game_of(history.run),
        "fault": history.fault,
        "warnings": history.warnings,
        "silence": silence,
        "live": is_locked(history.run.path),
        "cluster": history.cluster,
        "workers_wanted": history.workers,
        **latest,
        **{total: history.latest.get(total) for total in _TOTALS},
    }


def charts(histories: Mapping[str, History], hosts: Iterable[RunFolder]) -> list[dict[str, Any]]:
    """Those that one of the runs has numbers for. `hosts` are searched for their tournaments."""
    found = []
    for group, members in GROUPS.items():
        for chart in members:
            if chart.kind == "tournament":
                plots = list(_tournaments(chart, histories, hosts))
            else:
                plots = [(chart, _curves(chart, histories))]
            found += [_described(group, shown, curves) for shown, curves in plots if curves]
    return found


def _curves(chart: Chart, histories: Mapping[str, History]) -> _Curves:
    curves = {name: history.curve(chart.kind, chart.metric) for name, history in histories.items()}
    return {(name, ""): curve for name, curve in curves.items() if curve}


def _described(group: str, chart: Chart, curves: _Curves) -> dict[str, Any]:
    drawn = [{"run": r, "options": o, **c._asdict()} for (r, o), c in curves.items()]
    return {"group": group, "title": chart.title, "note": chart.note, "curves": drawn}


def _tournaments(
    chart: Chart, histories: Mapping[str, History], hosts: Iterable[RunFolder]
) -> Iterator[tuple[Chart, _Curves]]:
    """A chart for each zero. A run's newest ratings count."""
    zeros, scales = {}, dict[tuple[str, str], _Curves]()
    for tournament in tournaments_in(hosts):
        zeros[tournament.scale] = tournament.zero
        curves = scales.setdefault(tournament.scale, {})
        for name, history in histories.items():
            curves |= {(name, options): c for options, c in tournament.curves(history.run)}
    for scale, curves in scales.items():
        if zeros[scale]:
            yield chart._replace(note=f"above {zeros[scale]}, {chart.note}"), curves
        else:
            yield chart._replace(title="Score in a tournament"), curves
