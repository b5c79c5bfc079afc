"""What a run reports about itself."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from azero.base import durations
from azero.base.points import points
from azero.evaluation.ladder import Evaluation, Scoring
from azero.selfplay.assignment import Harvest
from azero.storage.checkpoints import Counters


@dataclass(frozen=True, repr=False)
class Progress:
    counters: Counters
    recent: Mapping[str, float]  # the latest rates, losses and other means
    evaluation: Evaluation | Scoring | None  # the latest
    elapsed: float  # seconds of this call
    done: float | None  # the share of this call that is behind it, if it has a limit
    left: float | None  # seconds, if they can be told yet
    used: float = 0.0  # seconds of its time limit
    setup: str = ""  # the hardware and the main settings, in words
    limit: str = ""  # what holds up a run with workers: self-play, inference, intake or the learner
    changes: Mapping[str, Any] = field(default_factory=dict)  # by this resume: (was, is) by setting
    warnings: tuple[str, ...] = ()  # those that hold now
    sides: tuple[str, ...] = ()  # the names of the players
    rating: bool = False  # training is over, and the final weights are being rated

    def facts(self) -> dict[str, str]:
        """In words, by topic."""
        totals, recent, rated = self.counters, self.recent, self.evaluation
        left = "" if self.left is None else f", {durations.clock(self.left)} left"
        facts = {
            "time": durations.clock(self.elapsed) + left,
            "games": f"{totals.games:,} ({totals.positions:,} positions)",
            "steps": f"{totals.steps:,}",
        }
        if not totals.steps and not totals.games:
            facts["starting"] = "a first run compiles for a minute or so"
            return facts
        if "epochs" in recent:
            facts["steps"] += (
                f" ({recent['epochs']:.2f} epochs, {recent['steps_per_second']:.1f} a second)"
            )
        if "games_per_second" in recent:
            games, simulations = recent["games_per_second"], recent["simulations_per_second"]
            facts["speed"] = f"{games:,.1f} games/s, {simulations:,.0f} sims/s"
        if recent.get("nodes", 0) > 1 or recent.get("devices") or recent.get("worker_restarts"):
            facts["actors"] = (
                "{workers} on {nodes} nodes with {devices} GPUs, {worker_restarts} replaced"
            ).format_map(recent)
        if "draw_share" in recent:
            wins = (
                f"{side} {recent[f'player{n}_win_share']:.0%}" for n, side in enumerate(self.sides)
            )
            facts["results"] = f"{', '.join(wins)}, drawn {recent['draw_share']:.0%}"
        if "best_return" in recent and "mean_return" in recent:
            mean, best = points(recent["mean_return"]), points(recent["best_return"])
            facts["results"] = f"mean {mean}, best {best}"
        if "policy_loss" in recent:
            facts["loss"] = f"policy {recent['policy_loss']:.3f}, value {recent['value_loss']:.3f}"
        if self.limit:
            facts["limit"] = self.limit
        if "top1" in recent:
            facts["validation"] = f"{recent['top1']:.1%} top-1"
        if isinstance(rated, Scoring):
            margin = points(rated.mean_return_high - rated.mean_return)
            facts["score"] = f"{points(rated.mean_return)} ± {margin} (at step {rated.steps:,})"
        elif rated:
            elo = f"Elo {rated.elo:.0f} ± {rated.elo_high - rated.elo:.0f}"
            facts["score"] = (
                f"{rated.score:.0%} against {rated.opponent} ({elo} at step {rated.steps:,})"
            )
        if self.rating:
            facts["saved"] = "rating the final weights, which Ctrl-C skips"
        return facts

    def preface(self) -> str:
        """What to say once, at the start."""
        changes = ", ".join(f"{key} {was} -> {now}" for key, (was, now) in self.changes.items())
        return "\n".join(filter(None, [self.setup, changes and f"Resuming with {changes}."]))

    def __repr__(self) -> str:
        return " | ".join(f"{topic}: {fact}" for topic, fact in self.facts().items())


class Meter:
    """Means and rates over the time since they were last read."""

    def __init__(self, counters: Counters) -> None:
        self._earlier = dataclasses.replace(counters)
        self._values: dict[str, list[float]] = defaultdict(list)

    def add(self, steps: Sequence[Mapping[str, float]]) -> None:
        for metrics in steps:
            for name, value in metrics.items():
                self._values[name].append(value)

    def add_games(self, harvest: Harvest, version: int) -> None:
        for games in harvest.games:
            self._values["game_length"] += games.length.tolist()
            self._values["cut_off_share"] += np.isnan(games.returns[:, 0]).tolist()
            self._values["weights_age"] += (version - games.version).tolist()
        self._values["wrong_resignation_share"] += harvest.wrong_resignations

    def read(self, counters: Counters, rates: Sequence[str]) -> dict[str, float]:
        means = {name: float(np.mean(values)) for name, values in self._values.items() if values}
        seconds = max(counters.seconds - self._earlier.seconds, 1e-9)
        for name in rates:
            gained = getattr(counters, name) - getattr(self._earlier, name)
            means[f"{name}_per_second"] = gained / seconds
        self._values.clear()
        self._earlier = dataclasses.replace(counters)
        return means
