"""SGF with its variations, comments and every other property, read and written without loss.

A node's notes are its properties as they were written.
"""

import dataclasses
from collections.abc import Iterator
from typing import IO

from sgfmill.sgf_grammar import escape_text, text_value

from azero.base.errors import UserError
from azero.base.files import read_limited
from azero.rules.formats import read_each
from azero.rules.game import Game, State
from azero.rules.game_trees import GameTree, Mark, Node, check_size
from azero_games.go.board import vertex
from azero_games.go.setup import Setup, playable, reopened
from azero_games.go.sgf_import import actions_by_name, main_line, points_in, stones_of
from azero_games.go.sgf_syntax import Tree, trees

_MOVES, _EDITS = {"B": 0, "W": 1}, {"AE": None, "AB": 0, "AW": 1}
_TITLE = "GN", "EV", "TE", "DT", "RD", "RE"  # TE and RD are Sina's event and date
_MARKS: dict[Mark, tuple[str, str]] = {
    "!": ("TE", "1"),
    "!!": ("TE", "2"),
    "?": ("BM", "1"),
    "??": ("BM", "2"),
    "?!": ("DO", ""),
    "!?": ("IT", ""),
}


def read_trees(file: IO[bytes]) -> Iterator[GameTree | str]:
    """Each game, or why it cannot be read."""
    return read_each(_game_tree, trees(read_limited(file)))


def _game_tree(tree: Tree) -> GameTree:
    check_size(tree.parents)
    nodes = _nodes(tree)
    opening = _opening(nodes)
    line = main_line([{k: [t.encode() for t in v] for k, v in n.notes.items()} for n in opening])
    nodes[0].start, size = str(line.setup), line.setup.size
    states: list[State | None] = [line.setup.state()]
    handicap = line.skipped  # stones that are written as moves
    for index, node in enumerate(nodes[1:], 1):
        state, move = states[node.parent], _move(node, size)
        if state is None:
            node.fault = nodes[node.parent].fault
        elif index < len(opening) and (handicap or not move):  # the root's set-up has all this
            handicap -= bool(move)
        else:
            try:
                state = _play(node, state, size)
            except UserError as error:
                state, node.fault = None, str(error)
        states.append(state)
    root = nodes[0]
    title = ", ".join(filter(None, (_text(root, key) for key in _TITLE)))
    names = _text(root, "PB"), _text(root, "PW")
    return GameTree(line.game, nodes, names, line.value, line.ending, _text(root, "RE"), title)


def _nodes(tree: Tree) -> list[Node]:
    """Each move gets a node of its own, also one that is written in the root."""
    nodes: list[Node] = []
    ends: list[int] = []  # the last node that each of the file's has become
    for properties, parent in zip(tree, tree.parents, strict=True):
        notes = {key: [value.decode() for value in values] for key, values in properties.items()}
        moves = [{key: [point]} for key in list(notes) if key in _MOVES for point in notes.pop(key)]
        parts = [moves[0] | notes, *moves[1:]] if moves and nodes else [notes, *moves]
        parent = ends[parent] if nodes else -1
        for part in parts:
            nodes.append(node := Node(parent, notes=part))
            node.comment, parent = _text(node, "C"), len(nodes) - 1
            node.mark = next((m for m, (k, v) in _MARKS.items() if part.get(k) == [v]), "")
        ends.append(parent)
    return nodes


def _opening(nodes: list[Node]) -> list[Node]:
    """The first nodes, which say how all variations start: set-ups, and then some moves."""
    parents = [node.parent for node in nodes]
    opening, moved, forked = nodes[:1], False, False
    for index, node in enumerate(nodes[1:30], 1):
        forked |= parents.count(node.parent) > 1
        edits = not _EDITS.keys().isdisjoint(node.notes)
        if node.parent != index - 1 or (edits and (moved or forked)):
            break
        moved |= not _MOVES.keys().isdisjoint(node.notes)
        opening.append(node)
    return opening


def _move(node: Node, size: int) -> bool:
    """Names the node's move, if it has one."""
    for key in _MOVES.keys() & node.notes.keys():
        action = _action(node.notes[key][0], size)
        node.name = node.notes[key][0][:9] if action is None else vertex(action, size)
        node.player = _MOVES[key]
    return node.player is not None


def _action(point: str, size: int) -> int | None:
    return actions_by_name(size).get(point.strip().lower().encode())


def _play(node: Node, state: State, size: int) -> State:
    """Fills in the node's set-up and actions, and returns its position."""
    if not _EDITS.keys().isdisjoint(node.notes) or ("PL" in node.notes and node.player is None):
        setup = _edited(node, state, size)
        state, node.start = setup.state(), str(setup)
    if node.player is None:
        return state
    key = "BW"[node.player]
    if (action := _action(node.notes[key][0], size)) is None:
        raise UserError(f"{key}[{node.name}] is off the board")
    state, actions = playable(state), [action]
    if state.current_player() != node.player:
        state, actions = playable(state.child(size**2)), [size**2, action]
    if action not in state.legal_actions():  # without its past, a ko may be taken back at once
        state, actions = reopened(state), [action]
        if action not in state.legal_actions():
            raise UserError(f"{key} {node.name} is suicide or is on a stone")
        node.start = str(Setup.of(state, node.player))
    node.actions = actions
    return state.child(action)


def _edited(node: Node, state: State, size: int) -> Setup:
    setup = Setup.of(state)
    owners = dict[int, int | None]()
    owners |= dict.fromkeys(setup.black, 0)
    owners |= dict.fromkeys(setup.white, 1)
    for key, owner in _EDITS.items():
        for value in node.notes.get(key, []):
            owners |= dict.fromkeys(points_in(value.encode(), size), owner)
    black, white = stones_of(owners)
    if node.player is not None:
        mover = node.player
    elif turn := _text(node, "PL").upper()[:1]:
        mover = int(turn in "W2")
    else:
        mover = setup.mover
    return dataclasses.replace(setup, black=black, white=white, mover=mover)


def _text(node: Node, key: str) -> str:
    return str(text_value("\n".join(node.notes.get(key, [])).encode()).decode()).strip()


def write_tree(game: Game, game_tree: GameTree) -> str:
    """A game that is not from a file gets the root of `write_record`."""
    root, children, size = game_tree.nodes[0], game_tree.children(), game.parameters["board_size"]
    if not root.notes:
        tree = next(trees(game.write_record(game_tree.record(), game_tree.names).encode()))
        assert not isinstance(tree, str)
        root = dataclasses.replace(root, notes=_nodes(tree)[0].notes)
    root = dataclasses.replace(root, notes=root.notes | {"CA": ["UTF-8"]})
    parts: list[str] = []
    todo: list[str | int] = [")\n", 0, "("]  # the last comes first
    while todo:
        if isinstance(item := todo.pop(), str):
            parts.append(item)
            continue
        parts.append(_written(game_tree.nodes[item] if item else root, size))
        for child in reversed(own := children[item]):
            todo += [")", child, "\n("] if len(own) > 1 else [child, "\n" * (child % 10 == 1)]
    return "".join(parts)


def _written(node: Node, size: int) -> str:
    notes = dict(node.notes)
    if node.actions and _MOVES.keys().isdisjoint(notes):
        row, column = divmod(node.actions[-1], size)
        point = chr(97 + column) + chr(96 + size - row) if 0 <= row < size else ""
        notes = {"BW"[node.player == 1]: [point]} | notes
    if node.comment != _text(node, "C"):
        notes["C"] = [escape_text(node.comment.encode()).decode()] if node.comment else []
    if node.mark and notes.keys().isdisjoint(key for key, _ in _MARKS.values()):
        notes[_MARKS[node.mark][0]] = [_MARKS[node.mark][1]]
    return ";" + "".join(f"{key}[{']['.join(values)}]" for key, values in notes.items() if values)
