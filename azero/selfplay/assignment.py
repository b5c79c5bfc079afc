"""What an actor is asked to do, and what it sends back."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from azero.learning.added_losses import LossSettings
from azero.learning.samples import Samples
from azero.networks.model import Model
from azero.search import SearchSettings
from azero.selfplay.settings import SelfPlaySettings
from azero.storage.shards import GameColumns


class Assignment(NamedTuple):
    """All that a new actor needs, so that one which replaces a dead actor needs nothing else."""

    game: str
    search: SearchSettings
    selfplay: SelfPlaySettings
    model: Model
    version: int
    td_lambda: float
    losses: LossSettings = {}  # that plug-ins add: the actors work out their targets

    @property
    def steps(self) -> int:
        """The learner's, behind these weights."""
        return self.model.provenance.get("steps", 0)

    @property
    def boards(self) -> dict[str, float]:
        """Each game string, with its share of the simulations."""
        others, share = self.selfplay.boards, self.selfplay.boards_share
        return {self.game: 1 - share} | {name: share / len(others) for name in others}


@dataclass
class Harvest:
    games: list[GameColumns] = field(default_factory=list)
    samples: list[tuple[Samples, str]] = field(default_factory=list)  # each with its game string
    simulations: int = 0
    evaluations: int = 0  # positions that reached the network
    stale_positions: int = 0  # left out of the records for their age
    compilations: int = 0  # by XLA, in the worker's own process
    wrong_resignations: list[bool] = field(default_factory=list)  # of games that were played out

    @classmethod
    def total(cls, harvests: Sequence["Harvest"]) -> "Harvest":
        total = cls()
        for name in (each.name for each in dataclasses.fields(cls)):
            setattr(total, name, sum((getattr(h, name) for h in harvests), getattr(total, name)))
        return total
