"""What each GTP command does."""

import contextlib
import dataclasses
import functools
import json
import math
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np

from azero.base.errors import UserError
from azero.base.files import read_limited
from azero.players.network import NetworkPlayer
from azero.players.quick import QuickPlayer, quick_player
from azero.plugins.registry import load_game, open_game
from azero.rules.player import Forfeit, Player, Resignation
from azero_games.go.board import action_at, board_of, fixed_handicap, most_fixed_stones, vertex
from azero_games.go.groups import groups_of
from azero_games.go.gtp.analysis import KataReport, LeelaReport, Request
from azero_games.go.gtp.arguments import number, player_of, rules_of, whole
from azero_games.go.gtp.moves import Turn
from azero_games.go.gtp.protocol import Command
from azero_games.go.gtp.record import ControllerGame
from azero_games.go.gtp.timing import Clocks
from azero_games.go.playouts import compile_playouts
from azero_games.go.rule_sets import CHINESE, Rules
from azero_games.go.scoring import result_text
from azero_games.go.setup import MAX_KOMI, Setup
from azero_games.go.sgf_import import main_line
from azero_games.go.sgf_syntax import main_lines

_REPORTS = {"lz": LeelaReport, "kata": KataReport}


class Engine:
    def __init__(self, player: str, seed: int | None) -> None:
        self._name, self._rng, self._clocks = player, np.random.default_rng(seed), Clocks()
        self._size, self._player = _first_board(player)
        self._rules, self._position = CHINESE, ControllerGame(Setup(self._size, 7.5))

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
        commands: dict[str, Command] = {
            "name": lambda: "azero",
            "version": lambda: version("azero"),
            **{name: getattr(self, name) for name in own},
            "kgs-time_settings": self.kgs_time_settings,
            "kgs-genmove_cleanup": self.genmove_cleanup,
            "kgs-rules": self.set_rules,
            "kata-set-rules": self.set_rules,
            "kata-set-rule": self.set_rule,
            "kata-get-rules": self.get_rules,
        }
        for prefix, kind in _REPORTS.items() if isinstance(self._player, NetworkPlayer) else ():
            commands[f"{prefix}-analyze"] = functools.partial(self.analyse, kind)
            commands[f"{prefix}-genmove_analyze"] = functools.partial(self.genmove_analyse, kind)
        return commands

    # The board

    def boardsize(self, size: str) -> None:
        self._start(ControllerGame(Setup(whole(size), self._position.setup.komi), self._rules))

    def clear_board(self) -> None:
        self.boardsize(str(self._size))

    def komi(self, points: str) -> None:
        komi = round(number(points, -MAX_KOMI, MAX_KOMI), 2)
        setup = dataclasses.replace(self._position.setup, komi=komi)
        self._set(dataclasses.replace(self._position, setup=setup))

    def play(self, colour: str, point: str) -> None:
        self._position = self._position.after(player_of(colour), action_at(point, self._size))

    def undo(self) -> None:
        if not self._position.moves:
            raise UserError("cannot undo")
        self._position = dataclasses.replace(self._position, moves=self._position.moves[:-1])

    def showboard(self) -> str:
        return "\n" + self._player.game.draw(self._position.state())

    def loadsgf(self, file: str, move: str = "1000000") -> None:
        """The position before that move of the first game."""
        last = int(number(str(whole(move)), 1))
        try:
            if not Path(file).is_file():
                raise UserError("there is no such file")
            with Path(file).open("rb") as stream:
                nodes = next(main_lines(read_limited(stream)), "it holds no game")
            if isinstance(nodes, str):
                raise UserError(nodes)
            line = main_line(nodes)
            setup = dataclasses.replace(line.setup, komi=line.komi)
            position = ControllerGame(setup, line.rules or self._rules, line.handicap)
            for count, made in enumerate(line.moves, line.skipped + 1):
                if count >= last:
                    break
                try:
                    position = position.after(*made)
                except UserError:
                    raise UserError(f"its move {count} is illegal") from None
            self._start(position)
        except (OSError, ValueError, UserError) as error:
            raise UserError(f"cannot load file: {error}") from None

    def _start(self, position: ControllerGame) -> None:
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
        if isinstance(self._player, QuickPlayer):  # before any clock starts
            self._player.warm_up(Setup(size, 7.5).state())

    def _set(self, position: ControllerGame) -> None:
        position.state()
        self._position = position

    # The rules

    def set_rules(self, first: str, *rest: str) -> None:
        self._use(rules_of(" ".join([first, *rest])))

    def set_rule(self, name: str, value: str) -> None:
        self._use(Rules.parse(json.loads(self.get_rules()) | {name: value.upper()}, "rule"))

    def get_rules(self) -> str:
        return self._position.rules.model_dump_json(by_alias=True)

    def _use(self, rules: Rules) -> None:
        self._rules, self._position = rules, dataclasses.replace(self._position, rules=rules)

    # Handicap

    def fixed_handicap(self, stones: str) -> str:
        if not 2 <= whole(stones) <= most_fixed_stones(self._size):
            raise UserError("invalid number of stones")
        return self._place(fixed_handicap(int(stones), self._size))

    def place_free_handicap(self, stones: str) -> str:
        """The fixed points, and then those furthest from any stone, off the edge while it can."""
        count, size = whole(stones), self._size
        if not 2 <= count < size * size:
            raise UserError("invalid number of stones")
        points = fixed_handicap(min(count, most_fixed_stones(size)), size)
        places = np.argwhere(np.ones((size, size)))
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
        self._set(ControllerGame(setup, self._position.rules, len(points)))
        return self._names(points)

    # Thinking

    def genmove(self, colour: str) -> str:
        started = time.monotonic()
        return self._played(player_of(colour), self._move(colour), started)

    def genmove_cleanup(self, colour: str) -> str:
        started = time.monotonic()
        return self._played(player_of(colour), self._move(colour, cleanup=True), started)

    def reg_genmove(self, colour: str) -> str:
        return self._move(colour)

    def analyse(self, kind: type[LeelaReport], *words: str) -> Iterator[str]:
        return Turn(self._player, self._position, Request.parse(words, self._size)).analysis(kind)

    def genmove_analyse(self, kind: type[LeelaReport], *words: str) -> Iterator[str]:
        started, turn = time.monotonic(), self._timed_turn(Request.parse(words, self._size))

        def reply() -> Iterator[str]:
            move = vertex((yield from turn.reported_move(kind)), self._size)
            yield f"play {self._played(turn.state.current_player(), move, started)}"

        return reply()

    def _timed_turn(self, request: Request) -> Turn:
        state = self._position.state(request.mover)
        seconds = self._clocks.allowance(state.current_player(), int((board_of(state) == 0).sum()))
        return Turn(self._player, self._position, request, seconds)

    def _move(self, colour: str, cleanup: bool = False) -> str:
        turn = self._timed_turn(Request(player_of(colour)))
        try:
            return vertex(turn.move(self._rng, cleanup), self._size)
        except Resignation:
            return "resign"
        except Forfeit as reason:
            raise UserError(str(reason)) from None

    def _played(self, player: int, move: str, started: float) -> str:
        if move != "resign":
            self._position = self._position.after(player, action_at(move, self._size))
        self._clocks.spend(player, time.monotonic() - started)
        compile_playouts()  # only now, since the search's own kernels come first
        return move

    # Clocks

    def time_settings(self, main: str, period: str, stones: str) -> None:
        self._clocks = Clocks(number(main), number(period), whole(stones))

    def kgs_time_settings(self, kind: str, *values: str) -> None:
        """A Japanese period is taken as a Canadian one with one stone."""
        match kind, values:
            case "none", ():
                self._clocks = Clocks()
            case "absolute", (main,):
                self.time_settings(main, "0", "0")
            case "byoyomi" | "canadian", (main, period, count):
                self.time_settings(main, period, count if kind == "canadian" else "1")
            case _:
                raise UserError("syntax error")

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        self._clocks.correct(player_of(colour), number(seconds, -math.inf), whole(stones))

    # The end

    def final_score(self) -> str:
        return result_text(self._position.lead(self._position.verdict()))

    def final_status_list(self, status: str) -> str:
        """A group to a line."""
        if status not in ("alive", "dead", "seki"):
            raise UserError("syntax error: the status must be alive, dead or seki")
        state = self._position.state()
        labels = groups_of(board_of(state).reshape(1, -1), self._size)[0][0]
        dead, seki, *_ = self._position.verdict()
        chosen = {"dead": dead, "seki": seki, "alive": (labels >= 0) & ~dead & ~seki}[status]
        groups = (np.flatnonzero(labels == label).tolist() for label in np.unique(labels[chosen]))
        return "\n".join(map(self._names, groups))

    def _names(self, points: list[int]) -> str:
        return " ".join(vertex(point, self._size) for point in points)


def _build(name: str, size: int) -> Player:
    """Only a plug-in's rules are checked, since that would hold up a first start for seconds."""
    game = open_game(f"go(board_size={size})")
    return quick_player(name, load_game(game.name) if game.origin else game)


def _first_board(name: str) -> tuple[int, Player]:
    """19x19, unless the player has a fixed size of its own."""
    try:
        return 19, _build(name, 19)
    except UserError:
        for size in range(2, 19):
            with contextlib.suppress(UserError):
                return size, _build(name, size)
        raise
