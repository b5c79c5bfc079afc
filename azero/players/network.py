"""A model as a player."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from azero.base.settings import Settings
from azero.inference.evaluator import Loaded, NetworkEvaluator
from azero.networks.model import Model
from azero.rules.game import Game, State
from azero.rules.player import Advice, Player
from azero.search import Driver, SearchResult, SearchSettings
from azero.search.settings import MAX_SIMULATIONS

if TYPE_CHECKING:
    from azero.inference.backends import Backend

_MAX_NODES = 100_000  # over the trees searched at once, which bounds memory


class NetworkPlayer(Player):
    """Searches each position afresh and without noise: its move depends on the position alone."""

    class Options(Settings):
        """Each defaults to the model's own `play` setting."""

        sims: int | None = Field(None, ge=0, le=MAX_SIMULATIONS)
        algorithm: str | None = None
        cpuct: float | None = Field(None, gt=0)
        choice: Literal["visits", "value"] | None = None
        prior_temperature: float | None = Field(None, ge=0.1, le=100)
        forcing_prior: float | None = Field(None, ge=0, le=10)
        leaves: int | None = Field(None, ge=1, le=1024)
        solve: bool | None = None

        def search(self, model: Model) -> SearchSettings:
            given = self.model_dump(exclude_none=True)
            given["simulations"] = given.pop("sims", model.play.simulations)
            return model.play.model_copy(update=given)

    def __init__(
        self, game: Game, options: Options, model: Model, backend: "Backend | None" = None
    ) -> None:
        super().__init__(game, options)
        settings = options.search(model)
        trees = int(np.clip(_MAX_NODES // (settings.simulations + 1), 1, self.batch))
        self.loaded = Loaded(game, model, NetworkEvaluator(game, model, backend=backend))
        self.evaluator = self.loaded.evaluator
        self.driver = Driver(game, self.evaluator, settings)  # one tree, which may grow large
        self._of_many = Driver(game, self.evaluator, settings, trees)

    def analyse(self, states: Sequence[State]) -> list[SearchResult]:
        driver = self.driver if len(states) == 1 else self._of_many
        results = driver.run(states)
        self.simulations = self.driver.search.simulations + self._of_many.search.simulations
        return results

    def choose(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[int]:
        return [result.action for result in self.analyse(states)]

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        results = self.analyse(states)
        return [Advice(r.action, r.actions, r.policy, r.value, values=r.values) for r in results]
