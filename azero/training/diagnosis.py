"""Figures on a run's latest games, and plain warnings of why it may not be learning.

docs/troubleshooting.md has a section for each warning.
"""

import logging
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from azero.evaluation.ladder import Evaluation
from azero.rules.game import Game
from azero.storage.shards import GameColumns

log = logging.getLogger(__name__)

_GAMES, _FEWEST_GAMES = 500, 200  # that the figures are over, and that a warning needs
_SCORED_GAMES = 100  # that a puzzle's mean is over
_ROWS = 6  # of the metrics, over which a loss must stay bad
_RATINGS, _FALL = 3, 150  # so many in a row that are this many Elo below the best are a fall
_STEPS_TO_LEARN = 2000


class Diagnosis:
    def __init__(self, game: Game) -> None:
        self._payoffs = game.payoffs
        self.sides = tuple(map(game.side_name, range(game.payoffs.players)))
        self.warnings: dict[str, str] = {}  # those that hold now, by name
        self._games, self._count = deque[GameColumns](), 0
        self._rows: deque[Mapping[str, float]] = deque(maxlen=_ROWS)
        self._ratings: dict[int, Evaluation] = {}  # by step
        self._validation_losses: list[float] = []
        self._told: set[str] = set()

    def add_games(self, games: Sequence[GameColumns]) -> None:
        for part in games:
            self._games.append(part)
            self._count += len(part.length)
            while self._count - len(self._games[0].length) >= _GAMES:
                self._count -= len(self._games.popleft().length)

    def add_figures(self, row: Mapping[str, float]) -> None:
        self._rows.append(row)

    def add_rating(self, rating: Evaluation) -> None:
        self._ratings[rating.steps] = rating

    def add_validation(self, policy_loss: float) -> None:
        self._validation_losses.append(policy_loss)

    def game_figures(self) -> dict[str, float]:
        """Shares of the latest games. One that was cut off is neither won nor drawn."""
        if not self._games:
            return {}
        returns = np.concatenate([part.returns for part in self._games])[-_GAMES:]
        moves = [
            actions.tobytes()
            for part in self._games
            for actions in np.split(part.action, np.cumsum(part.length)[:-1])
        ]
        figures = {"distinct_game_share": len(set(moves[-_GAMES:])) / len(returns)}
        if self._payoffs.is_shared:
            latest = returns[-_SCORED_GAMES:, 0]
            scores = latest[~np.isnan(latest)]
            return figures | ({"mean_return": float(scores.mean())} if len(scores) else {})
        best = returns == returns.max(1, keepdims=True)
        wins = (best & (best.sum(1, keepdims=True) == 1)).mean(0)
        figures |= {f"player{n}_win_share": share for n, share in enumerate(wins.tolist())}
        return figures | {"draw_share": float(np.mean(best.sum(1) > 1))}

    def update(self) -> bool:
        """Logs each new kind of warning, once. Returns whether `warnings` should be recorded."""
        found = self._of_games() | self._of_losses() | self._of_strength()
        for name in sorted(found.keys() - self._told):
            log.warning("%s See docs/troubleshooting.md.", found[name])
        self._told |= found.keys()
        changed, self.warnings = found != self.warnings, found
        return changed

    def _of_games(self) -> dict[str, str]:
        found: dict[str, str] = {}
        if self._count < _FEWEST_GAMES:
            return found
        figures, latest = self.game_figures(), f"of the last {min(self._count, _GAMES)} games"
        wins = [figures.get(f"player{n}_win_share", 0) for n in range(len(self.sides))]
        if max(wins) >= 0.8:
            found["one side"] = (
                f"One side wins: {self.sides[np.argmax(wins)]} won {max(wins):.0%} {latest}, "
                "so results say little about the moves. Even out the game, or vary its openings."
            )
        if (draws := figures.get("draw_share", 0)) >= 0.9:
            found["draws"] = (
                f"Nearly all games are drawn: {draws:.0%} {latest}, so the value has little to "
                "learn from. Raise selfplay.opening_moves or selfplay.restart_share."
            )
        ends = np.concatenate([part.returns[:, 0] for part in self._games])[-_GAMES:]
        if (cut_off := np.isnan(ends).mean()) >= 0.5:
            found["cut off"] = (
                f"Games do not end: {cut_off:.0%} {latest} were cut off without a result. "
                "Raise selfplay.max_moves or selfplay.backward_versions."
            )
        if (distinct := figures["distinct_game_share"]) < 0.25 and not self._payoffs.is_shared:
            found["repeats"] = (
                f"Games repeat: only {distinct:.0%} {latest} were different. Raise "
                "selfplay.opening_moves or selfplay.restart_share."
            )
        return found

    def _of_losses(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for head, most in (("value", 0.15), ("policy", 0.3)):
            gaps = self._lately(f"fresh_{head}_loss") - self._lately(f"{head}_loss")
            if gaps.mean() > most and gaps.min() > 0:
                found[f"{head} overfits"] = (
                    f"The network is memorising: its {head} loss is {gaps.mean():.2f} higher "
                    "on new games. Lower learner.samples_per_position, or raise "
                    "replay.initial_window."
                )
        if (entropy := self._lately("policy_entropy").max()) < 0.05:
            found["collapse"] = (
                f"The policy has collapsed: its entropy is {entropy:.2f}, so the search tries "
                "little else. Raise search.prior_temperature, or lower learner.learning_rate."
            )
        if (wrong := self._lately("wrong_resignation_share").mean()) > 0.1:
            found["resignations"] = (
                f"Players resign too soon: {wrong:.0%} of those who played on did not lose. "
                "Lower selfplay.resign_below."
            )
        if len(losses := self._validation_losses) > 2 and min(losses[-2:]) > min(losses) + 0.1:
            found["validation"] = (
                "The network is memorising: its policy loss in validation has risen from "
                f"{min(losses):.2f} to {losses[-1]:.2f}. Fit for fewer epochs, or to more games."
            )
        return found

    def _of_strength(self) -> dict[str, str]:
        found: dict[str, str] = {}
        ratings = list(self._ratings.values())
        if len(last := ratings[-_RATINGS:]) < _RATINGS:
            return found
        best = max(ratings, key=lambda rating: rating.elo_low)
        if all(r.elo_high < best.elo_low and r.elo < best.elo - _FALL for r in last):
            found["weaker"] = (
                f"The run is getting weaker: Elo {last[-1].elo:.0f}, after {best.elo:.0f} at "
                f"step {best.steps:,}. Lower learner.learning_rate, or raise "
                "replay.initial_window."
            )
        elif last[-1].steps >= _STEPS_TO_LEARN and best.elo_low <= 0:
            found["no progress"] = (
                f"The run is not learning: after {last[-1].steps:,} steps it is not clearly "
                "better than its weakest opponent. Check the game's returns and its encoder."
            )
        return found

    def _lately(self, name: str) -> np.ndarray:
        """[_ROWS]: NaN where it is unknown, which no threshold is met by."""
        values = [row.get(name, np.nan) for row in self._rows]
        return np.array(values + [np.nan] * (_ROWS - len(values)))
