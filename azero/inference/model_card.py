"""`model.json`: what an exported model reads and writes, for a program in any language."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from azero.networks.model import Model
from azero.rules.encoder import Encoder
from azero.rules.game import Game, State
from azero.rules.generic_encoder import GenericEncoder
from azero.rules.legend import Legend
from azero.rules.payoffs import Payoffs

CARD_FORMAT = 1
_MEANINGS = {
    "planes": "The board, with its features last; or the features alone, if there is no board.",
    "nodes": "The features of each node.",
    "edges": "The features of each edge.",
    "senders": "The node at which each edge starts.",
    "receivers": "The node at which each edge ends.",
    "relations": "The kind of each edge.",
    "n_node": "The number of real nodes. They come first, and the rest is padding: use zeros.",
    "n_edge": "The number of real edges. They come first, and the rest is padding: use zeros.",
    "cell_nodes": "The node of each cell of the board, or -1.",
    "logits": "One for each slot. The policy is their softmax over the legal moves' slots alone.",
    "value": "The result that the player to move can expect, from -1 for a loss to 1 for a win.",
    "wdl": "The chances that the player to move wins, draws and loses.",
}


def card_of(
    game: Game, model: Model, encoder: Encoder, graph: onnx.GraphProto, samples: Sequence[State]
) -> dict[str, Any]:
    """`samples` are the positions of `vectors.npz`."""
    legend = game.legends.get(encoder.name) or _legend_of(encoder)
    policy: dict[str, Any] = {"slots": encoder.layout.slots, "description": legend.policy}
    if isinstance(encoder, GenericEncoder):
        policy["slot_of_action"] = encoder.slot_of_action.tolist()
    outputs = {each.name: _tensor(each, legend) for each in graph.output}
    if not game.payoffs.is_duel:
        outputs["value"]["description"] = _meaning_of_values(game.payoffs)
    return {
        "format": CARD_FORMAT,
        "game": game.name,
        "parameters": game.parameters,
        "description": model.description,
        "sha256": model.digest,
        "network": model.network.model_dump(),
        "search": model.play.model_dump(),
        "encoder": {"name": encoder.name, "version": encoder.version, "description": legend.about},
        "inputs": {each.name: _tensor(each, legend) for each in graph.input},
        "outputs": outputs,
        "policy": policy,
        "vectors": [_sample(game, encoder, state) for state in samples],
    }


def _meaning_of_values(payoffs: Payoffs) -> str:
    what = "points still to come" if payoffs.is_scored else "result, from -1 to 1,"
    others = ", and then those of the players with the next numbers, going round"
    return f"The expected {what} of the player to move{others if payoffs.players > 1 else ''}."


def _tensor(tensor: onnx.ValueInfoProto, legend: Legend) -> dict[str, Any]:
    kind = tensor.type.tensor_type
    features = {"planes": legend.planes, "nodes": legend.nodes, "edges": legend.edges}
    return {
        "type": onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type).name,
        "shape": [size.dim_param or size.dim_value for size in kind.shape.dim],
        "description": _MEANINGS[tensor.name],
        **({"features": list(features[tensor.name])} if features.get(tensor.name) else {}),
    }


def _sample(game: Game, encoder: Encoder, state: State) -> dict[str, Any]:
    start, actions = game.retrace(state)
    legal, moves, earlier = game.all_legal_actions([state]), [], game.initial_state(start)
    for action in actions:
        moves.append(game.format_action(earlier, action))
        earlier.apply_action(action)
    return {
        "actions": actions,
        "moves": moves,
        "legal_actions": legal.items.tolist(),
        "legal_moves": [game.format_action(state, action) for action in legal.items.tolist()],
        "legal_slots": np.asarray(encoder.encode([state], legal)[1]).tolist(),
    }


def _legend_of(encoder: Encoder) -> Legend:
    """For an encoder that its game does not describe."""
    own = inspect.cleandoc(type(encoder).__doc__ or "")
    if isinstance(encoder, GenericEncoder):
        legend = encoder.legend()
        about = legend.about
        if type(encoder) is not GenericEncoder:
            about += f" It is mended by {type(encoder).__module__}.{type(encoder).__name__}. {own}"
        return legend._replace(about=about.strip())
    if type(encoder).slots is Encoder.slots:
        return Legend(own, "A move's slot is OpenSpiel's number for its action.")
    return Legend(own, inspect.cleandoc(type(encoder).slots.__doc__ or "See the encoder's slots."))
