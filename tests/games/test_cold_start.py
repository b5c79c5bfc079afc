"""An engine answers before its kernels are compiled, and without JAX once its graph is cached."""

import subprocess
import sys

import numpy as np
import pytest

from azero.base.interpreter import interpreted
from azero.base.kernels import KERNELS
from azero.inference.evaluator import NetworkEvaluator
from azero.inference.quick import QuickBackend
from azero.players.quick import SEARCH_KERNELS
from azero.plugins.registry import load_game
from azero.rules.graphs import arrays_of
from azero.search import Driver, SearchSettings
from azero.storage.library import load_model
from azero_games.commands import CHESS_KERNELS, GO_KERNELS
from support.models import HashEvaluator, legal_of, random_model, random_states

CHESS, GO = load_game("chess"), load_game("go(board_size=7)")
FENS = (
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1",  # castling, exchanges
    "4k3/1P6/8/2pP4/8/8/6p1/4K2R w K c6 0 2",  # en passant, promotions with check
    "4k3/8/8/8/1b6/8/3N4/r3K3 w - - 0 1",  # a check and a pin
)


@pytest.fixture
def interpret(monkeypatch):
    """From the call on, Python's calls to an engine's kernels go to their source."""
    modules = [*SEARCH_KERNELS, *(f"azero_games.{m}" for m in (*CHESS_KERNELS, *GO_KERNELS))]

    def begin():
        for (module, _), kernel in KERNELS.items():
            if module in modules:
                twin = interpreted(kernel.py_func)
                call = {"__call__": lambda self, *given, twin=twin: twin(*given), "__slots__": ()}
                monkeypatch.setattr(kernel, "__class__", type("Twin", (type(kernel),), call))

    return begin


def test_interpreted_encoders_give_the_same_inputs(interpret):
    chess = [*map(CHESS.initial_state, FENS), *random_states(CHESS, 5, longest=150)]
    go = random_states(GO, 16, longest=90)

    def outputs():
        found = [CHESS.forcing(chess, legal_of(CHESS, chess))]
        for game, states, name in (
            (CHESS, chess, "attacks"),
            (CHESS, chess[1:4], "lines"),
            (GO, go, "rich+graph"),
        ):
            legal, encoder = game.searched_actions(states), game.encoder(name)
            positions, slots = encoder.encode(states, legal)
            found += [legal.items, positions, slots, *arrays_of(encoder.inputs(positions))]
        return found

    compiled = outputs()
    interpret()
    for wanted, found in zip(compiled, outputs(), strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)


def test_an_interpreted_search_visits_the_same_moves(interpret):
    game = load_game("tic_tac_toe")
    model, states = random_model(game), random_states(game, 6, longest=6)

    def visits():
        return [
            (result.action, result.visits.tolist(), result.proven)
            for evaluator in (HashEvaluator(), NetworkEvaluator(game, model))
            for algorithm in ("gumbel", "puct")
            for settings in [SearchSettings(algorithm=algorithm, simulations=40, leaves=4)]
            for result in Driver(game, evaluator, settings, 2).run(states)
        ]

    compiled = visits()
    interpret()
    assert visits() == compiled


def test_a_kernel_is_interpreted_until_another_process_has_compiled_it(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    program = """
import time
from azero.base.compiling import is_compiling, never_wait_for
from azero.search.selection import halving_level as kernel
never_wait_for(["azero.search.selection"])
print(kernel(4, 16, 9), len(kernel.signatures))
while is_compiling():
    time.sleep(0.01)
print(kernel(4, 16, 9), len(kernel.stats.cache_hits), len(kernel.stats.cache_misses))
"""
    # Four moves get two visits each, and then the tenth simulation is the third of a move's.
    assert subprocess.check_output([sys.executable, "-c", program]) == b"2 0\n2 1 0\n"


def test_a_change_to_an_imported_kernel_reaches_its_callers(tmp_path):
    kernel = "from azero.base.kernels import kernel\n@kernel\ndef {}():\n    return {}\n"
    (tmp_path / "outer.py").write_text(
        "from inner import one\n" + kernel.format("two", "2 * one()")
    )
    for number in (1, 10):
        (tmp_path / "inner.py").write_text(kernel.format("one", number))
        command = [sys.executable, "-c", "import outer; print(outer.two())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == 2 * number


def test_an_engine_needs_no_jax_and_a_damaged_graph_is_exported_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model, states = load_model("pretrained", CHESS), random_states(CHESS, 3)
    wanted = NetworkEvaluator(CHESS, model).evaluate(states, legal := legal_of(CHESS, states))
    for _ in range(2):
        quick = NetworkEvaluator(CHESS, model, backend=QuickBackend(CHESS, model))
        for found, own in zip(quick.evaluate(states, legal), wanted, strict=True):
            np.testing.assert_allclose(found, own, atol=1e-3)
        (graph,) = tmp_path.glob("azero/graphs/*")
        graph.write_bytes(graph.read_bytes()[:1000])
    graph.unlink()

    command = [sys.executable, "-X", "importtime", "-m", "azero", "uci", "pretrained"]
    reply = subprocess.run(
        command, input="uci\nisready\ngo nodes 4\n", text=True, capture_output=True
    )
    assert "\nbestmove " in reply.stdout
    assert " jax\n" not in reply.stderr
    assert " onnxruntime\n" in reply.stderr
    assert graph.exists()
