"""Which imported games to keep, and which of their moves to learn."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from azero.learning.samples import taught_states
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord, Imported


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
        return any(_is_called(name, player) for player in self.players)

    def misses(self, names: Collection[str]) -> list[str]:
        """A complaint for each of the players that has none of these names."""
        spelled, found = {" ".join(words_of(name)): name for name in names}, []
        for player in self.players:
            if not any(_is_called(name, player) for name in names):
                near = difflib.get_close_matches(" ".join(words_of(player)), spelled, n=1)
                hint = f" Did you mean {spelled[near[0]][:80]!r}?" if near else ""
                found.append(f"no game has the --player {player!r}.{hint}")
        return found


def _is_called(name: str, player: str) -> bool:
    """Each of the player's words must have one of the name's to itself, or be its initial.

    The name's own initials count only if the player has all of its whole words: "Ann Bell" is
    "Bell, A", but not "Cole, Ann B".
    """
    have, wanted = Counter(words_of(name)), Counter(words_of(player))
    spare, unmet = list((have - wanted).elements()), list((wanted - have).elements())
    abbreviated = any(len(word) > 1 for word in have) and all(len(word) == 1 for word in spare)
    if not abbreviated and any(len(word) > 1 for word in unmet):
        return False
    return Counter(word[0] for word in unmet) <= Counter(word[0] for word in spare)


def words_of(name: str) -> list[str]:
    """Without case or accents."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[\w-]+", "".join(letters).casefold())
