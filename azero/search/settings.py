from typing import Literal

from pydantic import Field

from azero.base.settings import Settings

MAX_SIMULATIONS = 1_000_000


class SearchSettings(Settings):
    algorithm: str = "gumbel"
    """`gumbel` needs few simulations, and `puct` is AlphaZero's rule. It may also be your own."""
    options: dict[str, bool | int | float] = {}
    """The options of a rule of your own."""
    simulations: int = Field(32, ge=0, le=MAX_SIMULATIONS)
    """New descents of the tree for each move. Visits of a reused subtree come on top."""
    leaves: int = Field(1, ge=1, le=1024)
    """Leaves that one tree sends to each network call. Raise it when few games run at once."""
    solve: bool = True
    """Prove wins, draws and losses from terminal states, and stop when the root is proven."""
    prior_temperature: float = Field(1.0, ge=0.1, le=100)
    """Divides the network's logits. Above 1, moves that are seldom good still get tried."""
    forcing_prior: float = Field(0.0, ge=0, le=10)
    """Added to the prior, over the moves that the game calls forcing: sacrifices then get tried."""
    margin_weight: float = Field(0.0, ge=0, le=1)
    """In a game with a score: the share of an ending's value that comes from its margin."""

    considered: int = Field(16, ge=1)
    """Gumbel: the root moves that enter sequential halving."""
    value_scale: float = Field(0.1, ge=0)
    """Gumbel: c_scale, the weight of values against logits."""
    visit_offset: float = Field(50, ge=0)
    """Gumbel: c_visit, added to the largest visit count in that weight."""
    rescale_values: bool = False
    """Gumbel: stretch each node's values to [0, 1] first, as is always done with scores."""

    cpuct: float = Field(1.5, gt=0)
    """PUCT: the weight of exploration."""
    fpu_reduction: float = Field(0.2, ge=0)
    """PUCT: how far below its parent an unvisited move is valued, at most."""
    choice: Literal["visits", "value"] = "visits"
    """PUCT: what decides the move. `value` also explores the root more, and discounts bad lines."""
    noise_fraction: float = Field(0.25, ge=0, le=1)
    """PUCT self-play: the share of Dirichlet noise in the root's prior."""
    noise_concentration: float = Field(10.0, gt=0)
    """PUCT self-play: Dirichlet alpha times the number of legal moves."""
    temperature: float = Field(1.0, ge=0)
    """PUCT self-play: moves are drawn in proportion to visits^(1 / temperature)."""
    temperature_moves: int = Field(30, ge=0)
    """PUCT self-play: after this many moves, the most visited one is played."""
    forced_playouts: float = Field(0.0, ge=0)
    """PUCT self-play: KataGo's k (2 there); forced visits are pruned from the target. 0 is off."""

    @property
    def chooses_by_value(self) -> bool:
        return self.algorithm == "puct" and self.choice == "value"

    def __hash__(self) -> int:
        return hash((self.algorithm, self.simulations))  # a dict has no hash
