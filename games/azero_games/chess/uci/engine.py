"""The conversation. A thread reads lines, and a search looks for new ones at every step."""

import collections
import math
import queue
import threading
from importlib.metadata import version
from time import monotonic
from typing import IO, Self

import numpy as np

from azero.base.errors import RunError, UserError
from azero.players.quick import QuickPlayer, quick_player
from azero.plugins.registry import load_game
from azero.rules.game import State
from azero.rules.player import Forfeit
from azero.search import Driver, Limits
from azero.search.search import Line, Search
from azero_games.chess.notation import playable
from azero_games.chess.uci.mates import MateSearch, Unsettled, may_mate_in_two
from azero_games.chess.uci.options import Options
from azero_games.chess.uci.reports import chances, ranked, score, spelled
from azero_games.chess.uci.requests import Go, parse_position
from azero_games.chess.uci.strength import Level, level_of
from azero_games.console import bounded_lines

MAX_LINE = 65_536  # bytes
_INFO_SECONDS = 0.5
_SURE_MATE = 2  # moves. The network may give up on a sacrifice after one visit, or never try it.
_END = ["#end"]  # of the input
_READY_SECONDS = 1.0  # that `isready` waits for the network's first export

Command = tuple[float, list[str]]  # when it arrived, and its words


class Engine:
    def __init__(self, player: str, seed: int | None, out: IO[str]) -> None:
        self._game = load_game("chess")
        self._player, self._out = quick_player(player, self._game), out
        self._rng = np.random.default_rng(seed)
        self._model = self._player if isinstance(self._player, QuickPlayer) else None
        self._options = Options(of_model=self._model is not None)
        self._apply("Hash")
        self._state: State | None = self._game.initial_state()
        self._lines: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._unread = collections.deque[Command]()  # by this search; they come before `_lines`
        self._later = collections.deque[Command]()  # put off until this search ends
        self._stopped = False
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
                self._send(*self._options.declarations(), "uciok")
                self._warm_up()
            case "isready":
                self._warm_up(arrived + _READY_SECONDS)
                self._send("readyok")
            case "setoption":
                self._apply(self._options.set(words))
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

    def _warm_up(self, deadline: float = 0) -> None:
        if self._model:
            self._model.warm_up(self._game.initial_state(), max(0, deadline - monotonic()))

    def _apply(self, option: str) -> None:
        """The other options are read at each search."""
        if self._model and option == "Threads":
            self._model.backend.set_threads(self._options[option])
        elif self._model and option == "Hash":
            self._model.evaluator.resize_cache(self._options.cache_entries)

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
        else:
            try:
                if self._model:
                    line = self._search(self._model, state, go)
                else:
                    line = self._player.choose([state], [self._rng])
            except (Forfeit, RunError, UserError) as reason:
                self._complain(str(reason))
            if go.moves and not (line and line[0] in go.moves):
                line = go.moves[:1]
        while go.endless and not self._stopped:
            self._attend(go)
        moves = spelled(state, line[:2]) if line else ["0000"]
        self._send("bestmove " + " ponder ".join(moves))
        self._finished = monotonic()

    def _search(self, player: QuickPlayer, state: State, go: Go) -> list[int]:
        """The best line. A search ends at its first proven win, so further lines need another."""
        nodes, wins = self._nodes(player, state, go), list[Line]()
        allowed = go.moves or state.legal_actions()
        try:
            if "mate" in go.numbers:
                wins = self._mate(state, go, go.numbers["mate"], allowed)
            elif nodes and not self._level:
                wins = self._mate(state, go, _SURE_MATE, may_mate_in_two(state, allowed))
        except Unsettled:
            if "mate" in go.numbers and "nodes" not in go.numbers:
                nodes = self._options.most_nodes
        lines, spent = wins, 0
        while len(wins) < self._options["MultiPV"]:
            won = {line.actions[0] for line in wins}
            moves = [move for move in allowed if move not in won]
            if not moves or (wins and self._is_over(state, go)):
                break
            limits = Limits(
                nodes,
                math.inf if go.endless else self._seconds(state, go),
                moves=moves if go.moves or wins else (),
                stop=lambda: self._is_over(state, go),
                open_ended=go.endless and nodes == self._options.most_nodes,
            )
            search = self._think(self._driver(player, len(moves)), state, go, limits, wins)
            spent += (visits := int(search.result(0).visits.sum()))
            nodes, lines = nodes and max(1, nodes - visits), ranked(wins, search)
            wins = [line for line in lines if line.proven and line.value > 0]
            if len(wins) == len(won):
                break
        self._inform(state, lines, spent)
        if (level := self._level) and not wins:
            chosen = level.move(search.result(0), self._rng)
            return next((line.actions for line in lines if line.actions[0] == chosen), [chosen])
        return lines[0].actions

    def _driver(self, player: QuickPlayer, moves: int) -> Driver:
        """A new one for each search, so that no tree outlasts a smaller `Hash`."""
        settings = player.driver.search.settings
        settings = level.settings(settings) if (level := self._level) else settings
        if self._options["MultiPV"] > 1:  # or else the unlikely moves would be passed over
            settings = settings.model_copy(update={"considered": moves})
            if settings.algorithm == "puct" and not player.options.algorithm:
                settings = settings.model_copy(update={"algorithm": "gumbel"})
        return Driver(self._game, player.evaluator, settings)

    def _think(
        self, driver: Driver, state: State, go: Go, limits: Limits, wins: list[Line]
    ) -> Search:
        due, depth = monotonic() + _INFO_SECONDS, go.numbers.get("depth", math.inf)
        for search in driver.ponder(state, limits):
            if depth < math.inf and any(len(line.actions) >= depth for line in search.lines(0, 1)):
                break
            if monotonic() >= due:
                due = monotonic() + _INFO_SECONDS
                self._inform(state, ranked(wins, search), int(search.result(0).visits.sum()))
        return search

    @property
    def _level(self) -> Level | None:
        return level_of(self._options["UCI_Elo"]) if self._options["UCI_LimitStrength"] else None

    def _mate(self, state: State, go: Go, moves: int, first: list[int]) -> list[Line]:
        search = MateSearch(lambda: self._is_over(state, go))
        actions = search.shortest(state, moves, first)
        return [Line(actions, visits=0, value=1, prior=0, proven=True)] if actions else []

    def _nodes(self, player: QuickPlayer, state: State, go: Go) -> int:
        most = self._options.most_nodes
        most = min(most, level.simulations) if (level := self._level) else most
        if "nodes" in go.numbers or go.infinite:
            return min(go.numbers.get("nodes", most), most)
        if (chosen := self._options["Simulations"] or player.options.sims) is not None:
            return min(chosen, most)
        timed = self._seconds(state, go) < math.inf
        return most if timed or level else min(player.driver.search.settings.simulations, most)

    def _seconds(self, state: State, go: Go) -> float:
        return go.seconds(state.current_player(), self._options["Move Overhead"] / 1000)

    def _is_over(self, state: State, go: Go) -> bool:
        """Takes the lines that have arrived, and tells whether they or the clock end the search."""
        while (self._unread or not self._lines.empty()) and not self._stopped:
            self._attend(go)
        if self._stopped or go.endless:
            return self._stopped
        return monotonic() >= self._started + self._seconds(state, go)

    def _attend(self, go: Go) -> None:
        """Takes one line during a search. What does not concern the search waits for its end."""
        arrived, words = self._next()
        mine = go.endless or not any(waiting[0] == "go" for _, waiting in self._later)
        if words[0] == "isready":
            self._send("readyok")
        elif words[0] == "ponderhit" and mine:
            go.ponder, self._started = False, arrived
        else:
            self._later.append((arrived, words))
            self._stopped = (words[0] in ("stop", "quit") and mine) or (
                words == _END and go.endless
            )

    def _inform(self, state: State, lines: list[Line], nodes: int) -> None:
        seconds = max(monotonic() - self._started, 1e-3)
        for number, line in enumerate(lines[: self._options["MultiPV"]], 1):
            moves = spelled(state, line.actions)
            wdl = ""
            if self._model and self._options["UCI_ShowWDL"]:
                wdl = f" wdl {chances(self._model.backend, state, line)}"
            self._send(
                f"info depth {len(moves)} multipv {number} score {score(line)}{wdl} nodes {nodes} "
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
