"""Rating checkpoints while a run trains, and the optional gate."""

import itertools
import time
from collections import defaultdict, deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from azero.evaluation.arena import Outcome, Pairing, play_games
from azero.evaluation.results import ResultStore
from azero.evaluation.settings import EvaluationSettings
from azero.networks.model import Model
from azero.networks.runtime import compilations, on_accelerator
from azero.players.names import PlayerSpec, parse_player
from azero.players.network import NetworkPlayer
from azero.rules.game import Game
from azero.rules.records import GameRecord

_PROMOTION_SCORE = 0.75
_EARLY_SECONDS = 120
_LINKS = 20  # checkpoints kept in the fit, for each set of opponents


@dataclass(frozen=True)
class Evaluation:
    steps: int  # of the checkpoint
    opponent: str  # the strongest that it played
    score: float
    elo: float  # above the ladder's first opponent
    elo_low: float
    elo_high: float


@dataclass(frozen=True)
class Scoring:
    """A checkpoint's evaluation in a puzzle."""

    steps: int
    mean_return: float
    mean_return_low: float
    mean_return_high: float


def rungs(settings: EvaluationSettings, game: Game) -> list[PlayerSpec]:
    """The ladder's opponents, weakest first."""
    return [parse_player(name, game).identified(game) for name in settings.ladder or game.ladder]


def _player(settings: EvaluationSettings, name: str, model: Model) -> PlayerSpec:
    return PlayerSpec.of_model(name, model, NetworkPlayer.Options(sims=settings.simulations))


class LadderEvaluator:
    """Rates the newest checkpoint, a few moves at a time, whenever its share of the time allows.

    A checkpoint plays the two rungs nearest to its strength, and climbs while it wins. In a
    puzzle it plays alone.
    """

    def __init__(self, game: Game, settings: EvaluationSettings, path: Path) -> None:
        self._game, self._settings = game, settings
        self._alone = game.payoffs.is_shared
        self._ladder = rungs(settings, game) if settings.share and not self._alone else []
        self.solutions: deque[GameRecord] = deque()  # a puzzle's games, for the caller to take
        self._store = ResultStore(path, game.name, game.opening_moves)
        met = set() if self._alone else {name for pair in self._store.results() for name in pair}
        self._rung = max((i for i, p in enumerate(self._ladder) if p.identity in met), default=0)
        self._waiting: deque[tuple[int, Model]] = deque(maxlen=1)
        self._work: Iterator[Evaluation | Scoring | None] | None = None
        self._started, self.seconds = time.monotonic(), 0.0

    def offer(self, steps: int, model: Model) -> None:
        """Replaces any checkpoint that is still waiting. Another thread may be at `work`."""
        self._waiting.append((steps, model))

    @property
    def is_due(self) -> bool:
        """Whether it has a checkpoint to rate, and is within its share of the time."""
        settings, age = self._settings, time.monotonic() - self._started
        early = max(0, settings.early_share - settings.share) * min(age, _EARLY_SECONDS)
        allowed = settings.share and settings.share * age + early
        return bool(self._work or self._waiting) and self.seconds < allowed

    def work(self) -> Evaluation | Scoring | None:
        """Plays one batch of moves. Returns a rating once it has one."""
        started, compiled = time.monotonic(), compilations()
        self._work = self._work or self.rate(*self._waiting.pop(), beside_learner=True)
        try:
            return next(self._work)
        except StopIteration:
            self._work = None
            return None
        finally:
            if compilations() == compiled:  # or a short run would get no rating
                self.seconds += time.monotonic() - started

    def _thin(self) -> None:
        """Earlier checkpoints only link the rungs, and a fit over a week's would take minutes."""
        fixed = {player.identity for player in self._ladder}
        met: dict[str, set[str]] = defaultdict(set)
        for players in self._store.results():
            for checkpoint in set(players) - fixed:
                met[checkpoint] |= set(players) - {checkpoint}
        alike = defaultdict(list)
        for checkpoint, opponents in met.items():
            alike[frozenset(opponents)].append(checkpoint)
        self._store.forget({name for names in alike.values() for name in names[_LINKS:]})

    def rate(
        self, steps: int, model: Model, beside_learner: bool = False
    ) -> Iterator[Evaluation | Scoring | None]:
        """Yields after each batch of moves, with the rating once it has one."""
        player = _player(self._settings, f"step {steps}", model)
        if beside_learner and not on_accelerator() and model.bind(self._game)[1].is_built_in:
            # In XLA's queue, each call would wait for training steps, and spend the share on that.
            from azero.players.quick import QuickPlayer

            player = replace(player, cls=QuickPlayer)
        return self._score(steps, player) if self._alone else self._climb(steps, player)

    def _play(self, pairing: Pairing) -> Generator[None, None, list[Outcome]]:
        """Short games end first, so only a whole match is stored."""
        played = []
        for ended in play_games(pairing, self._store.missing(pairing, self._settings.games)):
            played += ended
            yield None
        self._store.add(pairing, played)
        return list(self._store.outcomes(pairing).values())

    def _score(self, steps: int, player: PlayerSpec) -> Iterator[Scoring | None]:
        from azero.evaluation.ratings.scores import mean_of  # SciPy would slow the start of a run

        outcomes = yield from self._play(self._store.alone(player, seed=0))
        self._store.forget({player.identity})
        self.solutions += (outcome.record for outcome in outcomes)
        mean, interval = mean_of([outcome.score for outcome in outcomes])
        yield Scoring(steps, mean, *interval or (mean, mean))

    def _climb(self, steps: int, player: PlayerSpec) -> Iterator[Evaluation | None]:
        from azero.evaluation.ratings.elo import fit_elo  # SciPy would slow the start of a run

        self._thin()
        rung = max(0, self._rung - 1)
        while True:
            pairing = self._store.pairing(player, self._ladder[rung], seed=0)
            scores = [outcome.score for outcome in (yield from self._play(pairing))]
            score = sum(scores) / len(scores)
            score = score if pairing.players[0] is player else 1 - score
            elo = fit_elo(self._store.results(), self._ladder[0].identity).get(player.identity)
            if elo and rung >= self._rung:
                yield Evaluation(steps, self._ladder[rung].name, score, *elo)
            self._rung = max(self._rung, rung)
            if rung + 1 == len(self._ladder) or (rung == self._rung and score < _PROMOTION_SCORE):
                return
            rung += 1


def gate_score(
    game: Game, settings: EvaluationSettings, candidate: Model, published: Model, seed: int
) -> float:
    """The candidate's score against the published weights. No rating is ever derived from it."""
    players = _player(settings, "candidate", candidate), _player(settings, "published", published)

    def scores(*players: PlayerSpec) -> np.ndarray:
        pairing = Pairing(game.name, players, seed, game.opening_moves)
        outcomes = itertools.chain(*play_games(pairing, range(settings.gate_games)))
        return np.array([o.score for o in sorted(outcomes, key=lambda o: o.number)])

    if game.payoffs.is_shared:  # with the same dice, the higher score wins
        return float(np.mean(1 + np.sign(scores(players[0]) - scores(players[1]))) / 2)
    return float(scores(*players).mean())
