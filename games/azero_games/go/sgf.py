"""Games as SGF."""

from collections.abc import Sequence

import numpy as np
from sgfmill import sgf

from azero.game import Game
from azero.records import GameRecord
from azero_games.go.board import board_of


def write_sgf(game: Game, record: GameRecord, names: Sequence[str]) -> str:
    size, start = game.parameters["board_size"], game.initial_state(record.start)
    tree = sgf.Sgf_game(size)
    root = tree.get_root()
    properties = {"PB": names[0], "PW": names[1], "KM": game.parameters["komi"]}
    for key, value in {**properties, "RU": "Tromp-Taylor", "RE": _result(record)}.items():
        root.set(key, value)
    if record.ending != "finished":
        root.set("GC", record.ending)
    if handicap := [tuple(point) for point in np.argwhere(board_of(start)).tolist()]:
        root.set("HA", len(handicap))
        root.set_setup_stones(handicap, [])
    for turn, action in enumerate(record.actions.tolist(), start.current_player()):
        point = None if action == size * size else divmod(action, size)
        tree.extend_main_sequence().set_move("bw"[turn % 2], point)
    return str(tree.serialise().decode())


def _result(record: GameRecord) -> str:
    if record.returns is None:
        return "Void"
    if record.returns[0] == 0:
        return "0"
    how = {"finished": "", "resigned": "R"}.get(record.ending, "F")
    return f"{'B' if record.returns[0] > 0 else 'W'}+{how}"
