"""A plug-in: for each group of features, the encoder `tactics` with that group held at 0."""

import azero
from azero_games.chess.graph import TacticsEncoder
from azero_games.codes import Codebook

GROUPS = {
    "attacks": "own_attacks own_attackers other_attacks other_attackers mobility",
    "pins": "pinned",
    "passed": "passed",
    "kings": "own_king other_king ring",
    "material": "lead material outlook",
    "exchanges": "own_stake other_stake best_capture exchange",
    "stakes": "loss second_loss threat second_threat net regret outlook",
    "checks": "check",
}


def _without(group: str) -> type[TacticsEncoder]:
    """Its shapes stay, so that one seed gives every network the same first weights."""
    dropped = GROUPS[group].split()
    nodes, edges = (
        Codebook(**{name: table * (name not in dropped) for name, table in book.tables.items()})
        for book in (TacticsEncoder.nodes, TacticsEncoder.edges)
    )
    attributes = {"name": f"no-{group}", "nodes": nodes, "edges": edges}
    return type(f"Without{group.title()}", (TacticsEncoder,), attributes)


class Chess(azero.Game):
    family = "chess"
    encoders = (TacticsEncoder, *map(_without, GROUPS))
