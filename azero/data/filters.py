"""Which imported games to keep, and which of their moves to learn."""

import difflib
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from azero.learning.samples import taught_states
from azero.plugins.registry import load_game
from azero.rules.formats import LeftOut
from azero.rules.records import Imported


@dataclass(frozen=True)
class Filter:
    players: Sequence[str] = ()  # only their games, and only their own moves as targets
    min_rating: int = 0  # of those players, or else of both

    def __call__(self, game: Imported) -> Imported | LeftOut:
        if not self.wants(game.names, game.ratings):
            return LeftOut(game.names)
        record, sides = game.record, self._sides(game.names)
        if len(sides) == len(game.names):
            return game
        states, _ = taught_states(record, load_game(record.game))
        own = np.zeros(len(record.actions), bool)
        own[record.targets.lengths > 0] = [state.current_player() in sides for state in states]
        return game._replace(record=record.only(own))

    def wants(self, names: Sequence[str], ratings: Sequence[int]) -> bool:
        sides = self._sides(names)
        return bool(sides) and all(ratings[side] >= self.min_rating for side in sides)

    def _sides(self, names: Sequence[str]) -> Sequence[int]:
        """Those whose moves are to be learned."""
        if not self.players:
            return range(len(names))
        return [n for n, name in enumerate(names) if any(_is_called(name, p) for p in self.players)]

    def misses(self, names: Collection[str]) -> list[str]:
        """A complaint for each of the players that has none of these names."""
        spelled, found = {" ".join(words_of(name)): name for name in names}, []
        for player in self.players:
            if not any(_is_called(name, player) for name in names):
                near = difflib.get_close_matches(" ".join(words_of(player)), spelled, n=1)
                hint = f" Did you mean {spelled[near[0]][:80]!r}?" if near else ""
                found.append(f"no game has the --player {player!r}.{hint}")
        return found


@functools.lru_cache(1 << 16)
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
