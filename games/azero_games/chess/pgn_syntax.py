"""PGN as people save it, read as a stream: each game's tags, and its main line's text."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

MAX_GAME = 1_000_000  # characters, with its comments and variations

_TOKEN = re.compile(
    r"""\[\s*(?P<name>\w+)\s*"(?P<strict>(?:[^"\\]|\\.){0,4096}+)"\s*]
    | \[\s*(?P<loose_name>\w+)\s*"(?P<loose>.{0,4096}?)"\s*]  # with a quote that is not escaped
    | (?P<comment>\{[^}]*}?|;.*)
    | (?P<result>(?:1-0|0-1|1:0|0:1|(?:1/2|½)[-:](?:1/2|½)|\*)(?![\w-]))
    | (?P<bracket>[()])
    | \$\d+ | \d++\s?[.…]+ | [.…]+
    | (?P<word>(?:[^\s\udca0{}();$\[.]|\.p\.?|\([QRBN]\))+)""",
    re.VERBOSE,
)
# Any other word, such as += or N, is an annotation.
_MOVE_LIKE = re.compile(
    r"[a-hA-H][1-8]|[0Oo]-[0Oo]|^(OO+|--|Z0|0000|@@@@|<>|[KQRBN]?x?[a-h]x?[a-h]?)[+#!?]*$"
)
_COMMAND = re.compile(r"\[%[^][]*]")
# A BOM, of which joined files have many; and dashes and a half, also in Windows-1252.
_PLAIN = str.maketrans("\u2013\u2014\udc96\udcbd", "---½", "\ufeff")


@dataclass
class Score:
    """The text of one game."""

    tags: dict[str, str] = field(default_factory=dict)  # names in lower case
    moves: list[str] = field(default_factory=list)
    remarks: list[tuple[int, str]] = field(default_factory=list)  # each after so many moves
    result: str = ""  # as it ends the moves
    fault: str = ""  # why its main line cannot be trusted
    size: int = 0
    depth: int = 0  # of variations

    def remark(self, text: str) -> None:
        if not self.depth and (self.tags or self.moves):
            self.remarks.append((len(self.moves), text))

    def comments(self) -> dict[int, str]:
        """Without the commands for programs, such as [%clk 0:05:00]."""
        groups = itertools.groupby(self.remarks, lambda remark: remark[0])
        texts = {at: _COMMAND.sub("", " ".join(text for _, text in own)) for at, own in groups}
        return {at: " ".join(_text(text).split()) for at, text in texts.items() if text.strip()}

    def finished(self) -> "Score":
        self.fault = self.fault or ("a variation is never closed" if self.depth else "")
        return self


def scores(file: IO[bytes]) -> Iterator[Score]:
    score, in_comment, after_blank = Score(), False, False
    for line in _lines(file):
        opens_game = after_blank and line.startswith("[Event ")
        after_blank = line.isspace()
        if (in_comment or score.size > MAX_GAME) and opens_game:
            score.fault = score.fault or "a comment is never closed"
            yield score
            score, in_comment = Score(), False
        score.size += len(line) if score.tags or score.moves or len(line) > MAX_GAME else 0
        if score.size > MAX_GAME:
            score.fault, score.moves = f"it is over the limit of {MAX_GAME:,} characters", []
            continue
        if in_comment:
            text, end, line = line.partition("}")
            score.remark(text)
            in_comment = not end
        elif line.startswith("%"):
            continue
        for token in _TOKEN.finditer(line):
            if (kind := token.lastgroup) == "word":
                if not score.depth and _MOVE_LIKE.search(word := token[0]):
                    score.moves.append(word.replace("(", "=").replace(")", ""))
            elif kind == "comment":
                in_comment = token[0][0] == "{" and token[0][-1] != "}"
                score.remark(token[0][1:].removesuffix("}"))
            elif kind == "bracket":
                score.depth += 1 if token[0] == "(" else -1
                if score.depth < 0:
                    score.fault, score.depth = "a ) closes no variation", 0
            elif kind == "result":
                if not score.depth and (score.tags or score.moves):
                    score.result = token[0]
                    yield score
                    score = Score()
            elif kind:
                name = (token["name"] or token["loose_name"]).lower()
                if score.moves or (name in score.tags and name in ("event", "white", "fen")):
                    yield score.finished()
                    score = Score()
                elif not score.tags:
                    score = Score()  # what lay between two games is no part of either
                score.tags[name] = _text(token[kind])
    if score.tags or score.moves or score.size:
        score.fault = score.fault or ("a comment is never closed" if in_comment else "")
        yield score.finished()


def _lines(file: IO[bytes]) -> Iterator[str]:
    """Bytes that are not UTF-8 stay as surrogates. A line that is too long comes in pieces."""
    stream = file if isinstance(file, io.BufferedReader) else io.BufferedReader(file)  # type: ignore[type-var]
    head = stream.peek(2)[:2]
    encoding, errors = "utf-8", "surrogateescape"
    if head in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        encoding, errors = "utf-16", "replace"
    elif head.count(0) == 1:
        encoding, errors = "utf-16-le" if head[0] else "utf-16-be", "replace"
    text = io.TextIOWrapper(stream, encoding, errors)
    try:
        while line := text.readline(MAX_GAME + 1):
            yield line if line.isascii() else line.translate(_PLAIN)
    finally:
        if not text.closed:
            text.detach()


def _text(value: str) -> str:
    """A tag's value, which is Windows-1252 if it is not UTF-8."""
    data = re.sub(r'\\([\\"])', r"\1", value).strip().encode(errors="surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
