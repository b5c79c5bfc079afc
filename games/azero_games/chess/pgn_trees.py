"""PGN with its variations, comments and tags, read and written without loss.

A node's notes are its `comments` as they were written, those that come `before` its move at the
head of a variation, and its `glyphs`.
"""

import io
import re
from collections.abc import Iterator
from typing import IO

from azero.base.errors import UserError
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.rules.game_trees import GameTree, Mark, Node, check_size
from azero_games.chess.encoder import WHITE
from azero_games.chess.notation import action_named, playable, reopened
from azero_games.chess.pgn import head_of
from azero_games.chess.pgn_import import (
    NULL_MOVES,
    check_variant,
    plain_result,
    stated_value,
    value_on_board,
)
from azero_games.chess.pgn_syntax import COMMAND, Score, prose, scores

_MARKS: dict[str, Mark] = {"$1": "!", "$2": "?", "$3": "!!", "$4": "??", "$5": "!?", "$6": "?!"}
_GLYPHS = {str(mark): glyph for glyph, mark in _MARKS.items()}
_RESULTS = {"1-0", "0-1", "1/2-1/2", "*"}
_WIDTH = 79


def read_trees(file: IO[bytes]) -> Iterator[GameTree | str]:
    """Each game, or why it cannot be read. Text that is nothing like a game gives nothing."""
    for score in scores(file):
        try:
            game_tree = score.fault or _game_tree(load_game("chess"), score)
        except UserError as error:
            game_tree = str(error)
        if (
            score.tags
            or score.numbers
            or (isinstance(game_tree, GameTree) and game_tree.main_line()[1:])
        ):
            yield game_tree


def _game_tree(game: Game, score: Score) -> GameTree:
    check_variant(score)
    tags, nodes = score.tags, _nodes(score)
    check_size([node.parent for node in nodes])
    states: list[State | None] = [game.initial_state(tags.get("fen", ""))]
    if str(states[0]) != str(game.initial_state()):
        nodes[0].start = str(states[0])
    for node in nodes[1:]:
        states.append(_play(game, node, states[node.parent], nodes[node.parent]))
    game_tree = GameTree(game.name, nodes, (tags.get("black", ""), tags.get("white", "")))
    last = game_tree.main_line()[-1]
    game_tree.value = value_on_board(states[last])
    if game_tree.value is None:
        game_tree.value = stated_value(score, nodes[last].comment)
    game_tree.ending = "no result" if game_tree.value is None else "counted"
    game_tree.result = (tags.get("result", "").strip("*?") or score.result).strip("*")
    facts = (tags.get(tag, "") for tag in ("event", "date", "result"))
    game_tree.title = ", ".join(fact for fact in facts if fact.strip("?.*"))
    game_tree.tags = score.written_tags
    return game_tree


def _nodes(score: Score) -> list[Node]:
    """With their moves as they are written."""
    nodes, at, forks = [Node()], 0, []
    before: list[str] | None = None  # the comments of a variation that has no move yet
    early: list[str] = []  # and its glyphs
    for kind, text in score.tokens:
        if kind == "move":
            name = text.rstrip("!?")
            nodes.append(Node(at, name=name, notes={"before": before} if before else {}))
            at, before = len(nodes) - 1, None
            for glyph in filter(None, [text[len(name) :], *early]):
                _add_glyph(nodes[at], glyph)
            early.clear()
        elif kind == "comment":
            own = nodes[at].notes.setdefault("comments", []) if before is None else before
            own.append(text)
        elif kind == "glyph" and before is not None:
            early.append(text)
        elif kind == "glyph":
            _add_glyph(nodes[at], text)
        elif text == "(":
            forks.append(at)
            at, before = max(0, nodes[at].parent), []
        elif forks:
            at = forks.pop()
            if before:
                nodes[at].notes.setdefault("comments", []).extend(before)
            before = None
    for node in nodes:
        node.comment = _comment(node)
    return nodes


def _add_glyph(node: Node, text: str) -> None:
    if (glyph := _GLYPHS.get(text, text)) in _MARKS and not node.mark and node.name:
        node.mark = _MARKS[glyph]
    else:
        node.notes.setdefault("glyphs", []).append(glyph)


def _comment(node: Node) -> str:
    """The file's."""
    return prose([*node.notes.get("before", []), *node.notes.get("comments", [])])


def _play(game: Game, node: Node, state: State | None, parent: Node) -> State | None:
    """Fills the node in, and returns its position if it has one."""
    if state is None:
        white = parent.player != WHITE
        number = int(parent.number.rstrip(".")) + white
        node.player, node.number = int(white), f"{number}{'.' if white else '...'}"
        node.fault = parent.fault
        return None
    layout, mover, castling, _, clock, count = str(state).split()
    node.player, node.number = int(mover == "w"), game.move_number(state)
    try:
        if node.name.rstrip("+#") in NULL_MOVES:
            turn, count = ("b", count) if mover == "w" else ("w", str(int(count) + 1))
            start = f"{layout} {turn} {castling} - {clock} {count}"
            after, node.start, node.name = game.initial_state(start), start, "--"
            return after
        state = reopened(state) if state.is_terminal() else state
        action = action_named(state, node.name, playable(state))
        if state.is_terminal():
            raise UserError("neither side can mate, so the game is over")
    except UserError as error:
        reason = "a null move in check" if node.name in NULL_MOVES else str(error)
        node.fault = f"{node.number} {node.name[:40]}: {reason.partition(';')[0]}"
        return None
    node.actions, node.name = [action], game.format_action(state, action)
    return state.child(action)


def write_tree(game: Game, game_tree: GameTree) -> str:
    """A game that is not from a file gets the tags of `write_record`."""
    tags = game_tree.tags
    if not tags:
        text = game.write_record(game_tree.record(), game_tree.names)
        tags = next(scores(io.BytesIO(text.encode()))).written_tags
    result = plain_result(game_tree.result or tags.get("Result", "*"))
    lines = [""]
    for word in (*_words(game_tree), result if result in _RESULTS else "*"):
        if len(lines[-1].rpartition("\n")[2]) + 1 + len(word) > _WIDTH and lines[-1]:
            lines.append("")
        lines[-1] += f" {word}" if lines[-1] else word
    return head_of(tags) + "\n" + "\n".join(lines) + "\n\n"


def _words(game_tree: GameTree) -> Iterator[str]:
    children, root = game_tree.children(), game_tree.nodes[0]
    yield from (*root.notes.get("glyphs", []), *_comments(root)[1])
    # Words, and the nodes whose children are still to be written. The last comes first.
    todo: list[str | tuple[int, bool] | int] = [0]
    numbered = True  # whether a move of Black's needs its number here
    while todo:
        match todo.pop():
            case str(bracket):
                yield bracket
                numbered = True
            case int(parent) if children[parent]:
                first, *others = children[parent]
                todo.append(first)
                for other in reversed(others):
                    todo += [")", other, (other, True), "("]
                todo.append((first, False))
            case (index, _) if (node := game_tree.nodes[index]).player != -1:
                before, after = _comments(node)
                yield from before
                numbered = numbered or bool(before) or node.player == WHITE
                yield f"{node.number} {node.name}" if numbered else node.name
                yield from ([_GLYPHS[node.mark]] if node.mark else [])
                yield from (*node.notes.get("glyphs", []), *after)
                numbered = bool(after)


def _comments(node: Node) -> tuple[list[str], list[str]]:
    """Those before its move and after it. One that has been edited keeps its commands."""
    before, after = node.notes.get("before", []), node.notes.get("comments", [])
    if node.comment.startswith(written := _comment(node)):
        added = node.comment.removeprefix(written).strip()
        after = [*after, added] if added else after
    else:
        commands = COMMAND.findall(" ".join([*before, *after]))
        before, after = [], list(filter(None, [" ".join([*commands, node.comment]).strip()]))
    return list(map(_braced, before)), list(map(_braced, after))


def _braced(text: str) -> str:
    """A comment cannot hold a closing brace, and a blank line in it would end the game for some."""
    return "{" + re.sub(r"\n\s*\n", "\n", text.replace("}", ")")) + "}"
