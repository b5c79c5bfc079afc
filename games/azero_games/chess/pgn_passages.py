"""PGN by the million games: a file in passages, and a short cut for games as programs write them.

Whatever is in the least unusual goes the long way, through `pgn_syntax` and `pgn_import`.
"""

import functools
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from azero.rules.formats import MAX_IMPORTED_MOVES, LeftOut, Passage, Wanted
from azero.rules.records import Imported
from azero_games.chess import lockstep, pgn_import
from azero_games.chess.pgn_syntax import MAX_GAME, Score, plain_text, prose, scores

_PASSAGE_BYTES, _PASSAGE_SCORES = 16 << 20, 500
_FEWEST = 64  # games in a passage, for the short cut to be worth loading its kernels
_EVENT = b"\n[Event "
_RESULTS = b"1-0", b"0-1", b"1/2-1/2", b"*"
_TAGS = re.compile(rb'(?:\[[A-Za-z]\w{0,99}+ "[^"\\\r\n]{0,999}+"]\r?\n)++')
_READ_TAGS = re.compile(
    r'\n\[((?i:white(?:elo)?|black(?:elo)?|result|termination|variant|event|fen)) "([^"]*+)'
)
_SCORE = re.compile(rb"-(?<=[012]-)[01]")  # the middle of a result
_COMMENT, _IDLE_COMMENT = re.compile(rb"\{([^}]*+)}"), re.compile(rb"\{ ?(?:\[%[^][{}]*+] ?)*+}")
_GLYPH = -(1 << 30)


def read_pgn(file: IO[bytes]) -> Iterator[Passage]:
    """Bytes are cut between games as long as that is easy, and the rest is read line by line."""
    text, ended = b"", False
    while not ended and len(text) < _PASSAGE_BYTES:
        blocks, size, fault = [text], len(text), None
        try:
            while size < _PASSAGE_BYTES and not ended:
                blocks.append(block := file.read1(io.DEFAULT_BUFFER_SIZE))  # type: ignore[attr-defined]
                size, ended = size + len(block), not block
        except Exception as error:
            fault = error
        text = b"".join(blocks)
        cut = _last_cut(text, len(text))
        if not fault:  # whether a file's last game is whole may depend on the one before
            cut = _last_cut(text, cut - 1)
        if cut:
            yield functools.partial(_read_text, text[:cut])
        if fault:
            raise fault
        text = text[cut:]
    rest = scores(io.BufferedReader(_Joined(text, file)))
    while some := list(itertools.islice(rest, _PASSAGE_SCORES)):
        yield functools.partial(pgn_import.read_scores, some)


class _Joined(io.RawIOBase):
    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)  # type: ignore[attr-defined]


def _last_cut(text: bytes, end: int) -> int:
    """The last place before `end` where an Event tag follows a result, or 0."""
    while (end := text.rfind(_EVENT, 0, max(end, 0))) > 0:
        if text[max(end - 99, 0) : end].rstrip().endswith(_RESULTS):
            return end + 1
    return 0


def _pieces(text: bytes) -> list[bytes]:
    """Cut at all such places. A piece is mostly one game."""
    pieces, end = [], len(text)
    while end:
        cut = _last_cut(text, end - 1)
        pieces.append(text[cut:end])
        end = cut
    return pieces[::-1]


def _read_text(text: bytes, wanted: Wanted) -> list[Imported | LeftOut | str]:
    pieces, known = _pieces(text), _Codes()
    found: dict[int, Imported | LeftOut] = {}
    plain: dict[int, tuple[Score, np.ndarray]] = {}
    for number, piece in enumerate(pieces if len(pieces) >= _FEWEST else ()):
        if not (game := _single_game(piece)):
            continue
        score, moves = game
        names, ratings = pgn_import.players_of(score)
        if not wanted(names, ratings):
            found[number] = LeftOut(names)
        elif pgn_import.is_standard(score) and (codes := known.of(moves)) is not None:
            plain[number] = score, codes
    outcomes = lockstep.play_through([codes for _, codes in plain.values()])
    for (number, (score, _)), outcome in zip(plain.items(), outcomes, strict=True):
        if outcome:
            found[number] = _imported(score, outcome)
    games: list[Imported | LeftOut | str] = []
    for number, piece in enumerate(pieces):
        if number in found:
            games.append(found[number])
        else:
            games += pgn_import.read_scores(scores(io.BytesIO(piece), whole=True), wanted)
    return games


def _single_game(piece: bytes) -> tuple[Score, bytes] | None:
    """A score with the tags that an import reads, and the text of its moves, without the result."""
    if len(piece) > MAX_GAME or not (head := _TAGS.match(piece)):
        return None
    moves, _, result = piece[head.end() :].rstrip().replace(b"\n", b" ").rpartition(b" ")
    if result not in _RESULTS or b'"' in moves or b"*" in moves or _SCORE.search(moves):
        return None
    text = (
        head[0].decode()
        if head[0].isascii()
        else "".join(map(plain_text, head[0].splitlines(True)))
    )
    tags = {name.lower(): value.strip() for name, value in _READ_TAGS.findall(text)}
    if "event" in tags or "fen" in tags or text.count("\n[White ") > 1:  # it may be two games
        return None
    return Score(tags, result=result.decode()), moves


class _Codes(dict[bytes, int]):
    """By word: a move's `lockstep.code_of`, or minus a move's number."""

    def __missing__(self, word: bytes) -> int:
        if re.fullmatch(rb"[0-9]{1,5}\.", word):
            self[word] = -int(word[:-1])
        elif re.fullmatch(rb"\$[0-9]+", word):
            self[word] = _GLYPH
        else:
            self[word] = lockstep.code_of(word.decode("latin-1"))
        return self[word]

    def of(self, text: bytes) -> np.ndarray | None:
        """Those of the moves, if there is nothing else but their numbers and idle comments."""
        parts = _COMMENT.split(_IDLE_COMMENT.sub(b" ", text))
        if pgn_import.tells_of_forfeit(prose(part.decode("latin-1") for part in parts[1::2])):
            return None
        words = b" ".join(parts[::2]).replace(b"...", b".").replace(b".", b". ").split()
        codes = np.fromiter(map(self.__getitem__, words), np.int32, len(words))
        is_move, is_number = codes > 0, (codes < 0) & (codes != _GLYPH)
        in_step = -codes[is_number] == is_move.cumsum()[is_number] // 2 + 1
        moves = codes[is_move]
        sound = codes.all() and in_step.all() and 0 < len(moves) <= MAX_IMPORTED_MOVES
        return moves if sound else None


def _imported(score: Score, outcome: lockstep.Outcome) -> Imported:
    value = pgn_import.stated_value(score, "") if outcome.value is None else outcome.value
    return pgn_import.imported(score, outcome.actions, np.ones(len(outcome.actions), bool), value)
