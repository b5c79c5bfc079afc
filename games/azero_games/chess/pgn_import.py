"""From PGN to games whose moves are targets."""

import dataclasses
import re
from collections.abc import Iterator
from typing import IO

import pyspiel

from azero.base.errors import UserError
from azero.rules.game import State
from azero.rules.records import GameRecord, Imported
from azero_games.chess.notation import play_on, reopened, state_from_fen
from azero_games.chess.pgn_syntax import Score, scores

MAX_MOVES = 10_000
_STANDARD = ("", "?", "standard", "chess", "normal", "regular", "fromposition", "classical")
NULL_MOVES = ("--", "Z0", "0000", "@@@@", "<>")
_VALUES = {"1-0": -1.0, "0-1": 1.0, "1/2-1/2": 0.0, "1/2": 0.0}  # for Black, who is player 0
_CUT = "the file ends in the middle of it"
# A game that was not decided on the board, in its Termination and in its last comment.
_UNEARNED = re.compile(
    r"forfeit|\btime|abandon|infraction|illegal|stall|connect|crash|default|death|emergency"
)
_UNEARNED_REMARK = re.compile(
    r"\b(forfeit(s|ed)?|(loses|lost|wins|won) on time|ran out of time|disconnects"
    r"|connection stalls|(makes an|by|due to) (illegal|invalid) move|false illegal.move claim)\b"
)


def read_pgn(file: IO[bytes]) -> Iterator[Imported | str]:
    """Each game, or why it cannot be represented."""
    spiel = pyspiel.load_game("chess")
    for score in scores(file):
        try:
            yield score.fault or _imported(score, spiel)
        except UserError as error:
            yield _CUT if score.cut else str(error)


def _imported(score: Score, spiel: pyspiel.Game) -> Imported:
    tags, state = score.tags, spiel.new_initial_state()
    check_variant(score)
    if len(score.moves) > MAX_MOVES:
        raise UserError(f"it is over the limit of {MAX_MOVES:,} moves")
    start = ""
    if tags.get("fen") and str(set_up := state_from_fen(spiel, tags["fen"])) != str(state):
        state, start = set_up, str(set_up)
    comments = score.comments()
    actions, taught, offset = [], [], " b " in start
    for text in score.moves:
        try:
            state, action, is_target = play_on(state, text)
        except UserError as error:
            _, mover, *_, number = str(state).split()
            reason = "it is a null move" if text.rstrip("+#!?") in NULL_MOVES else error
            side = "White" if mover == "w" else "Black"
            raise UserError(f"{side}'s move {number}: {str(reason).partition(';')[0]}") from None
        actions.append(action)
        taught.append(is_target)
    numbers = [(n, n - (at + offset) // 2) for at, n in score.numbers.items() if at < len(actions)]
    if wrong := [number for number, first in numbers if first != numbers[0][1]]:
        raise UserError(f"its move number {wrong[0]} is out of step: a move is missing or repeated")
    if (value := value_on_board(state)) is None:
        if score.cut:
            raise UserError(_CUT)
        value = stated_value(score, comments.get(len(actions), ""))
    ending = "no result" if value is None else "counted"
    record = GameRecord.of_moves("chess", actions, value, ending).imitating(taught)
    sides = "black", "white"
    return Imported(
        dataclasses.replace(record, start=start),
        len(actions),
        tuple(tags.get(side, "") for side in sides),
        tuple(_rating(tags.get(f"{side}elo", "")) for side in sides),
    )


def check_variant(score: Score) -> None:
    if re.sub(r"[\s_-]", "", variant := score.tags.get("variant", "")).lower() not in _STANDARD:
        raise UserError(f"it is of the variant {variant[:40]!r}")


def value_on_board(state: State) -> float | None:
    """A mate, a stalemate or a dead position ends the game, whatever the file says of it."""
    over = state.is_terminal() and (state := reopened(state)).is_terminal()
    return state.returns()[0] if over else None


def stated_value(score: Score, last_comment: str) -> float | None:
    """A loss on time or by forfeit says nothing of the board."""
    ended = score.tags.get("termination", "").lower().rpartition(" won ")[2]  # without the name
    if _UNEARNED.search(ended) or _UNEARNED_REMARK.search(last_comment.lower()):
        return None
    texts = score.tags.get("result", ""), score.result
    results = (t.replace(":", "-").replace("½", "1/2").replace(" ", "") for t in texts)
    values = {_VALUES[result] for result in results if result in _VALUES}
    return values.pop() if len(values) == 1 else None


def _rating(text: str) -> int:
    return int(found[0]) if (found := re.match("[0-9]{1,4}", text)) else 0
