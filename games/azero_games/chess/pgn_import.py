"""From PGN to games whose moves are targets."""

import dataclasses
import functools
import re
from collections.abc import Iterable
from typing import Any

from azero.base.errors import UserError
from azero.plugins.registry import load_game
from azero.rules.formats import LeftOut, Wanted, check_length
from azero.rules.game import State
from azero.rules.records import GameRecord, Imported
from azero_games.chess.notation import play_on, reopened, state_from_fen
from azero_games.chess.pgn_syntax import Score, prose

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


def read_scores(scores: Iterable[Score], wanted: Wanted) -> list[Imported | LeftOut | str]:
    """Each game, or why it cannot be represented."""
    games: list[Imported | LeftOut | str] = []
    for score in scores:
        names, ratings = players_of(score)
        try:
            if score.tags and not wanted(names, ratings):
                games.append(LeftOut(names))
            else:
                games.append(score.fault or _played(score))
        except UserError as error:
            games.append(_CUT if score.cut else str(error))
    return games


def _played(score: Score) -> Imported:
    spiel = load_game("chess").spiel
    tags, state = score.tags, spiel.new_initial_state()
    check_variant(score)
    check_length(score.moves)
    start = ""
    if tags.get("fen") and str(set_up := state_from_fen(spiel, tags["fen"])) != str(state):
        state, start = set_up, str(set_up)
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
        value = stated_value(score, prose(score.last_comments))
    return imported(score, actions, taught, value, start)


def imported(
    score: Score, actions: Any, taught: Any, value: float | None, start: str = ""
) -> Imported:
    ending = "no result" if value is None else "counted"
    record = GameRecord.of_moves("chess", actions, value, ending).imitating(taught)
    record = dataclasses.replace(record, start=start) if start else record
    return Imported(record, len(actions), *players_of(score))


def players_of(score: Score) -> tuple[tuple[str, str], tuple[int, int]]:
    """The names and the ratings of Black and White."""
    tag = score.tags.get
    ratings = _rating(tag("blackelo", "")), _rating(tag("whiteelo", ""))
    return (tag("black", ""), tag("white", "")), ratings


def is_standard(score: Score) -> bool:
    return re.sub(r"[\s_-]", "", score.tags.get("variant", "")).lower() in _STANDARD


def check_variant(score: Score) -> None:
    if not is_standard(score):
        raise UserError(f"it is of the variant {score.tags['variant'][:40]!r}")


def value_on_board(state: State) -> float | None:
    """A mate, a stalemate or a dead position ends the game, whatever the file says of it."""
    over = state.is_terminal() and (state := reopened(state)).is_terminal()
    return state.returns()[0] if over else None


def stated_value(score: Score, last_comment: str) -> float | None:
    """A loss on time or by forfeit says nothing of the board."""
    ended = score.tags.get("termination", "").lower().rpartition(" won ")[2]  # without the name
    if _UNEARNED.search(ended) or tells_of_forfeit(last_comment):
        return None
    results = plain_result(score.tags.get("result", "")), plain_result(score.result)
    values = {_VALUES[result] for result in results if result in _VALUES}
    return values.pop() if len(values) == 1 else None


def plain_result(text: str) -> str:
    """In the standard's own spelling."""
    return text.replace(":", "-").replace("½", "1/2").replace(" ", "")


def tells_of_forfeit(comment: str) -> bool:
    return bool(_UNEARNED_REMARK.search(comment.lower()))


@functools.lru_cache(1 << 12)
def _rating(text: str) -> int:
    return int(found[0]) if (found := re.match("[0-9]{1,4}", text)) else 0
