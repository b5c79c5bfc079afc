from typing import Annotated

from pydantic import Field, NonNegativeInt

from azero.base.settings import Settings
from azero.networks.settings import PrecisionSetting
from azero.search.settings import MAX_SIMULATIONS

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
