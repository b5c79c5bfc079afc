import numpy as np
import pytest
from scipy.signal import correlate

from azero.base.machine_code import processor_has
from azero.inference.backends import chosen_precision
from azero.inference.float_layers import Dense, Pool
from azero.inference.heads import Int8ResNet, has_plain_heads
from azero.inference.int8 import Int8Predictor
from azero.inference.int8_layer import INSTRUCTION_SETS
from azero.inference.predictor import XlaPredictor
from azero.inference.tower import Int8Tower
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.library import load_model
from support.models import legal_of, random_model, random_states
from support.runs import train_tiny


@pytest.fixture(params=INSTRUCTION_SETS)
def instructions(request):
    if not processor_has(*INSTRUCTION_SETS[request.param].features):
        pytest.skip(f"this processor has no {request.param}")
    return INSTRUCTION_SETS[request.param]


@pytest.fixture(params=["the best", "ONNX Runtime alone"])
def either_code(request, monkeypatch):
    if request.param != "the best":
        monkeypatch.setattr("azero.inference.int8.best_instruction_set", lambda: None)


def with_biases(model, rng):
    return {
        name: rng.normal(0, 0.1, w.shape).astype(np.float32) if name.endswith("bias") else w / 1.5
        for name, w in model.weights.items()
    }


@pytest.mark.parametrize(
    ("board", "inputs", "outputs"),
    [((6, 7), 12, 32), ((1, 5), 1, 4), ((1, 1), 3, 20), ((4, 3), 27, 48), ((2, 2), 130, 80)],
)
def test_whole_numbers_that_fit_8_bits_are_convolved_exactly(instructions, board, inputs, outputs):
    rng = np.random.default_rng(0)
    planes = rng.integers(-55, 201, (16, *board, inputs)).astype(np.float32)
    kernel = rng.integers(-64, 65, (3, 3, inputs, outputs)).astype(np.float32)
    bias = rng.integers(-1000, 1000, outputs).astype(np.float32)
    # These make every scale 1, and are the largest products.
    planes[0], planes[1], kernel[..., 0], kernel[1, 1, 0] = 200, -55, 64, 64
    tower = Int8Tower({"stem.kernel": kernel, "stem.bias": bias}, planes, instructions)

    padded = np.pad(planes, [(0, 0), (1, 1), (1, 1), (0, 0)]).astype(int)
    sums = [correlate(padded, k[None], "valid", "direct") for k in np.moveaxis(kernel, 3, 0)]
    wanted = np.maximum(np.concatenate(sums, -1) + bias, 0)
    np.testing.assert_array_equal(tower(planes), wanted)
    np.testing.assert_array_equal(tower(planes[8:]), wanted[8:])
    with pytest.raises(ValueError, match="no larger"):
        tower(np.concatenate([planes, planes]))


@pytest.mark.parametrize(
    "network",
    [
        {"channels": 48, "blocks": 3},
        {"channels": 10, "blocks": 11, "pool_every": 1},
        {"channels": 36, "block": "bottleneck"},
    ],
    ids=str,
)
def test_a_tower_follows_its_network(instructions, network, monkeypatch):
    monkeypatch.setattr("azero.inference.int8.best_instruction_set", lambda: instructions)
    game, rng = load_game("go(board_size=5)"), np.random.default_rng(0)
    model = random_model(game, **network)
    weights = with_biases(model, rng)
    encoder = model.bind(game)[0]
    planes = encoder.inputs(encoder.observe(random_states(game, 43)))
    rough = Int8Predictor(game, model.with_weights(weights))
    wanted = XlaPredictor(model.network, encoder.layout, weights)(planes)
    assert not rough.is_exact
    assert 0 < np.abs(rough(planes) - wanted).mean() < 0.05 * wanted[:, :-2].std()


@pytest.mark.parametrize(("channels", "outputs"), [(3, 1), (16, 16), (40, 70), (80, 160)])
def test_pooling_and_dense_layers_agree_with_numpy(instructions, channels, outputs):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(5, 7, channels + -channels % instructions.lanes)).astype(np.float32)
    kernel, bias = rng.normal(size=(2 * channels, outputs)), rng.normal(size=outputs)
    pool = Pool(cells, instructions)
    plain, rectified = (Dense(pool.result, kernel, bias, instructions, r) for r in (False, True))
    for layer in pool, plain, rectified:
        layer(4)

    used = np.maximum(cells[:4, :, :channels], 0)
    wanted = np.hstack([used.mean(1), used.max(1)]) @ kernel + bias
    np.testing.assert_allclose(plain.result[:4, :outputs], wanted, atol=1e-4)
    np.testing.assert_allclose(rectified.result[:4, :outputs], np.maximum(wanted, 0), atol=1e-4)
    assert not plain.result[4].any()


@pytest.mark.parametrize(
    ("name", "network", "is_plain"),
    [
        ("chess", {"encoder": "planes", "channels": 20}, True),  # 73 slots on a cell, and 2 global
        ("connect_four", {"block": "bottleneck"}, True),  # no global slot
        ("quoridor(board_size=3,players=3)", {}, True),  # several values
        ("2048", {}, False),  # no move has a cell
        ("go(board_size=5)", {"encoder": "rich", "value_from_count": True}, False),
    ],
    ids=str,
)
def test_the_picked_outputs_are_those_of_the_network(
    instructions, name, network, is_plain, monkeypatch
):
    monkeypatch.setattr("azero.inference.int8.best_instruction_set", lambda: instructions)
    model, rng = random_model(game := load_game(name), **network), np.random.default_rng(0)
    encoder, bound = model.bind(game)
    weights = with_biases(model, rng)
    planes = encoder.inputs(encoder.observe(random_states(game, 43)))
    rough = Int8Predictor(game, model.with_weights(weights))
    wanted = XlaPredictor(model.network, encoder.layout, weights)(planes)
    picks = rng.permutation(wanted.size).astype(np.int32)
    found = np.empty_like(wanted)
    found.flat[picks] = rough.pick(planes, picks)

    assert has_plain_heads(bound) == is_plain
    assert not rough.is_exact
    ends = encoder.layout.first_global_slot, encoder.layout.slots
    for near, exact in zip(np.hsplit(found, ends), np.hsplit(wanted, ends), strict=True):
        assert np.abs(near - exact).sum() <= 0.05 * np.abs(exact).sum()


def test_a_picked_score_is_in_the_games_unit(instructions):
    model = random_model(game := load_game("connect_four"))
    kernel = np.zeros_like(model.weights["value.out.kernel"])
    weights = model.weights | {"value.out.kernel": kernel, "value.out.bias": np.log([2])}
    layout = game.encoder().layout._replace(unit=100)
    network = Int8ResNet(weights, layout, planes := layout.blank(8), instructions)
    assert network.pick(planes, np.int32([layout.slots])) == pytest.approx([75])  # sinh(ln 2)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.usefixtures("either_code")
def test_rounding_does_not_hide_weights_that_are_nan():
    model = random_model(game := load_game("connect_four"))
    name, encoder = "blocks.0.hidden.0.kernel", game.encoder()
    broken = model.with_weights(model.weights | {name: model.weights[name] * np.nan})
    rough = Int8Predictor(game, model)
    rough.set_weights(broken.weights)
    assert np.isnan(rough(encoder.inputs(encoder.observe(random_states(game, 3))))).any()


@pytest.mark.parametrize("name", ["connect_four", "go(board_size=9)", "chess"])
@pytest.mark.usefixtures("either_code")
def test_a_shipped_model_keeps_its_policy_and_values_in_8_bits(name):
    game = load_game(name)
    model, states = load_model("pretrained", game), random_states(game, 100, seed=1, longest=60)
    encoder, legal = model.bind(game)[0], legal_of(game, states)
    positions, slots = encoder.encode(states, legal)
    # It starts from other weights, whose scales would not fit these.
    rough = Int8Predictor(
        game, Model.untrained(game, model.network, model.play, np.random.default_rng(0))
    )
    rough(inputs := encoder.inputs(positions))
    rough.set_weights(model.weights)
    outputs = XlaPredictor(model.network, encoder.layout, model.weights)(inputs), rough(inputs)

    def divergence(row):
        logits = (each[row, slots[legal.span(row)]] for each in outputs)
        exact, near = (each - np.logaddexp.reduce(each) for each in logits)
        return np.exp(exact) @ (exact - near)

    assert not rough.is_exact
    assert 0 < np.mean([divergence(row) for row in range(len(states))]) < 0.02
    assert np.abs(outputs[0] - outputs[1])[:, -1].mean() < 0.05
    np.testing.assert_array_equal(rough(inputs[:3]), outputs[1][:3])  # whatever its batch


@pytest.mark.usefixtures("either_code")
def test_a_network_for_which_8_bits_are_too_coarse_runs_in_float32(monkeypatch):
    game = load_game("connect_four")
    model, encoder = load_model("pretrained", game), game.encoder()
    planes = encoder.inputs(encoder.observe(random_states(game, 8)))
    wanted = XlaPredictor(model.network, encoder.layout, model.weights)(planes)
    # The same function, of an input whose first plane is 600 times as large.
    scales, inputs = np.float32([600] + [1] * 11), type(encoder).inputs
    monkeypatch.setattr(type(encoder), "inputs", lambda *given: inputs(*given) * scales)
    weights = model.weights | {"stem.kernel": model.weights["stem.kernel"] / scales[:, None]}
    found = Int8Predictor(game, model.with_weights(weights))(planes * scales)
    np.testing.assert_allclose(found, wanted, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "with_vnni", "without"),
    [
        ("connect_four", "int8", "float32"),
        ("go(board_size=9)", "int8", "int8"),
        ("dots_and_boxes", "float32", "float32"),
        ("nim", "float32", "float32"),
    ],
)
def test_integers_are_chosen_where_they_are_faster(monkeypatch, name, with_vnni, without):
    network = random_model(game := load_game(name)).bind(game)[1]
    monkeypatch.setattr("azero.inference.backends.best_instruction_set", lambda: True)
    assert chosen_precision("auto", network, gpu=False) == with_vnni
    monkeypatch.setattr("azero.inference.backends.best_instruction_set", lambda: None)
    for vnni, wanted in ((True, with_vnni), (False, without)):
        monkeypatch.setattr("azero.inference.backends.has_int8_products", lambda v=vnni: v)
        assert chosen_precision("auto", network, gpu=False) == wanted
    assert chosen_precision("auto", network, gpu=True) == "bfloat16"
    assert chosen_precision("float32", network, gpu=True) == "float32"


def test_a_run_in_int8_repeats_exactly(monkeypatch):
    monkeypatch.setattr("azero.inference.backends.has_int8_products", lambda: True)
    first, second = (Model.load(train_tiny(out, steps=12).model) for out in "ab")
    exact = Model.load(train_tiny("c", steps=12, settings={"selfplay.precision": "float32"}).model)
    assert first.digest == second.digest != exact.digest
