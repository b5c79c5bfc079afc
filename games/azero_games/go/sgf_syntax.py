"""From an SGF file's bytes to the nodes of each game's main line. sgfmill finds the tokens."""

import codecs
import re
from collections.abc import Iterator

from sgfmill.sgf_grammar import tokenise

MAX_GAME_BYTES = 4 * 2**20

Node = dict[str, list[bytes]]

_START = re.compile(rb"\(\s*;")
_ROOT = re.compile(rb"\(\s*;[^;()]{0,1000}?(?<![A-Z])(?:GM|FF|SZ)\s*\[[0-9: ]*\]")
_NO_SEMICOLON = re.compile(rb"^\((?=\s*[A-Z]{1,2}\[)", re.MULTILINE)  # as the Nihon Ki-in writes
_STRAY = re.compile(rb"\s*[^\s\[;()A-Za-z]")
# In Shift JIS, and in GBK or Big5, the second byte of a character may look like ] or \.
_DOUBLE_BYTES = (
    re.compile(rb"[\x81-\x9f\xe0-\xfc][\x40-\xfc]"),
    re.compile(rb"[\x81-\xfe][\x40-\xfe]"),
)


def main_lines(data: bytes) -> Iterator[list[Node] | str]:
    """For each game, its nodes or what is wrong with it.

    Values stay bytes, so the charset matters only for where one ends. Files often misstate it, so
    the reading that finds the most nodes is taken.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    elif b"\0" in data[:2]:
        data = data.decode("utf-16-le" if data[0] else "utf-16-be", "replace").encode()
    data = _NO_SEMICOLON.sub(b"(;", data.removeprefix(codecs.BOM_UTF8))
    try:
        data.decode()
    except UnicodeDecodeError:
        readings = dict.fromkeys([data, *(pair.sub(b"??", data) for pair in _DOUBLE_BYTES)])
        data = max(readings, key=lambda text: sum(len(g) for g in _games(text) if type(g) is list))
    return _games(data)


def _games(data: bytes) -> Iterator[list[Node] | str]:
    """A game ends at the next root at the latest, or else a cut one would swallow that."""
    at = root = 0
    while found := _START.search(data, at):
        if root <= (start := found.start()):
            root = after.start() if (after := _ROOT.search(data, found.end())) else len(data)
        tokens, at = tokenise(memoryview(data)[: min(root, start + MAX_GAME_BYTES)], start)
        if tokens.count(("D", b"(")) == tokens.count(("D", b")")):
            yield _nodes(tokens)
            continue
        if root - start > MAX_GAME_BYTES and not _STRAY.match(data, at):
            fault = f"it is over the limit of {MAX_GAME_BYTES >> 20} MB for one game"
        else:
            line = data.count(b"\n", start, at) + 1
            fault = f"it is cut short, or is not SGF after its line {line}"
        lost = _START.search(data, at, root)
        yield fault + "; all up to the next GM, FF or SZ property is skipped with it" * bool(lost)
        at = root


def _nodes(tokens: list[tuple[str, bytes]]) -> list[Node] | str:
    """The main line takes the first branch at every fork, so the first ) ends it."""
    nodes: list[Node] = []
    values = None
    for kind, token in tokens:
        if values == [] and kind != "V":
            return f"it is not SGF: node {len(nodes)} has a property without a value"
        if kind == "I":
            values = nodes[-1].setdefault(token.decode(), [])
        elif kind == "V" and values is not None:
            values.append(token)
        elif kind == "V":
            return f"node {len(nodes)} has a value without a property"
        elif token == b";":
            nodes.append({})
            values = None
        elif token == b")":
            break
    return nodes
