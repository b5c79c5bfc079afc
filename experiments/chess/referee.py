"""Games with a clock, in which one UCI engine plays both sides."""

import contextlib
from collections.abc import Iterable, Iterator
from time import monotonic

import numpy as np

from azero.players.process import EngineProcess
from azero.plugins.registry import load_game

_PATIENCE = 300  # seconds for any reply


def timed_games(
    command: list[str], openings: Iterable[np.random.Generator], seconds: float, increment: float
) -> Iterator[tuple[int, float]]:
    """Of each game, the moves and the least time that was ever left on a clock."""
    game = load_game("chess")
    with contextlib.closing(EngineProcess(command, _PATIENCE)) as engine:

        def ask(line: str, reply: str) -> list[str]:
            engine.start_clock()
            engine.send(line)
            while (words := engine.receive().split())[:1] != [reply]:
                pass
            return words

        ask("uci", "uciok")
        for rng in openings:
            engine.send("ucinewgame")
            ask("isready", "readyok")
            state, clocks, least = game.match_opening(4, rng), [seconds, seconds], seconds
            while not state.is_terminal() and least >= 0:
                mover, started = state.current_player(), monotonic()
                moves = " ".join(move.to_lan() for move in state.moves_history())
                engine.send(f"position startpos moves {moves}")
                times = (round(1000 * time) for time in (*clocks, increment, increment))
                move = ask("go btime {} wtime {} binc {} winc {}".format(*times), "bestmove")[1]
                clocks[mover] -= monotonic() - started
                least, clocks[mover] = min(least, clocks[mover]), clocks[mover] + increment
                state.apply_action(game.parse_action(state, move))
            yield state.move_number(), round(least, 3)
