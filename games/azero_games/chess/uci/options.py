"""What `uci` offers and `setoption` changes."""

import os
import re
from typing import NamedTuple

from azero.base.errors import UserError
from azero.inference.cache import BYTES_PER_ENTRY
from azero.search.settings import MAX_SIMULATIONS
from azero_games.chess.uci.strength import LEVELS

_NODE_BYTES = 6000  # its moves, its state with the game's history, and room for the tree to grow
_CACHE_SHARE = 1 / 8  # of the hash; the tree has the rest


class Spin(NamedTuple):
    default: int
    least: int
    most: int


_OF_ANY_PLAYER: dict[str, Spin | bool] = {
    "Simulations": Spin(0, 0, MAX_SIMULATIONS),
    "MultiPV": Spin(1, 1, 256),
    "Move Overhead": Spin(30, 0, 5000),
    "Ponder": False,  # it only tells the front end that it may send `go ponder`
}
_OF_A_MODEL: dict[str, Spin | bool] = {
    "Threads": Spin(1, 1, max(os.cpu_count() or 1, 64)),
    "Hash": Spin(256, 1, 65_536),
    "UCI_ShowWDL": False,
    "UCI_LimitStrength": False,
    "UCI_Elo": Spin(LEVELS[len(LEVELS) // 2].elo, LEVELS[0].elo, LEVELS[-1].elo),
}


class Options(dict[str, int]):
    def __init__(self, of_model: bool) -> None:
        self._kinds = _OF_ANY_PLAYER | (_OF_A_MODEL if of_model else {})
        super().__init__(
            {n: k.default if isinstance(k, Spin) else k for n, k in self._kinds.items()}
        )

    def declarations(self) -> list[str]:
        return [
            "option name {} type spin default {} min {} max {}".format(name, *kind)
            if isinstance(kind, Spin)
            else f"option name {name} type check default {str(kind).lower()}"
            for name, kind in self._kinds.items()
        ]

    def set(self, words: list[str]) -> str:
        """Obeys `name NAME value VALUE`, in which case does not matter. Returns the name."""
        given, _, value = " ".join(words).lower().removeprefix("name ").partition(" value ")
        if not (name := next((name for name in self if name.lower() == given), "")):
            raise UserError(f"unknown option {given[:40]!r}")
        if isinstance(kind := self._kinds[name], Spin):
            if not re.fullmatch("[0-9]{1,9}", value) or not kind.least <= int(value) <= kind.most:
                raise UserError(f"{name} must be from {kind.least} to {kind.most}")
            self[name] = int(value)
        elif value in ("true", "false"):
            self[name] = value == "true"
        else:
            raise UserError(f"{name} must be true or false")
        return name

    @property
    def most_nodes(self) -> int:
        return min(int((self["Hash"] << 20) * (1 - _CACHE_SHARE) / _NODE_BYTES), MAX_SIMULATIONS)

    @property
    def cache_entries(self) -> int:
        return int((self["Hash"] << 20) * _CACHE_SHARE / BYTES_PER_ENTRY)
