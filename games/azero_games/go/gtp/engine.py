"""What each GTP command does."""

import contextlib
import dataclasses
import math
import re
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np

from azero.base.errors import UserError
from azero.base.files import read_limited
from azero.players.names import parse_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.rules.player import Forfeit, Player, Resignation
from azero.search import Limits
from azero.search.search import Line
from azero_games.go.board import action_at, board_of, fixed_handicap, most_fixed_stones, vertex
from azero_games.go.groups import groups_of
from azero_games.go.gtp.position import Position
from azero_games.go.gtp.protocol import UNTIL_INPUT, Command
from azero_games.go.gtp.timing import Clocks
from azero_games.go.judge import judge
from azero_games.go.scoring import result_text
from azero_games.go.setup import MAX_KOMI, Setup
from azero_games.go.sgf_import import main_line
from azero_games.go.sgf_syntax import main_lines

_ANALYSIS_SIMULATIONS = 20_000  # which bounds the tree's memory
_SHOWN_LINES = 20


class Engine:
    def __init__(self, player: str, seed: int | None) -> None:
        self._name, self._rng, self._clocks = player, np.random.default_rng(seed), Clocks()
        self._size, self._player = _first_board(player)
        self._position = Position(Setup(self._size, 7.5))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._player.close()

    def commands(self) -> dict[str, Command]:
        own = (
            *("boardsize", "clear_board", "komi", "play", "genmove", "reg_genmove", "undo"),
            *("fixed_handicap", "place_free_handicap", "set_free_handicap", "loadsgf", "showboard"),
            *("time_settings", "time_left", "final_score", "final_status_list"),
        )
        return {
            "name": lambda: "azero",
            "version": lambda: version("azero"),
            **{name: getattr(self, name) for name in own},
            "kgs-time_settings": self.kgs_time_settings,
            "kgs-genmove_cleanup": self.genmove,
            **({"lz-analyze": self.analyse} if isinstance(self._player, NetworkPlayer) else {}),
        }

    # The board

    def boardsize(self, size: str) -> None:
        self._start(Position(Setup(_whole(size), self._position.setup.komi)))

    def clear_board(self) -> None:
        self.boardsize(str(self._size))

    def komi(self, points: str) -> None:
        komi = round(_number(points, -MAX_KOMI, MAX_KOMI), 2)
        setup = dataclasses.replace(self._position.setup, komi=komi)
        self._set(dataclasses.replace(self._position, setup=setup))

    def play(self, colour: str, point: str) -> None:
        self._position = self._position.after(_player(colour), action_at(point, self._size))

    def undo(self) -> None:
        if not self._position.moves:
            raise UserError("cannot undo")
        self._position = dataclasses.replace(self._position, moves=self._position.moves[:-1])

    def showboard(self) -> str:
        return "\n" + self._player.game.draw(self._position.state())

    def loadsgf(self, file: str, move: str = "1000000") -> None:
        """The position before that move of the first game."""
        number = int(_number(str(_whole(move)), 1))
        try:
            if not Path(file).is_file():
                raise UserError("there is no such file")
            with Path(file).open("rb") as stream:
                nodes = next(main_lines(read_limited(stream)), "it holds no game")
            if isinstance(nodes, str):
                raise UserError(nodes)
            line = main_line(nodes)
            position = Position(line.setup, handicap=line.handicap)
            for count, made in enumerate(line.moves, 1 + line.written - len(line.moves)):
                if count >= number:
                    break
                try:
                    position = position.after(*made)
                except UserError:
                    raise UserError(f"its move {count} is illegal") from None
            self._start(position)
        except (OSError, ValueError, UserError) as error:
            raise UserError(f"cannot load file: {error}") from None

    def _start(self, position: Position) -> None:
        """A new game, on a board of any size."""
        if (size := position.setup.size) != self._size:
            try:
                player = _build(self._name, size)
                position.state()
            except UserError as error:
                raise UserError("unacceptable size" + f": {error}" * (1 < size < 20)) from None
            self._player.close()
            self._size, self._player = size, player
        self._set(position)
        self._clocks.reset()

    def _set(self, position: Position) -> None:
        position.state()
        self._position = position

    # Handicap

    def fixed_handicap(self, stones: str) -> str:
        if not 2 <= _whole(stones) <= most_fixed_stones(self._size):
            raise UserError("invalid number of stones")
        return self._place(fixed_handicap(int(stones), self._size))

    def place_free_handicap(self, stones: str) -> str:
        """The fixed points, and then those furthest from any stone, off the edge while it can."""
        count, size = _whole(stones), self._size
        if not 2 <= count < size * size:
            raise UserError("invalid number of stones")
        fixed = min(count, most_fixed_stones(size))
        points, places = (
            fixed_handicap(fixed, size),
            np.argwhere(np.ones((size, size))),
        )
        height = np.minimum(np.minimum(places, size - 1 - places).min(1), 2)
        while len(points) < count:
            apart = ((places[:, None] - places[points]) ** 2).sum(-1).min(1, initial=size * size)
            points.append(int(np.argmax(apart * (1 + height) ** 2)))
        return self._place(points)

    def set_free_handicap(self, *stones: str) -> None:
        points = [action_at(stone, self._size) for stone in stones]
        if not 2 <= len(set(points) - {self._size**2}) == len(points) < self._size**2:
            raise UserError("bad vertex list")
        self._place(points)

    def _place(self, points: list[int]) -> str:
        if board_of(self._position.state()).any():
            raise UserError("board not empty")
        setup = Setup(self._size, self._position.setup.komi, tuple(points), mover=1)
        self._set(Position(setup, handicap=len(points)))
        return self._names(points)

    # Thinking

    def genmove(self, colour: str) -> str:
        started, move = time.monotonic(), self.reg_genmove(colour)
        if move != "resign":
            self.play(colour, move)
        self._clocks.spend(_player(colour), time.monotonic() - started)
        return move

    def reg_genmove(self, colour: str) -> str:
        player, state = self._player, self._position.state(_player(colour))
        if isinstance(player, NetworkPlayer):
            empty = int((board_of(state) == 0).sum())
            seconds = self._clocks.allowance(state.current_player(), empty)
            search = player.driver.think(state, Limits(seconds=seconds))
            return vertex(search.result(0).action, self._size)
        try:
            return vertex(player.choose([state], [self._rng])[0], self._size)
        except Resignation:
            return "resign"
        except Forfeit as reason:
            raise UserError(str(reason)) from None

    def analyse(self, *words: str) -> Iterator[str]:
        """Leela Zero's `lz-analyze [COLOUR] [interval] [CENTISECONDS]`."""
        rest = [word for word in words if word != "interval"]
        mover = _player(rest.pop(0)) if rest and not rest[0].isdecimal() else None
        if len(rest) > 1:
            raise UserError("syntax error: give a colour and an interval")
        return self._reports(self._position.state(mover), _whole(rest[0] if rest else "100") / 100)

    def _reports(self, state: State, interval: float) -> Iterator[str]:
        assert isinstance(self._player, NetworkPlayer)
        due = time.monotonic() + interval
        limits = Limits(_ANALYSIS_SIMULATIONS, open_ended=True)
        for search in self._player.driver.ponder(state, limits):
            if time.monotonic() >= due and (lines := search.lines(0, _SHOWN_LINES)):
                due = time.monotonic() + max(interval, 0.01)
                yield self._info(lines)
            yield UNTIL_INPUT
        yield self._info(search.lines(0, _SHOWN_LINES))
        while True:
            yield UNTIL_INPUT
            time.sleep(0.01)

    def _info(self, lines: list[Line]) -> str:
        return " ".join(
            f"info move {vertex(line.actions[0], self._size)} visits {line.visits} "
            f"winrate {round(5000 * (1 + line.value))} prior {round(10_000 * line.prior)} "
            f"order {order} pv {self._names(line.actions)}"
            for order, line in enumerate(lines)
        )

    # Clocks

    def time_settings(self, main: str, period: str, stones: str) -> None:
        self._clocks = Clocks(_number(main), _number(period), _whole(stones))

    def kgs_time_settings(self, kind: str, *numbers: str) -> None:
        """A Japanese period is taken as a Canadian one with one stone."""
        match kind, numbers:
            case "none", ():
                self._clocks = Clocks()
            case "absolute", (main,):
                self.time_settings(main, "0", "0")
            case "byoyomi" | "canadian", (main, period, count):
                self.time_settings(main, period, count if kind == "canadian" else "1")
            case _:
                raise UserError("syntax error")

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        self._clocks.correct(_player(colour), _number(seconds, -math.inf), _whole(stones))

    # The end

    def final_score(self) -> str:
        return result_text(judge(self._position.state()).lead)

    def final_status_list(self, status: str) -> str:
        """A group to a line."""
        if status not in ("alive", "dead", "seki"):
            raise UserError("syntax error: the status must be alive, dead or seki")
        state = self._position.state()
        labels = groups_of(board_of(state).reshape(1, -1), self._size)[0][0]
        dead, seki, *_ = judge(state)
        chosen = {"dead": dead, "seki": seki, "alive": (labels >= 0) & ~dead & ~seki}[status]
        groups = (np.flatnonzero(labels == label).tolist() for label in np.unique(labels[chosen]))
        return "\n".join(map(self._names, groups))

    def _names(self, points: list[int]) -> str:
        return " ".join(vertex(point, self._size) for point in points)


def _build(name: str, size: int) -> Player:
    """A network is run once, so that it compiles before any clock starts."""
    game: Game = load_game(f"go(board_size={size})")
    player = parse_player(name, game).build(game)
    if isinstance(player, NetworkPlayer):
        player.warm_up(Setup(size, 7.5).state())
    return player


def _first_board(name: str) -> tuple[int, Player]:
    """19x19, unless the player has a fixed size of its own."""
    try:
        return 19, _build(name, 19)
    except UserError:
        for size in range(2, 19):
            with contextlib.suppress(UserError):
                return size, _build(name, size)
        raise


def _player(colour: str) -> int:
    if colour.lower() not in ("b", "black", "w", "white"):
        raise UserError("syntax error: invalid color")
    return "bw".index(colour[0].lower())


def _whole(text: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", text):
        raise UserError("syntax error: expected a whole number")
    return int(text)


def _number(text: str, least: float = 0, most: float = 1e10) -> float:
    if (
        not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)", text)
        or not least <= float(text) <= most
    ):
        raise UserError(f"syntax error: expected a number from {least:g} to {most:g}")
    return float(text)
