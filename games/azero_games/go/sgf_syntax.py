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
_JAPANESE = re.compile(rb"[\x81-\x9f\xe0-\xfc][\x40-\xfc]")
_CHINESE = re.compile(rb"[\x81-\xfe][\x40-\xfe]")
_DOUBLE_BYTES = {"cp932": _JAPANESE, "gb18030": _CHINESE, "cp950": _CHINESE}
_SUPERSETS = {
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
}
_CHARSET = re.compile(rb"(?<![A-Z])CA\s*\[([^]]{1,40})\]")


def main_lines(data: bytes) -> Iterator[list[Node] | str]:
    """For each game, its nodes or what is wrong with it.

    Values stay bytes, so the charset matters only for where one ends. Files often misstate it, so
    the reading that finds the most properties is taken, and of equals the one that they state.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    elif b"\0" in data[:2]:
        data = data.decode("utf-16-le" if data[0] else "utf-16-be", "replace").encode()
    data = _NO_SEMICOLON.sub(b"(;", data.removeprefix(codecs.BOM_UTF8))
    try:
        data.decode()
    except UnicodeDecodeError:
        stated = _DOUBLE_BYTES.get(codec_of(found[1])) if (found := _CHARSET.search(data)) else None
        kinds = dict.fromkeys([stated, None, _JAPANESE, _CHINESE])
        readings = dict.fromkeys(pairs.sub(_escaped, data) if pairs else data for pairs in kinds)
        data = max(readings, key=_properties)
    return _games(data)


def codec_of(charset: bytes) -> str:
    """Python's, for a CA value: the superset that such files really use, or else Latin-1."""
    try:
        name = codecs.lookup(charset.decode("ascii").strip()).name
    except (LookupError, ValueError):
        return "latin-1"
    return _SUPERSETS.get(name, name)


def _escaped(character: re.Match[bytes]) -> bytes:
    return character[0].replace(b"\\", b"\\\\").replace(b"]", b"\\]")


def _properties(data: bytes) -> int:
    return sum(1 + len(node) for game in _games(data) if isinstance(game, list) for node in game)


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
