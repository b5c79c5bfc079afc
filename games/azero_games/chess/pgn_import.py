"""From PGN to games whose moves are targets."""

import dataclasses
import re
from collections.abc import Iterator
from typing import IO

import pyspiel

from azero.base.errors import UserError
from azero.rules.records import GameRecord, Imported
from azero_games.chess.notation import play_on, state_from_fen
from azero_games.chess.pgn_syntax import Score, scores

MAX_MOVES = 10_000
_STANDARD = ("", "?", "standard", "chess", "normal", "regular", "fromposition", "classical")
_NULL_MOVES = ("--", "Z0", "0000", "@@@@", "<>")
_VALUES = {"1-0": -1.0, "0-1": 1.0, "1/2-1/2": 0.0, "1/2": 0.0}  # for Black, who is player 0
_UNEARNED = ("time forfeit", "abandoned", "rules infraction", "forfeit")


def read_pgn(file: IO[bytes]) -> Iterator[Imported | str]:
    """Each game, or why it cannot be represented."""
    spiel = pyspiel.load_game("chess")
    for score in scores(file):
        try:
            yield score.fault or _imported(score, spiel)
        except UserError as error:
            yield str(error)


def _imported(score: Score, spiel: pyspiel.Game) -> Imported:
    tags, state = score.tags, spiel.new_initial_state()
    if re.sub(r"[\s_-]", "", variant := tags.get("variant", "")).lower() not in _STANDARD:
        raise UserError(f"it is of the variant {variant[:40]!r}")
    if len(score.moves) > MAX_MOVES:
        raise UserError(f"it is over the limit of {MAX_MOVES:,} moves")
    start = ""
    if tags.get("fen") and str(set_up := state_from_fen(spiel, tags["fen"])) != str(state):
        state, start = set_up, str(set_up)
    actions, taught, offset = [], [], " b " in start
    for text in score.moves:
        try:
            state, action, is_target = play_on(state, text)
        except UserError as error:
            _, mover, *_, number = str(state).split()
            reason = "it is a null move" if text.rstrip("+#!?") in _NULL_MOVES else error
            side = "White" if mover == "w" else "Black"
            raise UserError(f"{side}'s move {number}: {str(reason).partition(';')[0]}") from None
        actions.append(action)
        taught.append(is_target)
    numbers = [(n, n - (at + offset) // 2) for at, n in score.numbers.items() if at < len(actions)]
    if wrong := [number for number, first in numbers if first != numbers[0][1]]:
        raise UserError(f"its move number {wrong[0]} is out of step: a move is missing or repeated")
    value = _value(score)
    ending = "no result" if value is None else "counted"
    record = GameRecord.of_moves("chess", actions, value, ending).imitating(taught)
    sides = "black", "white"
    return Imported(
        dataclasses.replace(record, start=start),
        len(actions),
        tuple(tags.get(side, "") for side in sides),
        tuple(_rating(tags.get(f"{side}elo", "")) for side in sides),
        ", ".join(
            tags[tag] for tag in ("event", "date", "result") if tags.get(tag, "").strip("?.*")
        ),
        score.comments(),
    )


def _value(score: Score) -> float | None:
    """A loss on time or by forfeit says nothing of the board."""
    ended = score.tags.get("termination", "").lower()
    if ended.startswith(_UNEARNED) or ended.endswith(("on time", "abandoned", "abandonment")):
        return None
    texts = score.tags.get("result", ""), score.result
    results = (t.replace(":", "-").replace("½", "1/2").replace(" ", "") for t in texts)
    values = {_VALUES[result] for result in results if result in _VALUES}
    return values.pop() if len(values) == 1 else None


def _rating(text: str) -> int:
    return int(found[0]) if (found := re.match("[0-9]{1,4}", text)) else 0
