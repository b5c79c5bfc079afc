"""An actor: plays a batch of games against itself, and returns them as they finish."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from azero.rules.game import Game, State
from azero.rules.payoffs import Returns
from azero.rules.records import GameRecord
from azero.rules.table import End, end_of, given_up
from azero.search import Evaluator, SearchResult, SearchSettings, UniformEvaluator
from azero.search.positions import fastest_search
from azero.selfplay.settings import SelfPlaySettings

_OBVIOUS_SHARE = 1 / 4
_RETRACING_SHARE = 1 / 2  # of the games of a puzzle without dice
_TRIES_FOR_A_WIN, _SHORTEST_ENDING = 4, 16


@dataclass
class _Episode:
    """A game in progress."""

    rng: np.random.Generator
    version: int
    may_resign: bool
    full_search: bool = True  # of the search in progress
    searched: int = 0
    decided: bool = False  # by the last search's value
    values: dict[int, np.ndarray] = field(default_factory=dict)  # by move, and then by player
    targets: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    versions: dict[int, int] = field(default_factory=dict)  # of the weights behind each target


class Actor:
    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        search: SearchSettings,
        settings: SelfPlaySettings,
        rng: np.random.Generator,
        version: int = 0,
        steps: int = 0,
    ) -> None:
        self.search = fastest_search(game, evaluator, search, settings.games)
        self.version = version  # of the evaluator's weights
        self.steps = steps  # of the learner, for the schedule
        self.stale = 0  # targets dropped for their age, so far
        self._game, self._settings, self._rng = game, settings, rng
        self._branches: deque[list[int]] = deque(maxlen=1024)
        self._keeps_best = game.payoffs.is_shared and not game.has_chance
        self._best: tuple[Returns, list[int]] | None = None  # with its actions
        self._episodes: dict[int, _Episode] = {}  # by tree
        for tree in range(min(settings.first_games, settings.games)):
            self._begin(tree)

    def play(self, steps: int) -> list[GameRecord]:
        """Makes that many calls to the evaluator. Unfinished games go on at the next call."""
        records = []
        for _ in range(steps):
            for tree in self.search.step():
                record = self._move(tree, self.search.result(tree))
                if record is None:
                    self._think(tree)
                    continue
                records.append(record)
                self._begin(tree)
                if len(self._episodes) < self._settings.games:
                    self._begin(len(self._episodes))
        return records

    def _begin(self, tree: int) -> None:
        rng, settings = self._rng.spawn(1)[0], self._settings
        if self._best and rng.random() < _RETRACING_SHARE:
            return self._retrace(tree, rng, *self._best)
        state = self._branch(rng) if rng.random() < settings.restart_share else None
        if state is None and self.version < settings.backward_versions:
            state = self._late_start(rng)
        if state is None and settings.opening_share:
            actions = self._game.random_game(rng, casual=True).history()
            moves = int(rng.random() * settings.opening_share * len(actions))
            state = self._after(actions[:moves], rng)
        if state is None:
            moves = int(rng.integers(settings.opening_moves + 1))
            state = self._game.random_opening(moves, rng, casual=True)
        self.search.set_root(tree, state)
        may_resign = rng.random() >= settings.playthrough_share
        self._episodes[tree] = _Episode(rng, self.version, may_resign)
        return self._think(tree)

    def _retrace(
        self, tree: int, rng: np.random.Generator, returns: Returns, actions: list[int]
    ) -> None:
        """Starts within the best game so far, whose moves until there are taught again.

        Without dice only the best game matters, and learning from the mean would forget it.
        """
        actions = actions[: rng.integers(len(actions))]
        episode = self._episodes[tree] = _Episode(rng, self.version, may_resign=False)
        for move, action in enumerate(actions):
            episode.targets[move] = np.array([action]), np.ones(1)
            episode.values[move] = np.array(returns)
        self.search.set_root(tree, self._game.replay(actions))
        self._think(tree)

    def _branch(self, rng: np.random.Generator) -> State | None:
        if not self._branches:
            return None
        return self._after(self._branches.pop(), rng, stray=True)

    def _late_start(self, rng: np.random.Generator) -> State | None:
        """In a long game, results are rare and far from the first moves. Here one is near."""
        game = self._game
        for _ in range(_TRIES_FOR_A_WIN):
            end = game.random_game(rng, casual=True)
            if end.is_terminal() and any(game.returns(end)):
                break
        actions, share = end.history(), (self.version + 1) / self._settings.backward_versions
        left = 1 + int(rng.random() * max(_SHORTEST_ENDING, share * len(actions)))
        return self._after(actions[:-left], rng)

    def _after(
        self, actions: list[int], rng: np.random.Generator, stray: bool = False
    ) -> State | None:
        """The state after them, and after one random move if `stray`; None if the game is over."""
        *_, state = self._game.walk(actions, check=False)
        if stray:
            state.apply_action(self._game.random_action(state, rng))
        self._game.roll(state, rng)
        return None if state.is_terminal() else state

    def _think(self, tree: int) -> None:
        episode, settings = self._episodes[tree], self._settings
        share, bar = settings.full_search_share, settings.obvious_prior
        if episode.decided or (bar < 1 and self.search.confidence(tree) > bar):
            share *= _OBVIOUS_SHARE
        episode.full_search = episode.rng.random() < share
        if episode.full_search:
            self.search.start(tree, episode.rng, settings.scheduled_simulations(self.steps))
        else:
            self.search.start(tree, simulations=settings.fast_simulations)

    def _move(self, tree: int, result: SearchResult) -> GameRecord | None:
        """Plays the move that the search found. Returns the game if that ends it."""
        game, search, settings = self._game, self.search, self._settings
        episode, state = self._episodes[tree], search.root(tree)
        before, move, has_results = state, len(state.history()), not game.payoffs.is_scored
        episode.searched += 1
        episode.values[move] = result.values
        episode.decided = has_results and abs(result.value) > settings.decided_value
        if episode.full_search:
            episode.targets[move] = result.actions, result.policy
            episode.versions[move] = self.version

        if settings.reuse_subtree:
            search.advance(tree, result.action)
        else:
            search.set_root(tree, state.child(result.action))
        while (state := search.root(tree)).is_chance_node():
            search.advance(tree, game.random_action(state, episode.rng))

        if end := end_of(game, state, episode.searched >= settings.max_moves):
            judged = None if end.returns else game.judge(state)
            return self._finish(episode, state, End(judged, "judged") if judged else end)
        if episode.may_resign and game.payoffs.is_duel and result.value < settings.resign_below:
            return self._finish(episode, state, End(given_up(game, before), "resigned"))
        return None

    def _finish(self, episode: _Episode, state: State, end: End) -> GameRecord:
        actions = state.history()
        if self._keeps_best and end.returns and (not self._best or end.returns >= self._best[0]):
            self._best = end.returns, actions
        if self._settings.restart_share:
            self._branches.append(actions[: episode.rng.integers(len(actions))])
        for move, version in episode.versions.items():
            if self.version - version > self._settings.max_age:
                del episode.targets[move]
                self.stale += 1
        record = GameRecord.of_game(self._game, actions, *end)
        return replace(record.teaching(episode.targets, episode.values), version=episode.version)


def warm_up(game: Game, search: SearchSettings) -> None:
    """Compiles or loads the search's kernels: short searches reach every stage of a move."""
    brief = search.model_copy(update={"simulations": 2})
    Actor(
        game, UniformEvaluator(), brief, SelfPlaySettings(games=2), np.random.default_rng(0)
    ).play(20)
