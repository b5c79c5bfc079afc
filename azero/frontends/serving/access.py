"""Who may ask a server, and about which games."""

import functools
import hmac
import re
import socket
from collections.abc import Container
from dataclasses import dataclass

import pyspiel

from azero.base.errors import UserError, unknown
from azero.plugins import catalogue
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.wire.tokens import is_loopback

MAX_ASKED_SIMULATIONS = 10_000  # for one position
MAX_FIRST_MOVES = 400  # legal ones, on a board that a request chooses; room for 19x19
MAX_NAME = 300  # characters of a model's name, or of a game string
MAX_START = 4000  # characters of a set-up position

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,200}")
_NUMBER = re.compile(r"-?[0-9]{1,6}(\.[0-9]{1,2})?")


@dataclass(frozen=True)
class Access:
    """Where a server listens, and the token that it asks for."""

    host: str
    port: int  # 0 for any that is free
    token: str

    def __post_init__(self) -> None:
        if not _TOKEN.fullmatch(self.token):
            raise UserError("a token needs 16 to 200 letters and digits: try openssl rand -hex 16")

    @property
    def is_local(self) -> bool:
        return is_loopback(self.host)

    def admits(self, token: str) -> bool:
        given = token.encode(errors="replace")
        return hmac.compare_digest(given, self.token.encode())

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except (OSError, TypeError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (")[0]
            raise UserError(
                f"cannot listen on {self.address(self.port)}: {reason}. "
                "Choose another --port or --host."
            ) from None

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


def requested_game(text: str, listed: Container[str]) -> Game:
    """A listed game, or a playable one with no parameters but those that it gives limits to.

    Some of OpenSpiel's parameters are paths, and most sizes have no bound.
    """
    return load_game(text) if text in listed else _bounded(text[:MAX_NAME])


@functools.lru_cache(64)
def _bounded(text: str) -> Game:
    family, _, parameters = "".join(text.split()).removesuffix(")").partition("(")
    if family not in (names := families()):
        raise unknown("game", family, names)
    limits = catalogue.game_class(family).limits
    for key, _, value in (item.partition("=") for item in parameters.split(",") if item):
        if key not in limits:
            allowed = f"only {', '.join(limits)}" if limits else "no parameter"
            raise UserError(f"a request may set {allowed} of {family}, and not {key!r}")
        if not _NUMBER.fullmatch(value):
            raise UserError(f"bad game parameter {key}={value!r}: expected a plain number")
    game = load_game(text)
    if parameters and len(game.initial_state().legal_actions()) > MAX_FIRST_MOVES:
        raise UserError(f"the board of {game.name} is over the limit of {MAX_FIRST_MOVES} moves")
    return game


def families() -> list[str]:
    """Those that may be playable, as far as can be told without loading them."""
    kinds = pyspiel.GameType
    return sorted(
        {*catalogue.families()}
        | {
            kind.short_name
            for kind in pyspiel.registered_games()
            if kind.default_loadable
            and kind.dynamics == kinds.Dynamics.SEQUENTIAL
            and kind.information == kinds.Information.PERFECT_INFORMATION
        }
    )
