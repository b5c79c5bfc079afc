"""The charts of runs, for the page and for a report."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from azero.storage.discovery import game_of
from azero.storage.history import Curve, History

MAX_RUNS = 8  # on one chart: there are as many colours
LIVE_SECONDS = 30  # a run writes a row every five


class Chart(NamedTuple):
    metric: str
    title: str
    note: str = ""
    kind: str = "train"  # of the rows that hold it


GROUPS = {
    "Strength": [
        Chart("elo", "Elo", "above the foot of the ladder, with 95% intervals", "evaluation"),
        Chart("elo", "Elo in a tournament", "from azero rate, with 95% intervals", "tournament"),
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
        Chart("learning_rate", "Learning rate"),
    ],
    "Speed": [
        Chart("simulations_per_second", "Simulations", "a second"),
        Chart("games_per_second", "Games", "a second"),
        Chart("steps_per_second", "Training steps", "a second"),
    ],
    "Actor health": [
        Chart("workers", "Ray actors running"),
        Chart("worker_restarts", "Actor restarts", "in each call"),
        Chart("weights_age", "Age of weights", "versions published during a game"),
        Chart("samples_owed", "Samples owed", "high if the learner is the limit"),
        Chart("stale_positions", "Stale positions", "too old to train on"),
        Chart("cut_off_share", "Games cut off", "share that met a length limit"),
    ],
}
_TOTALS = "steps", "games", "seconds", "workers", "worker_restarts"


def summary(name: str, history: History) -> dict[str, Any]:
    silence = None if history.heard is None else max(0.0, time.time() - history.heard)
    elo = history.curve("evaluation", "elo")
    return {
        "name": name,
        "game": game_of(history.run),
        "fault": history.fault,
        "silence": silence,
        "live": silence is not None and silence < LIVE_SECONDS,
        "workers_wanted": history.workers,
        "elo": [elo.values[-1], *elo.low[-1:], *elo.high[-1:]] if elo else None,
        **{total: history.latest.get(total) for total in _TOTALS},
    }


def charts(histories: Mapping[str, History]) -> list[dict[str, Any]]:
    """Those that one of the runs has numbers for, with a curve for each such run."""
    found = []
    for group, members in GROUPS.items():
        for chart in members:
            curves = {name: _curve(history, chart) for name, history in histories.items()}
            if drawn := [{"run": name, **c._asdict()} for name, c in curves.items() if c]:
                found.append(
                    {"group": group, "title": chart.title, "note": chart.note, "curves": drawn}
                )
    return found


def _curve(history: History, chart: Chart) -> Curve | None:
    if chart.kind == "tournament":
        return history.tournament()
    return history.curve(chart.kind, chart.metric)
