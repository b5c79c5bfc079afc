"""`UCI_Elo`: how the engine plays less well. experiments/engines measures the levels."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from azero.search import SearchResult, SearchSettings
from azero.search.search import sample


@dataclass(frozen=True)
class Level:
    elo: int  # of the shipped model
    simulations: int
    temperature: float  # at which the move is drawn from the policy; 0 plays the best

    def settings(self, own: SearchSettings) -> SearchSettings:
        """Whatever the model's own rule: Gumbel's suits few simulations, and keeps the policy."""
        return SearchSettings(simulations=self.simulations, considered=12, leaves=own.leaves)

    def move(self, result: SearchResult, rng: np.random.Generator) -> int:
        if not self.temperature or result.proven:
            return result.action
        return int(result.actions[sample(result.policy, self.temperature, rng)])


LEVELS = (
    Level(560, 0, 2.2),
    Level(1290, 0, 1.0),
    Level(1530, 0, 0.6),
    Level(1700, 0, 0.2),
    Level(1850, 5, 0.1),
    Level(2060, 32, 0),
    Level(2290, 128, 0),
)


def level_of(elo: int) -> Level:
    """Between two measured levels, the temperature and the logarithm of the search go evenly."""
    elos, simulations, temperatures = zip(*map(dataclasses.astuple, LEVELS), strict=True)
    searched = round(np.expm1(np.interp(elo, elos, np.log1p(simulations))))
    return Level(elo, searched, float(np.interp(elo, elos, temperatures)))
