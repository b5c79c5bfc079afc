"""What the encoders' numbers mean. An exported model carries this."""

from azero.rules.legend import Legend
from azero_games.chess.actions import KINDS

_SIDES = ("the mover's", "the opponent's")
_BOARD = (
    "planes[rank][file], and a square's number is 8 * rank + file. File 0 is the a-file. Rank 0 is "
    "the mover's first rank, so the ranks are mirrored when Black is to move."
)
_GRAPH = (
    " Node n is square n, n_node is 64, and planes holds the features of the nodes. There is an "
    "edge of relation 0 for each legal move, in any order, from its source (senders) to its target "
    "(receivers). Each promotion is an edge of its own. Castling is the king's move to the c-file "
    "or the g-file."
)
_STAKES = (
    " In pawns, a queen is worth 9, a rook 5, a bishop or a knight 3, and a king 50. A piece's "
    "stake is what the other side wins by starting an exchange on its square: each side captures "
    "with its cheapest attacker, may stop when it likes, and ignores pins. It is never below 0. A "
    "move's gain is the worth of what it takes, plus that of a promotion less 1. Its net is that "
    "gain less the largest stake among the mover's pieces after it. The lead is the mover's "
    "material less the opponent's, without the kings. root(x) is sqrt(x / 3)."
)
_RELATIONS = (
    " Further edges follow the moves, with features of 0. Relation 1 is each move reversed. "
    "Relation 2 goes from each of the opponent's pieces to each square that it attacks and does "
    "not defend, and 3 reverses those that end on a piece. Relation 4 goes from each piece of "
    "either side to each piece that it defends, and 5 reverses those. Edges that find no room are "
    "dropped."
)
_LINES = (
    " A forcing line's outcome is a side's gains less the other's, by minimax, clipped to between "
    "-5 and 12; giving mate counts as 13. A side in check must make a legal move. Any other may "
    "stop, or capture, promote or check, if it has the credit: a move whose piece then has a stake "
    "above its gain costs 3, and any other check without a gain 2. The side whose line it is has "
    "5, and the other 2. A line has no castling, en passant or under-promotion, and ends after 10 "
    "plies. Each capture, promotion, check and answer to a check is read out: its outcome is its "
    "gain and that of the line that follows. The danger is the outcome of the opponent's line if "
    "the mover passed; in check it is 0. A reading by alpha-beta is given up after 2,000 "
    "positions, and then counts as not made. A move's promise is its outcome if it was read out, "
    "or else its net, clipped likewise."
)
_BY_KIND = (
    "A move's slot is 73 * source square + its kind. Castling long has slot 4672, and short 4673. "
    "A promotion to a queen is a plain move. The kinds in order, each as the files and the ranks "
    "that it crosses and any under-promotion, are: "
    + "; ".join(f"{files} {ranks} {piece}".strip() for files, ranks, piece in KINDS)
    + "."
)
_BY_EDGE = "A move's slot is the number of its edge."

_PIECES = ("king", "queen", "rook", "bishop", "knight", "pawn")
_PLANES = [
    *(f"1 at {side} {piece}" for side in _SIDES for piece in _PIECES),
    "1 at the en passant square, if one of the mover's pawns stands beside the pawn that passed it",
    *(
        f"1 everywhere if {side} right to castle {wing} remains"
        for side in _SIDES
        for wing in ("long", "short")
    ),
    "Everywhere, the plies since the last capture or pawn move, divided by 100",
    "Everywhere, how often the position has occurred before",
    "1 everywhere",
]
_NODES = [
    *_PLANES,
    *(f"{axis} / 3.5 - 1" for axis in ("file", "rank")),
    *(f"abs({axis} / 3.5 - 1)" for axis in ("file", "rank")),
]
_ATTACKERS = ("king", "queen", "rook", "bishop or knight", "pawn")
_TACTICAL_NODES = [
    *_NODES,
    *(
        feature
        for side in _SIDES
        for feature in (
            *(f"1 if {side} {piece} attacks or defends the square" for piece in _ATTACKERS),
            f"The number of {side} pieces that attack or defend the square, divided by 2",
            f"root(the stake of {side} piece here); 0 for a king",
            f"1 / (1 + the king's moves from here to {side} king on an empty board)",
        )
    ),
    "1 at a pinned piece: without it, the cheapest attacker of its king would be a new one",
    "1 at a passed pawn of either side",
    "The squares that the piece here attacks, but for those of its own side's pieces, divided by 8",
    "1 everywhere if the mover is in check",
    "Everywhere, tanh(lead / 2)",
    "Everywhere, tanh(lead / 8)",
    "Everywhere, both sides' material without the kings, divided by 78",
    "Everywhere, root(the largest stake among the opponent's pieces)",
]
_EDGES = [
    *(f"1 for {kind}" for kind in ("a capture", "en passant", "castling long", "castling short")),
    *(f"1 for a promotion to a {piece}" for piece in _PIECES[1:5]),
    *(f"(the target's {axis} - the source's) / 3.5" for axis in ("file", "rank")),
]
_TACTICAL_EDGES = [
    *_EDGES,
    "root(gain)",
    "tanh(exchange / 4), where exchange is the gain less the moved piece's stake after the move",
    "1 if that exchange is above 0",
    "1 if that exchange is below 0",
    *(
        f"root(the {place} stake among {side} pieces after the move), kings left out"
        for side in _SIDES
        for place in ("largest", "second largest")
    ),
    "tanh(net / 4)",
    "tanh((the largest net of any move - net) / 2)",
    "tanh((lead + net) / 4)",
    "1 for a check",
    "1 for a check whose cheapest checker is not the piece that moved",
    "For a check, 2 / (1 + the opponent's legal replies)",
    "2 for a checkmate",
    "The squares beside the opponent's king that the moved piece then attacks, divided by 2",
]
_LINE_NODES = [
    *_TACTICAL_NODES,
    "1 at the source of the move that starts the danger, if that is above 0",
    "root(danger), at that move's target",
    "Everywhere, root(danger)",
    "2 everywhere if the danger is a mate",
    "Everywhere, tanh(best / 4), where best is the largest promise of any move",
    "2 everywhere if best is a mate",
    "Everywhere, tanh((best - the largest clipped net) / 2)",
    "Everywhere, tanh((lead + best) / 2)",
    "Everywhere, tanh((lead + best) / 8)",
]
_LINE_EDGES = [
    *_TACTICAL_EDGES,
    "1 if the move was read out",
    "If so, tanh(outcome / 4)",
    "2 if that outcome is a mate",
    "tanh((promise - clipped net) / 2)",
    "tanh((the largest promise of any move - promise) / 2)",
]
_TACTICS = _BY_EDGE, _TACTICAL_NODES, _TACTICAL_NODES, _TACTICAL_EDGES

LEGENDS = {
    "planes": Legend(_BOARD, _BY_KIND, _PLANES),
    "graph": Legend(_BOARD + _GRAPH, _BY_EDGE, _NODES, _NODES, _EDGES),
    "graph-array": Legend(_BOARD + _GRAPH, _BY_KIND, _NODES, _NODES, _EDGES),
    "tactics": Legend(_BOARD + _GRAPH + _STAKES, *_TACTICS),
    "lines": Legend(
        _BOARD + _GRAPH + _STAKES + _LINES, _BY_EDGE, _LINE_NODES, _LINE_NODES, _LINE_EDGES
    ),
    "attacks": Legend(_BOARD + _GRAPH + _RELATIONS + _STAKES, *_TACTICS),
}
