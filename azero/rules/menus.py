"""The part of a `Game` that says who plays it, and on which boards."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from azero.rules.player import Player


class Menus:
    players: ClassVar[Mapping[str, type["Player"]]] = {}
    """The game's own opponents, by name."""
    ladder: ClassVar[Sequence[str]] = ("random", "mcts:sims=20", "mcts:sims=100", "mcts:sims=1000")
    """Fixed opponents, weakest first. The first is the zero of the Elo scale."""
    extra_opponents: ClassVar[Sequence[str]] = ()
    """Those that the web page offers beside the ladder, where they are installed."""
    boards: ClassVar[Mapping[str, str]] = {}
    """The game strings that the web page offers, by their labels."""
    opening_moves: int = 4
    """The length of a match's openings. A puzzle has none by default."""
