"""A model as a player."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from azero.base.settings import Settings
from azero.inference.evaluator import NetworkEvaluator
from azero.networks.model import Model
from azero.rules.game import Game, State
from azero.rules.player import Advice, Player
from azero.search import Search, SearchResult, SearchSettings
from azero.search.settings import MAX_SIMULATIONS

_MAX_NODES = 100_000  # over the trees searched at once, which bounds memory


class NetworkPlayer(Player):
    """Searches each position afresh and without noise: its move depends on the position alone."""

    class Options(Settings):
        """Each defaults to the model's own `play` setting."""

        sims: int | None = Field(None, ge=0, le=MAX_SIMULATIONS)
        algorithm: Literal["gumbel", "puct"] | None = None
        cpuct: float | None = Field(None, gt=0)
        prior_temperature: float | None = Field(None, ge=0.1, le=100)
        forcing_prior: float | None = Field(None, ge=0, le=10)
        leaves: int | None = Field(None, ge=1, le=1024)
        solve: bool | None = None

        def search(self, model: Model) -> SearchSettings:
            given = self.model_dump(exclude_none=True)
            given["simulations"] = given.pop("sims", model.play.simulations)
            return model.play.model_copy(update=given)

    def __init__(self, game: Game, options: Options, model: Model) -> None:
        super().__init__(game, options)
        settings = options.search(model)
        trees = int(np.clip(_MAX_NODES // (settings.simulations + 1), 1, self.batch))
        self._evaluator = NetworkEvaluator(game, model)
        self._search = Search(game, self._evaluator, settings, trees)
        alone = settings if options.leaves else settings.alone()
        # A clock may stop this search at any time, and Gumbel must know its budget beforehand.
        alone = alone.model_copy(update={"algorithm": options.algorithm or "puct"})
        self._alone = Search(game, self._evaluator, alone)

    def ponder(self, state: State, simulations: int | None = None) -> Iterator[Search]:
        """Searches one position in tree 0, and pauses after each call to the network."""
        self._alone.set_root(0, state)
        self._alone.start(0, simulations=simulations)
        while not self._alone.step():
            yield self._alone

    def think(self, state: State, seconds: float = math.inf) -> SearchResult:
        """Its usual search, unless the time is up first."""
        deadline = time.monotonic() + seconds
        for _ in self.ponder(state):
            if time.monotonic() >= deadline:
                break
        return self._alone.result(0)

    def warm_up(self, state: State) -> None:
        """Compiles what `think` needs."""
        self._evaluator.backend.compile(most=self._alone.settings.leaves)
        for search in self.ponder(state, 2):
            search.result(0)

    def analyse(self, states: Sequence[State]) -> list[SearchResult]:
        results = self._search.run(states)
        self.simulations = self._search.simulations
        return results

    def choose(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[int]:
        return [result.action for result in self.analyse(states)]

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        return [Advice(r.action, r.actions, r.policy, r.value) for r in self.analyse(states)]
