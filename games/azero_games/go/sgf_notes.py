"""The names and comments in an SGF game."""

from typing import TYPE_CHECKING

from sgfmill.sgf_grammar import text_value

from azero.rules.records import Imported
from azero_games.go.sgf_syntax import Node

if TYPE_CHECKING:
    from azero_games.go.sgf_import import MainLine

_TITLE = "GN", "EV", "TE", "DT", "RD", "RE"  # TE and RD are Sina's event and date


def with_notes(game: Imported, nodes: list[Node], line: "MainLine") -> Imported:
    def text(node: Node, name: str) -> str:
        return text_value(b"\n".join(node.get(name, []))).decode().strip()

    # The actions up to each written move. A handicap stone makes none, and one out of turn two.
    actions, turn = [0] * (1 + line.written - len(line.moves)), line.setup.mover
    for player, _ in line.moves:
        actions.append(actions[-1] + 1 + (player != turn))
        turn = 1 - player
    comments, written = dict[int, str](), 0
    for node in nodes:
        written += len(node.get("B", [])) + len(node.get("W", []))
        if "C" in node:
            at = actions[written]
            comments[at] = f"{comments.get(at, '')}\n{text(node, 'C')}".strip()
    title = ", ".join(filter(None, (text(nodes[0], name) for name in _TITLE)))
    names = text(nodes[0], "PB"), text(nodes[0], "PW")
    return game._replace(names=names, title=title, comments=comments)
