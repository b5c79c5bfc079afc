"""Games as PGN."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from azero.rules.game import Game
from azero.rules.records import FORFEIT, GameRecord
from azero_games.chess.encoder import WHITE

_RESULTS = {1.0: "1-0", 0.0: "1/2-1/2", -1.0: "0-1"}


def write_pgn(game: Game, record: GameRecord, names: Sequence[str]) -> str:
    result = _RESULTS[record.returns[WHITE]] if record.returns else "*"
    tags = {"Event": "azero", "Site": "?", "Date": "????.??.??", "Round": "-"}
    tags |= {"White": names[WHITE], "Black": names[1 - WHITE], "Result": result}
    state, actions = game.initial_state(record.start), record.actions.tolist()
    if state.is_chance_node():
        state.apply_action(actions.pop(0))
        tags["Variant"] = "Chess960"
    if record.start or "Variant" in tags:
        tags |= {"SetUp": "1", "FEN": str(state)}
    if unusual := record.ending not in ("finished", "counted", "no result"):
        tags["Termination"] = _termination(record)
    words: list[str] = []
    for action in actions:
        state = game.reopen(state) if state.is_terminal() else state
        number = game.move_number(state)
        if not words or not number.endswith("..."):
            words.append(number)
        words.append(state.action_to_string(WHITE, action))
        state.apply_action(action)
    if unusual:
        words.append("{" + re.sub(r"[{}\[\]%]", "", record.ending) + "}")
    moves = textwrap.fill(" ".join([*words, result]), 79, break_on_hyphens=False)
    return f"{head_of(tags)}\n{moves}\n\n"


def head_of(tags: Mapping[str, str]) -> str:
    return "".join(f'[{key} "{_escape(value)}"]\n' for key, value in tags.items())


def _termination(record: GameRecord) -> str:
    """One of the words of the PGN standard, section 9.8.1."""
    if not record.returns:
        return "unterminated"
    if not record.ending.startswith(FORFEIT):
        return "normal" if record.ending == "resigned" else "adjudication"
    if "illegal" in record.ending:
        return "rules infraction"
    return "time forfeit" if "timed out" in record.ending else "abandoned"


def _escape(text: str) -> str:
    return " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"')
