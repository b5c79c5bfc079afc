"""An actor: plays a batch of games against itself, and returns them as they finish."""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from azero.base.settings import Settings
from azero.networks.settings import PrecisionSetting
from azero.rules.game import Game, State, side
from azero.rules.records import GameRecord
from azero.rules.table import end_of
from azero.search import Evaluator, Search, SearchResult, SearchSettings, UniformEvaluator
from azero.search.settings import MAX_SIMULATIONS

_OBVIOUS_SHARE = 1 / 4
_TRIES_FOR_A_WIN, _SHORTEST_ENDING = 4, 16
_Simulations = Annotated[int, Field(ge=1, le=MAX_SIMULATIONS)]


class SelfPlaySettings(Settings):
    boards: tuple[str, ...] = Field((), max_length=16)
    """Further boards of the game to play on, as game strings."""
    boards_share: float = Field(0.5, gt=0, lt=1)
    """The share of the simulations that they get between them."""
    games: int = Field(128, ge=1, le=16_384)
    """Games in an actor's batch. Beside a GPU, an actor takes turns between two batches."""
    first_games: int = Field(8, ge=1)
    """An actor starts with this many and adds one when one ends, so that learning starts soon."""
    opening_moves: int = Field(4, ge=0, le=1000)
    """A game starts with up to this many random moves, which are not trained on."""
    opening_share: float = Field(0.0, ge=0, le=1)
    """If above 0, it starts with up to this share of a random game instead, whatever the board."""
    restart_share: float = Field(0.0, ge=0, le=1)
    """The share of games that branch off an earlier game with one random move."""
    backward_versions: int = Field(0, ge=0)
    """Until this version of the weights, games start late in a random game, ever less so."""
    max_moves: int = Field(512, ge=1)
    """A game is cut off after this many searched moves. It then has no result."""
    reuse_subtree: bool = True
    """Keep the tree below the move that was played."""
    schedule: tuple[tuple[NonNegativeInt, _Simulations], ...] = ()
    """Pairs [step, simulations]: from that step on, they take the place of `search.simulations`."""
    full_search_share: float = Field(1.0, gt=0, le=1)
    """Playout cap randomisation: only this share of moves is searched fully and trained on."""
    obvious_prior: float = Field(1.0, gt=0, le=1)
    """Where the network gives one move more than this, that share is only a quarter. 1 is off."""
    decided_value: float = Field(1.0, gt=0, le=1)
    """Likewise after a search whose value is further from 0 than this. 1 is off."""
    fast_simulations: int = Field(8, ge=0, le=MAX_SIMULATIONS)
    """Simulations for the other moves."""
    resign_below: float = Field(-1.0, ge=-1, le=0)
    """A player resigns when its search value is below this. -1 is never."""
    playthrough_share: float = Field(0.1, ge=0, le=1)
    """The share of games without resignation, which show how often it would have been wrong."""
    cache_entries: int = Field(2**18, ge=0, le=2**28)
    """Positions in each actor's evaluation cache, at about 150 bytes each. 0 is off."""
    max_age: int = Field(2000, ge=0)
    """Moves are not trained on if their weights are more versions old when the game ends."""
    precision: PrecisionSetting = "auto"
    """Of the network. `auto` is bfloat16 on a GPU, and on a CPU int8 where that is faster."""

    def scheduled_simulations(self, steps: int) -> int | None:
        """None before the schedule's first step."""
        begun = [stage for stage in self.schedule if stage[0] <= steps]
        return max(begun)[1] if begun else None


@dataclass
class _Episode:
    """A game in progress."""

    rng: np.random.Generator
    version: int
    may_resign: bool
    full_search: bool = True  # of the search in progress
    searched: int = 0
    values: dict[int, float] = field(default_factory=dict)  # by move, for player 0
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
        self.search = Search(game, evaluator, search, settings.games)
        self.version = version  # of the evaluator's weights
        self.steps = steps  # of the learner, for the schedule
        self.stale = 0  # targets dropped for their age, so far
        self._game, self._settings, self._rng = game, settings, rng
        self._branches: deque[list[int]] = deque(maxlen=1024)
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
            if end.is_terminal() and game.value(end):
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
        decided = abs(next(reversed(episode.values.values()), 0)) > settings.decided_value
        if decided or (bar < 1 and self.search.confidence(tree) > bar):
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
        sign, move = side(state.current_player()), len(state.history())
        episode.searched += 1
        episode.values[move] = sign * result.value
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
            return self._finish(episode, state, *end)
        if episode.may_resign and result.value < settings.resign_below:
            return self._finish(episode, state, -sign, "resigned")
        return None

    def _finish(
        self, episode: _Episode, state: State, value: float | None, ending: str
    ) -> GameRecord:
        actions = state.history()
        if self._settings.restart_share:
            self._branches.append(actions[: episode.rng.integers(len(actions))])
        for move, version in episode.versions.items():
            if self.version - version > self._settings.max_age:
                del episode.targets[move]
                self.stale += 1
        record = GameRecord.of_moves(self._game.name, actions, value, ending)
        return replace(record.teaching(episode.targets, episode.values), version=episode.version)


def warm_up(game: Game, search: SearchSettings) -> None:
    """Compiles or loads the search's kernels: short searches reach every stage of a move."""
    brief = search.model_copy(update={"simulations": 2})
    Actor(
        game, UniformEvaluator(), brief, SelfPlaySettings(games=2), np.random.default_rng(0)
    ).play(20)
