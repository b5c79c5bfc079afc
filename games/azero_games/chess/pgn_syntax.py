"""PGN as people save it, read as a stream: each game's tags, its main line and its tokens."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO

from azero.base.charsets import charsets_of
from azero.base.files import decode_text

MAX_GAME = 1_000_000  # characters, with its comments and variations

_TOKEN = re.compile(
    r"""(?P<tag>\[\s*(?P<name>[A-Za-z][\w+#=:-]{0,255}+)\s*+(?:
        "(?P<value>(?:[^"\\]|\\.){0,4096}+)" | "(?P<loose>.{0,4096}?)"  # a quote is not escaped
    )\s*+])
    | ^(?P<bare>\[(?P<bare_name>[A-Za-z]{3,255})\ (?P<bare_value>[^][]{0,4096})])
    | (?P<comment>\{[^}]*}?|;.*)
    | (?P<result>(?:1-0|0-1|1:0|0:1|(?:1/2|½)[-:](?:1/2|½)|\*)(?![\w-]))
    | (?P<bracket>[()])
    | (?P<number>[0-9]{1,9}+)\s?[.…]+
    | (?P<glyph>\$\d+) | [.…]+ | \[[%#][^][]*]
    | (?P<stray>\[.*)
    | (?P<word>(?:[^\s{}();$\[.]|\.p\.?|\([QRBN]\))+)""",
    re.VERBOSE,
)
_TAG_LINE = re.compile(r'\s*\[\w+ +".*"]\s*$')
# A word like this is a move, or a mistake for one. Any other, such as += or N, is an annotation.
_MOVE_LIKE = re.compile(r"[^\W\d_]\d|\w[-x:]\w|^(OO+|--|\d{4}|@@@@|<>|[KQRBNa-h]x?[a-h])[+#!?]*$")
_FIRST_MOVE = re.compile(r"\s*(\{[^}]*}\s*)?1(\s?\.\s*|\s+)[^\s.…]")  # White's, with its number
COMMAND = re.compile(r"\[%[^][]*]")
_PLAIN = str.maketrans("\u2011\u2013\u2014", "---", "\ufeff")  # joined files have many BOMs
_HEAD = 256  # bytes, which show whether a file is in UTF-16


@dataclass
class Score:
    """The text of one game."""

    tags: dict[str, str] = field(default_factory=dict)  # names in lower case
    moves: list[str] = field(default_factory=list)
    numbers: dict[int, int] = field(default_factory=dict)  # as written, by the moves before each
    last_comments: list[str] = field(default_factory=list)  # after the main line's last move
    written_tags: dict[str, str] = field(default_factory=dict)  # names as they are written
    tokens: list[tuple[str, str]] = field(default_factory=list)  # those of variations too
    result: str = ""  # as it ends the moves
    fault: str = ""  # why its main line cannot be trusted
    cut: bool = False  # whether the file seems to end before the game does
    size: int = 0
    depth: int = 0  # of variations

    @property
    def begun(self) -> bool:
        return bool(self.tags or self.moves or self.numbers or self.fault)

    def spoil(self, fault: str) -> None:
        self.fault = self.fault or fault

    def remark(self, text: str) -> None:
        if not self.depth and self.begun:
            self.last_comments.append(text)


def prose(comments: Iterable[str]) -> str:
    """As one line, without the commands for programs, such as [%clk 0:05:00]."""
    return " ".join(COMMAND.sub("", " ".join(comments)).split())


def scores(file: IO[bytes], whole: bool = False) -> Iterator[Score]:
    """`whole` says that the text is known to end between two games."""
    reader, before, line, previous = _Reader(), "", "", None
    for line, after in itertools.pairwise(itertools.chain(_lines(file), [""])):
        lost = reader.in_comment or reader.score.size > MAX_GAME
        if lost and _opens_game(before, line, after):
            yield reader.finish()
        for score in reader.read(line):
            yield (previous := score)
        before = line
    if reader.score.begun or reader.in_comment:
        reader.score.cut = not whole and _is_cut(reader.score, previous, line.endswith("\n"))
        yield reader.finish()


def _is_cut(last: Score, previous: Score | None, whole_line: bool) -> bool:
    """For a file's last game, if no result follows its moves."""
    moves, plies = len(last.moves), last.tags.get("plycount", "")
    if re.fullmatch("[0-9]{1,9}", plies):
        return moves < int(plies)
    if not moves or moves in last.numbers:
        return True
    if "result" not in last.tags:  # as people type games
        return False
    # Some programs never write a result after the moves.
    expected = bool(previous.result) if previous else last.tags["result"] != "*"
    return expected or not whole_line


def _opens_game(before: str, line: str, after: str) -> bool:
    if line.startswith("[Event ") and (before.isspace() or not before.endswith("\n")):
        return True
    return [bool(_TAG_LINE.match(text[:999])) for text in (before, line, after)] == [0, 1, 1]


class _Reader:
    def __init__(self) -> None:
        self.score, self.in_comment = Score(), False
        self._gap = False  # whether there has been a blank line since the last move

    def finish(self) -> Score:
        score = self.score
        if self.in_comment or score.depth:
            score.spoil(f"a {'comment' if self.in_comment else 'variation'} is never closed")
        self.score, self.in_comment = Score(), False
        return score

    def read(self, line: str) -> Iterator[Score]:
        """The games that end in this line."""
        score = self.score
        score.size += len(line) if score.begun or len(line) > MAX_GAME else 0
        if score.size > MAX_GAME:
            score.fault = f"it is over the limit of {MAX_GAME:,} characters"
            score.moves, score.tokens = [], []
            return
        if self.in_comment:
            text, end, line = line.partition("}")
            score.remark(text)
            score.tokens[-1] = "comment", score.tokens[-1][1] + text
            self.in_comment = not end
        elif line.startswith("%"):
            return
        elif line.isspace():
            self._gap = True
        elif self._starts_anew(line):
            yield self.finish()
        for token in _TOKEN.finditer(line):
            score, kind, text = self.score, token.lastgroup, token[0]
            if kind == "word" and not (text == "0-0" and self._is_forfeit(token)):
                # Without tags or numbers, a game starts a line: other words lie between games.
                if score.begun or not token.start():
                    self._word(text)
            elif kind == "glyph" and score.begun:
                score.tokens.append((kind, text))
            elif kind == "number" and not score.depth:
                if score.begun or not line[: token.start()].strip() or token["number"] == "1":
                    score.numbers[len(score.moves)] = int(token["number"])
            elif kind == "comment":
                self.in_comment = text[0] == "{" and text[-1] != "}"
                score.remark(text[1:].removesuffix("}"))
                score.tokens.append((kind, text[1:].removesuffix("}")))
            elif kind in ("tag", "bare"):
                yield from self._tag(token)
            elif kind == "stray" and (score.begun or '"' in text):
                score.spoil(f"{text[:30].strip()!r} is no tag")
            elif kind == "bracket" and score.begun:
                if (depth := score.depth + (1 if text == "(" else -1)) < 0:
                    score.spoil("a ) closes no variation")
                score.depth = max(0, depth)
                score.tokens.append((kind, text))
            elif kind in ("result", "word") and score.begun and not score.depth:
                score.result = text
                yield self.finish()

    def _word(self, text: str) -> None:
        score = self.score
        if _MOVE_LIKE.search(text):
            score.tokens.append(("move", move := text.replace("(", "=").replace(")", "")))
            if not score.depth:
                score.moves.append(move)
                score.last_comments.clear()
                self._gap = False
        elif score.begun:
            score.tokens.append(("glyph", text))

    def _starts_anew(self, line: str) -> bool:
        """Whether the line opens a game without tags, after one without a result."""
        score = self.score
        apart = self._gap or not score.tags
        return bool(apart and score.moves and not score.depth and _FIRST_MOVE.match(line))

    def _is_forfeit(self, token: re.Match) -> bool:
        """Whether 0-0 is the result, in which both lose, and no castling."""
        return self.score.tags.get("result") == "0-0" and not token.string[token.end() :].strip()

    def _tag(self, token: re.Match) -> Iterator[Score]:
        name, score = (token["name"] or token["bare_name"]).lower(), self.score
        if score.moves or (name in score.tags and name in ("event", "white", "fen")):
            yield self.finish()
        elif not score.tags and not score.fault:
            self.score = Score()  # what lay between two games is no part of either
        value = token["value"] or token["loose"] or token["bare_value"] or ""
        value = re.sub(r'\\([\\"])', r"\1", value).strip()
        self.score.tags[name] = value.strip("“”'\"" if token["bare"] else "")
        self.score.written_tags[token["name"] or token["bare_name"]] = self.score.tags[name]


def _lines(file: IO[bytes]) -> Iterator[str]:
    """A line that is too long is cut between games.

    Unless the file is in UTF-16, each line has its own charset: collections are joined from many.
    """
    stream = file if isinstance(file, io.BufferedReader) else io.BufferedReader(file)  # type: ignore[type-var]
    charset = charsets_of(stream.peek(_HEAD)[:_HEAD])[0]
    wide = charset.startswith("utf_16")
    text, rest = io.TextIOWrapper(stream, charset if wide else "latin-1", "replace"), ""

    def plain(line: str) -> str:
        return line.translate(_PLAIN) if wide else plain_text(line.encode("latin-1"))

    try:
        while line := rest + text.readline(MAX_GAME + 1):
            pieces, rest = [line], ""
            if len(line) > MAX_GAME:
                pieces = re.split(r"(?<=.)(?=\[Event )", line)
                rest = pieces.pop() if len(pieces) > 1 and not line.endswith("\n") else ""
            yield from (piece if piece.isascii() else plain(piece) for piece in pieces)
    finally:
        if not text.closed:
            text.detach()


def plain_text(data: bytes) -> str:
    return decode_text(data).translate(_PLAIN)
