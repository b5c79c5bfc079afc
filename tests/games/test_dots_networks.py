"""Dots and Boxes' encoders, AlphaDots' architectures, and the targets of a game with a score."""

import numpy as np
import pytest
from scipy.signal import correlate2d
from scipy.special import expit

import azero
from azero.base.errors import UserError
from azero.learning.batches import batch_of
from azero.learning.losses import ownership_loss
from azero.learning.samples import encode
from azero.networks.model import Model
from azero.plugins.contract import findings
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import load_game
from azero.rules.records import OWNED, GameRecord
from azero.search import SearchSettings, UniformEvaluator
from azero_games.dots_and_boxes.board import board_of
from support.boards import dots, drawn
from support.models import random_model, random_states
from support.runs import metrics_of, train_tiny
from support.searching import PlainSearch

ENCODERS = ["chains", "coins", "greyscale", "planes", "history"]
# Player 1 closes the left box, and moves again.
GAME, STATE = dots(1, 2), dots(1, 2).replay([0, 2, 4, 5])


def inputs_of(name, game, states):
    encoder = game.encoder(name)
    return encoder.inputs(encoder.observe(states))


@pytest.mark.parametrize("size", [(2, 2), (2, 3), (1, 3)])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_encoder_keeps_the_contract(encoder, size):
    found = findings(Trial(dots(*size), encoder, seed=0, moves=300))
    assert [f for f in found if f.status != "ok"] == []
    assert len(dots(*size).encoder(encoder).symmetries.slots) == (8 if size[0] == size[1] else 4)


def test_the_greyscale_picture():
    expected = [
        [0, 0, 0, 0, 0, 0, 0],
        [0, 215, 255, 215, 0, 215, 0],
        [0, 255, 65, 255, 0, 0, 0],
        [0, 215, 255, 215, 0, 215, 0],
        [0, 0, 0, 0, 0, 0, 0],
    ]
    assert 255 * inputs_of("greyscale", GAME, [STATE])[0, ..., 0] == pytest.approx(
        np.array(expected)
    )
    assert 255 * inputs_of("greyscale", GAME, [STATE.child(1)])[0, 2, 2, 0] == pytest.approx(150)


def test_the_five_planes_split_that_picture():
    planes, grey = (inputs_of(name, GAME, [STATE])[0] for name in ("planes", "greyscale"))
    for plane, shade in enumerate([0, 255, 215, 65, 150]):
        assert np.array_equal(planes[..., plane], np.isclose(255 * grey[..., 0], shade))


def test_the_history_is_the_last_four_positions_from_the_movers_side():
    game = dots(2, 3)
    for state in random_states(game, 40, longest=17):
        history, frames = state.history(), np.split(inputs_of("history", game, [state]), 4, -1)
        for age, frame in enumerate(frames[::-1]):
            then = game.replay(history[: max(0, len(history) - age)])
            order = (
                [0, 1, 2, 3, 4]
                if then.current_player() == state.current_player()
                else [0, 1, 2, 4, 3]
            )
            assert np.array_equal(frame, inputs_of("planes", game, [then])[..., order])


def test_chain_features():
    # A box on offer, a loop of four, a chain of two, and a chain of one.
    game, state = drawn("+-+-+ +\n|   |  \n+ + +-+\n|   |  \n+-+-+ +\n  | |  \n+-+-+-+")
    board = board_of(game.spiel)
    graph = inputs_of("coins", game, [state])[0]
    boxes, whole = graph.nodes[: board.boxes], graph.nodes[0, -18:]
    lines = graph.edges[: board.lines]
    assert (8 * boxes[:, 10]).tolist() == [4, 4, 1, 4, 4, 2, 0, 0, 2]  # lengths
    assert boxes[:, 11].nonzero()[0].tolist() == [0, 1, 3, 4]  # loops
    assert boxes[:, 5].nonzero()[0].tolist() == [6]  # on offer

    def marked(feature):
        return {game.format_action(state, line) for line in lines[:, feature].nonzero()[0]}

    assert marked(1) == {"a3-a4"}  # captures
    assert marked(3) == set()  # is safe
    assert marked(4) == {"c1-d1", "d1-d2"}  # gives one box
    assert marked(5) == {"c3-d3"}  # gives two, which cannot be declined
    assert marked(6) == {"a2-b2", "b2-c2", "b1-b2", "b2-b3", "d2-d3", "d3-d4"}
    assert (9 * whole[3], whole[5], whole[9]) == pytest.approx((7, 1, 1))


def test_the_graph_has_an_edge_each_way_for_each_open_line():
    graphs = inputs_of("coins", GAME, [STATE.child(1)])
    edges = list(zip(graphs.senders[0].tolist(), graphs.receivers[0].tolist(), strict=True))
    assert sorted(edge for edge in edges if edge != (3, 3)) == [(1, 2), (1, 2), (2, 1), (2, 1)]
    assert [edges[line] for line in STATE.child(1).legal_actions()] == [(1, 2), (1, 2)]


def test_the_graph_networks_value_is_the_same_in_every_orientation():
    game = dots(3, 3)
    model = random_model(game, encoder="coins")
    encoder, network = model.bind(game)
    images = encoder.observe(random_states(game, 1, seed=3))[0][encoder.symmetries.sources]
    outputs = network(model.weights, encoder.inputs(images))
    owners = np.take_along_axis(np.asarray(outputs.ownership_logits), encoder.places, 1)
    assert np.ptp(outputs.value_logit) < 1e-5
    assert np.ptp(owners, 0).max() < 1e-5 < np.ptp(owners[0])


def conv(x, weights, name):
    """[H, W, I] -> [H, W, O], by SciPy."""
    kernel = weights[f"{name}.kernel"]
    planes = [
        sum(correlate2d(x[..., i], kernel[..., i, o], "same") for i in range(x.shape[-1]))
        for o in range(kernel.shape[-1])
    ]
    return np.stack(planes, -1) + weights[f"{name}.bias"]


def plain(x, weights):
    for layer in range(6):
        x = conv(x, weights, f"layers.{layer}").clip(0)
    return x


def tower(x, weights):
    x = conv(x, weights, "stem").clip(0)
    for name in ("blocks.0", "blocks.1"):
        x = (x + conv(conv(x, weights, f"{name}.hidden").clip(0), weights, f"{name}.out")).clip(0)
    return x


def convlstm(x, weights):
    hidden, cells = np.zeros((2, 2, *x.shape[:2], 4))
    for frame in np.split(x, 4, -1):
        for n in range(2):
            both = np.dstack([hidden[0] if n else frame, hidden[n]])
            i, f, o, g = np.split(conv(both, weights, f"gates.{n}"), 4, -1)
            cells[n] = expit(f + 1) * cells[n] + expit(i) * np.tanh(g)
            hidden[n] = expit(o) * np.tanh(cells[n])
    return hidden[1]


@pytest.mark.parametrize(
    ("trunk", "encoder"), [(plain, "greyscale"), (tower, "planes"), (convlstm, "history")]
)
def test_alphadots_networks_match_scipy_on_any_board(trunk, encoder):
    model = random_model(dots(2, 2), architecture=trunk.__name__, encoder=encoder, channels=4)
    weights, game = model.weights, dots(2, 3)
    inputs, network = inputs_of(encoder, game, random_states(game, 1)), model.bind(game)[1]
    outputs, x = network(network.prepare(weights), inputs), trunk(inputs[0], weights)
    logits = conv(x, weights, "policy.out")[..., 0].ravel()
    assert np.asarray(outputs.logits[0]) == pytest.approx(logits, abs=1e-3)
    assert outputs.value_logit[0] == pytest.approx(conv(x, weights, "value.out").mean(), abs=1e-4)


def test_an_architecture_that_does_not_fit_says_why():
    with pytest.raises(UserError, match="without past positions"):
        random_model(GAME, architecture="convlstm", encoder="planes")
    with pytest.raises(UserError, match="moves that have no cell"):
        random_model(load_game("go"), architecture="tower")


def played(game, actions, ending="finished"):
    value = game.value(game.replay(actions)) if ending == "finished" else None
    record = GameRecord.of_moves(game.name, actions, value, ending)
    return record.teaching({n: (np.array([a]), np.ones(1)) for n, a in enumerate(actions)}, {})


def test_margin_and_ownership_are_the_movers():
    # Player 1 takes the left box, and then player 0 takes the other two with one line.
    game = dots(1, 3)
    record = played(game, [0, 3, 6, 7, 1, 4, 2, 5, 9, 8])
    assert game.ownership(game.replay(record.actions)).tolist() == [-1, 1, 1]
    signs = np.array([1, -1, 1, -1, -1, 1, -1, 1, -1, 1])
    samples = next(encode([record], game, game.encoder(), 1, margin_weight=0.75))
    assert samples.margin == pytest.approx(signs / 3, abs=1e-3)
    assert np.array_equal(samples.ownership, OWNED * np.outer(signs, [-1, 1, 1]))
    assert samples.value == pytest.approx(signs * (0.25 + 0.75 / 3))


def test_a_game_that_was_not_played_out_teaches_neither():
    game = dots(1, 3)
    samples = next(encode([played(game, [0, 3, 6, 7], "cut off")], game, game.encoder(), 1, 0.5))
    margin, places, ownership = batch_of(samples, np.arange(4), game.encoder()).scores
    assert np.isnan(margin).all()
    assert ownership_loss(np.ones(8, np.float32), places[0], ownership[0]) == 0


@pytest.mark.parametrize("name", ["chains", "coins"])
def test_ownership_turns_with_the_board(name):
    game, rng = dots(3, 3), np.random.default_rng(0)
    encoder, record = game.encoder(name), played(game, game.random_game(rng).history())
    batch = batch_of(next(encode([record], game, encoder, 1)), np.full(40, 22), encoder, rng)
    # A box that is taken already shows its owner in the input.
    shown = batch.inputs.nodes[..., 4] if name == "coins" else batch.inputs[..., 18].reshape(40, -1)
    shown = np.take_along_axis(shown, batch.scores.places, 1)
    assert len(np.unique(batch.scores.places, axis=0)) == 8
    assert np.count_nonzero(shown) >= 200
    assert np.array_equal(shown[shown != 0], batch.scores.ownership[shown != 0])


def test_a_search_with_a_margin_wins_by_as_much_as_it_can():
    # The mover has four boxes of seven, and can take the other three.
    game = dots(1, 7)
    state = game.replay([*range(14), 14, 15, 16, 17, 18])
    settings = SearchSettings(simulations=50, margin_weight=0.7)
    assert PlainSearch(game, UniformEvaluator(), settings).run([state])[0].action == 19
    lost = PlainSearch(game, UniformEvaluator(), settings).run([state.child(21)])[0]
    assert lost.value == pytest.approx(-0.3 - 0.7 / 7)


@pytest.mark.parametrize("encoder", ["chains", "coins"])
def test_one_run_mixes_boards_and_resumes(encoder):
    boards = ["dots_and_boxes(num_cols=3, num_rows=1)", "dots_and_boxes(num_rows=2)"]
    settings = {"selfplay.boards": boards, "network.encoder": encoder, "selfplay.boards_share": 0.4}
    for _ in range(2):
        result = train_tiny("run", "dots_and_boxes", steps=15, settings=settings)
    games = azero.load_games(result.run)
    assert {game.game for game in games} == {"dots_and_boxes", dots(1, 3).name}
    assert {"ownership_loss", "margin_loss"} < metrics_of("run", "train")[-1].keys()
    model = Model.load(result.model)
    assert model.play.margin_weight == model.provenance["config"]["search"]["margin_weight"] > 0
    assert azero.match(dots(3, 2).name, "run:sims=2", "easy", games=2).games == 2


def test_boards_must_suit_the_run(refused):
    assert "no board of dots" in refused(
        "train", "dots_and_boxes", "--set", 'selfplay.boards=["go"]'
    )
    big = 'selfplay.boards=["dots_and_boxes(num_rows=99)"]'
    assert "from 1 to 25" in refused("train", "dots_and_boxes", "--set", big)
    flat = ["--set", "network.architecture=mlp", "--set", f'selfplay.boards=["{dots(3, 3).name}"]']
    assert "do not fit" in refused("train", "dots_and_boxes", "--set=network.encoder=chains", *flat)


def test_the_shipped_model_solves_berlekamps_problems_and_beats_hard():
    assert azero.suite("berlekamp", "pretrained:sims=200").solved == 13
    assert (
        azero.match(dots(5, 5).name, "pretrained:sims=0", "hard", games=100, opening=0).score > 0.7
    )
