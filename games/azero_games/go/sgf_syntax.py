"""From an SGF file's bytes to the nodes of each game. sgfmill finds the tokens."""

import codecs
import itertools
import re
from collections.abc import Iterator

from sgfmill.sgf_grammar import tokenise

from azero.base.charsets import WESTERN, charsets_of, looks_western
from azero_games.go.sgf_terms import result_of

MAX_GAME_BYTES = 4 * 2**20

Node = dict[str, list[bytes]]  # the values are in UTF-8


class Tree(list[Node]):
    """Nodes in the file's order."""

    parents: list[int]  # the index of each one's; -1 for the root


_START = re.compile(rb"\(\s*;")
_ROOT = re.compile(rb"\(\s*;[^;()]{0,1000}?(?<![A-Z])(?:GM|FF|SZ)\s*\[[0-9: ]*\]")
_NO_SEMICOLON = re.compile(rb"^\((?=\s*[A-Z]{1,2}\[)", re.MULTILINE)  # as the Nihon Ki-in writes
_STRAY = re.compile(rb"\s*[^\s\[;()A-Za-z]")
_USUAL_CHARSETS = WESTERN, "gb18030", "cp932", "cp950", "cp949", "cp1251"
_SUPERSETS = {  # that files with these declarations really use
    "iso8859-1": WESTERN,
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
}
_CHARSET = re.compile(rb"(?<![A-Z])CA\s*\[([^]]{1,40})\]")


def main_lines(data: bytes) -> Iterator[list[Node] | str]:
    return trees(data, variations=False)


def trees(data: bytes, variations: bool = True) -> Iterator[Tree | str]:
    """For each game, its nodes or what is wrong with it. Each may have a charset of its own."""
    roots = (root.start() for root in _ROOT.finditer(data))
    for start, end in itertools.pairwise([0, *roots, len(data)]):
        part = data[start:end]
        declared = _declared(part) or (WESTERN if looks_western(part) else "")  # SGF's default
        charsets = charsets_of(part, declared, _USUAL_CHARSETS)
        if charsets[0] == "utf_8":
            del charsets[1:]
        readings = (list(_games(_utf8(part, charset), variations)) for charset in charsets)
        yield from max(readings, key=_sense)


def _declared(data: bytes) -> str:
    """Python's name for the charset of CA, if there is one."""
    try:
        name = codecs.lookup(found[1].decode()).name if (found := _CHARSET.search(data)) else ""
    except (LookupError, ValueError):
        return ""
    return _SUPERSETS.get(name, name).replace("-", "_")


def _utf8(data: bytes, charset: str) -> bytes:
    return _NO_SEMICOLON.sub(b"(;", data.decode(charset).replace("\ufeff", "").encode())


def _sense(games: list[Tree | str]) -> int:
    """The properties and the results that a reading finds.

    A record has too few words to tell its charset by. In a wrong one, a character may swallow the
    ] after it, and a result in words means nothing.
    """
    nodes = [node for game in games if isinstance(game, list) for node in game]
    results = (result_of(text.decode())[0] for node in nodes for text in node.get("RE", []))
    return sum(1 + len(node) for node in nodes) + sum(value is not None for value in results)


def _games(data: bytes, variations: bool) -> Iterator[Tree | str]:
    """A game ends at the next root at the latest, or else a cut one would swallow that."""
    at = root = 0
    while found := _START.search(data, at):
        if root <= (start := found.start()):
            root = after.start() if (after := _ROOT.search(data, found.end())) else len(data)
        tokens, at = tokenise(memoryview(data)[: min(root, start + MAX_GAME_BYTES)], start)
        if tokens.count(("D", b"(")) == tokens.count(("D", b")")):
            yield _nodes(tokens, variations)
            continue
        if root - start > MAX_GAME_BYTES and not _STRAY.match(data, at):
            fault = f"it is over the limit of {MAX_GAME_BYTES >> 20} MB for one game"
        else:
            line = data.count(b"\n", start, at) + 1
            fault = f"it is cut short, or is not SGF after its line {line}"
        lost = _START.search(data, at, root)
        yield fault + "; all up to the next GM, FF or SZ property is skipped with it" * bool(lost)
        at = root


def _nodes(tokens: list[tuple[str, bytes]], variations: bool) -> Tree | str:
    """The main line takes the first branch at every fork, so the first ) ends it."""
    nodes, values, last, forks = Tree(), None, -1, []
    nodes.parents = []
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
            nodes.parents.append(last)
            values, last = None, len(nodes) - 1
        elif token == b"(":
            forks.append(last)
        elif variations:
            last = forks.pop()
        else:
            break
    return nodes
