"""Which imported games to keep, and which of their moves to learn."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from azero.records import GameRecord, Imported
from azero.registry import load_game
from azero.samples import taught_states


@dataclass(frozen=True)
class Filter:
    players: Sequence[str] = ()  # only their games, and only their own moves as targets
    min_rating: int = 0  # of those players, or else of both

    def __call__(self, game: Imported) -> GameRecord | None:
        sides = [side for side in (0, 1) if not self.players or self._is_wanted(game.names[side])]
        if not sides or any(game.ratings[side] < self.min_rating for side in sides):
            return None
        record = game.record
        if len(sides) == 2:
            return record
        states, _ = taught_states(record, load_game(record.game))
        own = np.zeros(len(record.actions), bool)
        own[record.targets.lengths > 0] = [state.current_player() in sides for state in states]
        return record.only(own)

    def _is_wanted(self, name: str) -> bool:
        """Each word must be one of the name's, in any order. A single letter may be an initial."""
        have = words_of(name)
        return any(
            all(word in have or word in (w[0] for w in have) for word in words_of(player))
            for player in self.players
        )


def words_of(name: str) -> list[str]:
    """Without case or accents."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[\w-]+", "".join(letters).casefold())
