"""The conversation. A thread reads lines, and a search looks for new ones at every step."""

import collections
import math
import queue
import re
import threading
from collections.abc import Sequence
from importlib.metadata import version
from time import monotonic
from typing import IO, Self

import numpy as np

from azero.base.errors import RunError, UserError
from azero.players.names import parse_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import load_game
from azero.rules.game import State
from azero.rules.player import Forfeit
from azero.search import Driver, Limits
from azero.search.search import Line, Search
from azero_games.chess.notation import playable, uci
from azero_games.chess.scores import centipawns_of
from azero_games.chess.uci.mates import MateSearch, Unsettled
from azero_games.chess.uci.requests import Go, parse_position
from azero_games.console import bounded_lines

MAX_LINE = 65_536  # bytes
MAX_NODES = 30_000  # which bounds the tree's memory
_INFO_SECONDS = 0.5
_END = ["#end"]  # of the input
_SPINS = {  # the default, least and greatest
    "Simulations": (0, 0, MAX_NODES),
    "MultiPV": (1, 1, 256),
    "Move Overhead": (30, 0, 5000),
}

Command = tuple[float, list[str]]  # when it arrived, and its words


class Engine:
    def __init__(self, player: str, seed: int | None, out: IO[str]) -> None:
        self._game = load_game("chess")
        spec = parse_player(player, self._game)
        self._player, self._rng, self._out = (
            spec.build(self._game),
            np.random.default_rng(seed),
            out,
        )
        self._options = {name: default for name, (default, _, _) in _SPINS.items()}
        self._cap = getattr(spec.options, "sims", None)  # the user's own, which then always holds
        self._state: State | None = self._game.initial_state()
        self._lines: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._unread = collections.deque[Command]()  # by this search; they come before `_lines`
        self._later = collections.deque[Command]()  # put off until this search ends
        self._warm = self._stopped = False
        self._started = self._finished = 0.0  # this search's clock, and the last search

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._player.close()

    def serve(self, source: IO[bytes]) -> None:
        """Until `quit`, or the end of the input."""
        threading.Thread(target=self._read, args=[source], daemon=True).start()
        while True:
            arrived, (name, *words) = self._later.popleft() if self._later else self._next()
            if name in ("quit", *_END):
                return
            try:
                self._obey(name, words, arrived)
            except UserError as error:
                self._complain(str(error))

    def _next(self) -> Command:
        return self._unread.popleft() if self._unread else self._lines.get()

    def _obey(self, name: str, words: list[str], arrived: float) -> None:
        match name:
            case "uci":
                self._send(f"id name azero {version('azero')}", "id author the azero developers")
                for option, limits in _SPINS.items():
                    self._send(
                        "option name {} type spin default {} min {} max {}".format(option, *limits)
                    )
                self._send("option name Ponder type check default false", "uciok")
                self._warm_up()
            case "isready":
                self._warm_up()
                self._send("readyok")
            case "setoption":
                self._set_option(" ".join(words))
            case "ucinewgame":
                self._state = self._game.initial_state()
            case "position":
                self._state = None  # so that no move is given for the position before
                self._state = parse_position(self._game, words)
            case "go":
                self._go(Go.parse(self._state, words), arrived)
            case "#long":
                self._state = None if words == ["position"] else self._state
                raise UserError(f"the line is over the limit of {MAX_LINE:,} bytes")
            case _ if name not in ("stop", "ponderhit", "debug", "register"):
                raise UserError(f"unknown command {name[:40]!r}")

    def _warm_up(self) -> None:
        if not self._warm and isinstance(self._player, NetworkPlayer):
            self._player.warm_up(self._game.initial_state())
        self._warm = True

    def _set_option(self, text: str) -> None:
        name, _, value = text.removeprefix("name ").partition(" value ")
        known = {option.lower(): option for option in _SPINS}
        if option := known.get(name.lower()):
            _, least, most = _SPINS[option]
            if not re.fullmatch("[0-9]{1,9}", value) or not least <= int(value) <= most:
                raise UserError(f"{option} must be from {least} to {most}")
            self._options[option] = int(value)
        elif name.lower() != "ponder":
            raise UserError(f"unknown option {name[:40]!r}")

    def _go(self, go: Go, arrived: float) -> None:
        for fault in go.faults:
            self._complain(fault)
        state, line = self._state, list[int]()
        self._stopped, self._started = False, max(arrived, self._finished)
        self._unread.extendleft(reversed(self._later))  # its own stop may be among them
        self._later.clear()
        if state is None:
            self._complain("there is no position: the last one was refused")
        elif state.is_terminal():
            line = (go.moves or playable(state))[:1]
            self._send(f"info depth 0 score {'mate 0' if any(state.returns()) else 'cp 0'}")
        elif isinstance(self._player, NetworkPlayer):
            line = self._search(self._player, state, go)
        else:
            try:
                line = self._player.choose([state], [self._rng])
            except (Forfeit, RunError, UserError) as reason:
                self._complain(str(reason))
            line = go.moves[:1] if go.moves and not {*line} & {*go.moves} else line
        while (go.infinite or go.ponder) and not self._stopped:
            self._attend(go)
        moves = _spelled(state, line[:2]) if line else ["0000"]
        self._send("bestmove " + " ponder ".join(moves))
        self._finished = monotonic()

    def _search(self, player: NetworkPlayer, state: State, go: Go) -> list[int]:
        """The best line. A search ends at its first proven win, so further lines need another."""
        nodes, wins = self._nodes(state, go), list[Line]()
        if "mate" in go.numbers:
            try:
                wins = self._mate(state, go)
            except Unsettled:
                nodes = nodes if "nodes" in go.numbers else MAX_NODES
        lines, spent = wins, 0
        while len(wins) < self._options["MultiPV"]:
            won = {line.actions[0] for line in wins}
            moves = [move for move in go.moves or state.legal_actions() if move not in won]
            if not moves or (wins and self._is_over(state, go)):
                break
            limits = Limits(
                nodes,
                math.inf if go.ponder or go.infinite else self._seconds(state, go),
                moves,
                lambda: self._is_over(state, go),
                open_ended=nodes == MAX_NODES and (go.ponder or go.infinite),
            )
            search = self._think(player, state, go, limits, wins)
            spent += (visits := int(search.result(0).visits.sum()))
            nodes = nodes and max(1, nodes - visits)
            lines = _ranked(wins, search)
            wins = [line for line in lines if line.proven and line.value > 0]
            if len(wins) == len(won):
                break
        self._inform(state, lines, spent)
        return lines[0].actions

    def _think(
        self, player: NetworkPlayer, state: State, go: Go, limits: Limits, wins: list[Line]
    ) -> Search:
        due, depth = monotonic() + _INFO_SECONDS, go.numbers.get("depth", math.inf)
        driver = player.driver
        if self._options["MultiPV"] > 1:  # Gumbel search would pass over the unlikely moves
            settings = driver.search.settings.model_copy(update={"considered": len(limits.moves)})
            driver = Driver(self._game, player.evaluator, settings)
        for search in driver.ponder(state, limits):
            deep = depth < math.inf and any(len(n.actions) >= depth for n in search.lines(0, 1))
            if deep:
                break
            if monotonic() >= due:
                due = monotonic() + _INFO_SECONDS
                self._inform(state, _ranked(wins, search), int(search.result(0).visits.sum()))
        return search

    def _mate(self, state: State, go: Go) -> list[Line]:
        search = MateSearch(lambda: self._is_over(state, go))
        actions = search.shortest(state, go.numbers["mate"], go.moves or state.legal_actions())
        return [Line(actions, visits=0, value=1, prior=0, proven=True)] if actions else []

    def _nodes(self, state: State, go: Go) -> int | None:
        """Without a limit of any kind, None stands for the player's usual search."""
        if "nodes" in go.numbers or go.infinite:
            return min(go.numbers.get("nodes", MAX_NODES), MAX_NODES)
        nodes = self._options["Simulations"] or self._cap
        return MAX_NODES if nodes is None and self._seconds(state, go) < math.inf else nodes

    def _seconds(self, state: State, go: Go) -> float:
        return go.seconds(state.current_player(), self._options["Move Overhead"] / 1000)

    def _is_over(self, state: State, go: Go) -> bool:
        """Takes the lines that have arrived, and tells whether they or the clock end the search."""
        while (self._unread or not self._lines.empty()) and not self._stopped:
            self._attend(go)
        timed = not (go.ponder or go.infinite)
        return self._stopped or (timed and monotonic() >= self._started + self._seconds(state, go))

    def _attend(self, go: Go) -> None:
        """Takes one line during a search. What does not concern the search waits for its end."""
        arrived, words = self._next()
        endless = go.infinite or go.ponder
        mine = endless or not any(waiting[0] == "go" for _, waiting in self._later)
        if words[0] == "isready":
            self._send("readyok")
        elif words[0] == "ponderhit" and mine:
            go.ponder, self._started = False, arrived
        else:
            self._later.append((arrived, words))
            self._stopped = (words[0] in ("stop", "quit") and mine) or (words == _END and endless)

    def _inform(self, state: State, lines: list[Line], nodes: int) -> None:
        seconds = max(monotonic() - self._started, 1e-3)
        for number, line in enumerate(lines[: self._options["MultiPV"]], 1):
            moves = _spelled(state, line.actions)
            self._send(
                f"info depth {len(moves)} multipv {number} score {_score(line)} nodes {nodes} "
                f"nps {nodes / seconds:.0f} time {1000 * seconds:.0f} pv {' '.join(moves)}"
            )

    def _complain(self, text: str) -> None:
        self._send(f"info string error: {' '.join(text.split())}")

    def _send(self, *lines: str) -> None:
        for line in lines:
            self._out.write(line.encode("ascii", "backslashreplace").decode() + "\n")
        self._out.flush()

    def _read(self, source: IO[bytes]) -> None:
        for line, whole in bounded_lines(source, MAX_LINE):
            if words := line.replace("\ufeff", "").split():
                self._lines.put((monotonic(), words if whole else ["#long", words[0]]))
        self._lines.put((monotonic(), _END))


def _ranked(wins: list[Line], search: Search) -> list[Line]:
    """With the wins that were proven before: mates first and being mated last, each by length."""
    result = search.result(0)
    lines = search.lines(0, len(result.actions))
    if not lines or lines[0].actions[0] != result.action:  # it has had no visit
        lines.insert(0, Line([result.action], 0, result.value, 0, False))

    def rank(line: Line) -> float:
        return -line.value / len(line.actions) if line.proven else 0

    return sorted([*wins, *lines], key=rank)


def _score(line: Line) -> str:
    if line.proven and line.value:
        return f"mate {(len(line.actions) + 1) // 2 * (1 if line.value > 0 else -1)}"
    return f"cp {centipawns_of(line.value)}"


def _spelled(state: State, actions: Sequence[int]) -> list[str]:
    """The moves in UCI's notation."""
    moves = []
    for action in actions:
        moves.append(uci(state, action))
        state = state.child(action)
    return moves
