"""`azero models export`."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

from azero.base.errors import RunError
from azero.base.files import assembled, check_new_folder, user_path
from azero.inference.model_card import card_of
from azero.inference.onnx_session import Session
from azero.networks.export import export_for_any_batch, public_outputs
from azero.networks.onnx_graphs import named_inputs, with_constants, with_int8_constants
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.storage import library

_SAMPLES = 32  # positions
_LONGEST_SAMPLE = 120  # moves
_TOLERANCE = 1e-3  # of the largest output: past this, a translation is wrong rather than rounded


@dataclass(frozen=True)
class Exported:
    out: Path
    game: str
    inputs: dict[str, list[int | str]]  # their shapes
    outputs: dict[str, list[int | str]]
    bytes: int  # of model.onnx
    int8: bool
    largest_errors: dict[str, float]  # of each output in ONNX Runtime, against the vectors


def export_model(
    model: str | Path, game: str | None = None, *, out: str | Path, int8: bool = False
) -> Exported:
    """Writes model.onnx, model.json and vectors.npz into the new folder `out`.

    They are for the model's own board, unless `game` names another. `int8` stores the weights in 8
    bits.
    """
    check_new_folder(folder := user_path(out))
    rules, loaded = library.with_game(str(model), load_game(game) if game else None)
    encoder, network = loaded.bind(rules)
    states = _samples(rules)
    inputs = encoder.inputs(encoder.observe(states))
    graph, arrays = export_for_any_batch(network, inputs), named_inputs(inputs)
    with jax.default_matmul_precision("highest"):  # a GPU would round its products
        outputs = jax.jit(functools.partial(public_outputs, network))(loaded.weights, inputs)
    wanted = {each.name: np.asarray(outputs[each.name]) for each in graph.graph.output}

    def errors_of(session: Session) -> dict[str, float]:
        found = zip(wanted, session.run(arrays), strict=True)
        return {name: float(np.abs(array - wanted[name]).max()) for name, array in found}

    written = with_constants(graph, loaded.weights)
    errors = errors_of(Session(written))
    for name, error in errors.items():
        if not error <= _TOLERANCE * max(1, np.abs(wanted[name]).max()):
            raise RunError(f"the exported {name} would differ from the network's by {error:.2g}")
    if int8:
        written = with_int8_constants(graph, loaded.weights)
        errors = errors_of(Session(written))

    card = card_of(rules, loaded, encoder, written.graph, states)
    card |= {"int8": int8, "largest_errors": errors}
    card["vectors"] = card.pop("vectors")  # the long part comes last
    with assembled(folder) as staged:
        size = (staged / "model.onnx").write_bytes(written.SerializeToString())
        (staged / "model.json").write_text(json.dumps(card, indent=1) + "\n", "utf-8")
        vectors = {each.name: arrays[each.name] for each in written.graph.input} | wanted
        np.savez_compressed(staged / "vectors.npz", allow_pickle=False, **vectors)
    input_shapes = {name: each["shape"] for name, each in card["inputs"].items()}
    output_shapes = {name: each["shape"] for name, each in card["outputs"].items()}
    return Exported(folder, rules.name, input_shapes, output_shapes, size, int8, errors)


def _samples(game: Game) -> list[State]:
    """From random games, the first position first. They are the same at every export."""
    rng, longest = np.random.default_rng(0), min(game.spiel.max_game_length(), _LONGEST_SAMPLE)
    lengths = np.linspace(0, 0.8 * longest, _SAMPLES).round().astype(int).tolist()
    return [game.random_opening(moves, rng, casual=True) for moves in lengths]
