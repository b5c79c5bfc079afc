"""What is mended in OpenSpiel's games, against their own text and the rules of each."""

import re

import numpy as np
import pytest

import azero
from azero.networks.growth import grown
from azero.networks.model import Model
from azero.plugins import contract
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import load_game
from azero.rules.generic_encoder import GenericEncoder
from support.models import legal_of, random_model, random_states
from support.runs import train_tiny


def inputs_of(game, state):
    encoder = game.encoder("generic")
    return encoder.inputs(encoder.observe([state]))[0]


def marked(plane):
    return set(map(tuple, np.argwhere(plane).tolist()))


def ends_of(game, count):
    return [game.random_game(np.random.default_rng(seed)) for seed in range(count)]


@pytest.mark.parametrize(
    "name",
    [
        "backgammon(max_player_turns=6)",
        "chinese_checkers(max_moves=12)",
        "go(board_size=9,max_game_length=6)",
        "hive(board_size=2)",
        "lines_of_action(max_game_length=6)",
        "pig(horizon=6)",
    ],
)
def test_a_game_that_is_too_short_to_decide_is_cut_off(name):
    result = azero.match(name, "random", "random", games=4)
    assert (result.draws, result.cut_off) == (4, 4)


@pytest.mark.parametrize(
    ("name", "limit"),
    [("xiangqi", 500), ("hive", 500), ("quoridor", 324), ("nine_mens_morris", 200)],
)
def test_a_limit_in_the_rules_cuts_off_only_the_games_that_reach_it(name, limit):
    game = load_game(name)
    found = {(game.is_cut_off(end), game.value(end) == 0) for end in ends_of(game, 12)}
    assert found == {(True, True), (False, False)}
    assert min(end.move_number() for end in ends_of(game, 12) if game.is_cut_off(end)) >= limit


@pytest.mark.parametrize(
    "name",
    [
        "banqi",
        "checkers",
        "connect_four(rows=4,columns=4)",
        "dots_and_boxes(num_rows=3,num_cols=2)",
        "gomoku(size=4,connect=4)",
        "lines_of_action",
        "mancala",
        "mnk(m=4,n=3,k=4)",
        "pentago",
        "twixt",
    ],
)
def test_a_draw_by_the_rules_stays_a_draw(name):
    game = load_game(name)
    draws = [end for end in ends_of(game, 30) if game.value(end) == 0]
    assert draws
    assert not any(map(game.is_cut_off, draws))


def test_two_surrounded_queens_are_a_true_draw():
    actions = """
    209 2948 12 2849 788 3627 985 3822 1179 4020 894 3475 2548 5434 2000 4307 1614 3325 2217
    5218 1809 5210 655 4691 2432 4621 654 3354 2244 5051 1452 5230 252 3459 474 4897 481 5286
    457 5246 578 3409 463 4497 711 3418 743 3489 513 4655 2001 4621 605 4698 670 5048 722 4812
    599 3162 579 5083 466 5059 1438 3308 677 3383 515 3475 1995 3176 575 3190 751 4683 432
    3213 726 3153 722 3222 2051 4477 472 3264 540 5210 459 3206 767 3159 474 5067 445 3264
    2056 4864 198 4885 414 3263 667 3318 2200 4305 701 5208 603 4724 722 5074 735 3187 2208
    4307 2289 5316 2051 5238 736 5175 672 3207 115
    """
    end = (game := load_game("hive")).replay(map(int, actions.split()))
    assert (str(end).split(";")[1], game.is_cut_off(end)) == ("Draw", False)


def test_games_at_a_built_in_limit_are_not_trained_as_draws():
    train_tiny("run", "backgammon(max_player_turns=6)", steps=1)
    assert {(r.ending, r.returns) for r in azero.load_games("run")} == {("cut off", None)}


def test_a_game_that_can_be_judged_is_trained_on_who_is_ahead():
    game = load_game("chinese_checkers(max_moves=12)")
    train_tiny("run", game.name, steps=1)
    for record in azero.load_games("run"):
        assert record.ending == "judged"
        assert record.returns == pytest.approx(game.judge(game.replay(record.actions.tolist())))


def test_a_match_says_who_led_the_games_that_were_cut_off():
    game, rng = load_game("chinese_checkers(max_moves=30)"), np.random.default_rng(0)
    forwards, idle = (lambda s: game.casual_action(s, rng)), (lambda s: s.legal_actions()[0])
    for players, ahead in (((forwards, idle), 4), ((idle, forwards), 0)):
        result = azero.match(game.name, *players, games=4, opening=0)
        assert (result.draws, result.cut_off, result.ahead_when_cut_off) == (4, 4, ahead)
    assert azero.match("pig(horizon=6)", "random", "random", games=2).ahead_when_cut_off is None


@pytest.mark.parametrize("name", ["maedn", "backgammon(hyper_backgammon=true)"])
def test_a_win_is_worth_one_to_whoever_finished(name):
    game = load_game(name)
    for end in ends_of(game, 6):
        assert game.value(end) == (1, -1)[end.full_history()[-1].player]
        assert not game.is_cut_off(end)


def cell_named(text):
    return int(text[1:]) - 1, ord(text[0]) - ord("a")


def cell_numbered(text):
    return tuple(map(int, re.findall(r"\d+", text)))


@pytest.mark.parametrize(
    ("name", "shape", "cell_of"),
    [
        ("hex(num_rows=3,num_cols=5)", (3, 5), cell_named),
        ("hex(num_rows=6,num_cols=4)", (6, 4), cell_named),
        ("hex(num_rows=3,num_cols=5,plain_obs_tensor=true)", (3, 5), cell_named),
        ("y(board_size=6)", (6, 6), cell_named),
        ("havannah(board_size=4)", (7, 7), cell_named),
        ("mnk(m=5,n=3,k=3)", (3, 5), cell_numbered),
        ("gomoku(size=6)", (6, 6), cell_numbered),
        ("gomoku(size=4,dims=3,connect=3)", (4, 4), lambda text: cell_numbered(text)[1:]),
        ("twixt", (8, 8), lambda text: (ord(text[1]) - ord("a"), 8 - int(text[2]))),
    ],
)
@pytest.mark.parametrize("before", [0, 1])
def test_a_stone_is_seen_and_chosen_where_its_name_says(name, shape, cell_of, before):
    game = load_game(name)
    state, encoder = game.initial_state(), game.encoder()
    if before:
        state.apply_action(state.legal_actions()[0])
    legal = legal_of(game, [state])
    assert encoder.layout.shape[:2] == shape
    for action, slot in zip(legal.items.tolist(), encoder.encode([state], legal)[1], strict=True):
        if action not in state.history():  # TwixT's swap
            cell = cell_of(state.action_to_string(action))
            changed = inputs_of(game, state.child(action)) != inputs_of(game, state)
            cells = marked(changed[..., ~changed.all((0, 1))].any(-1))
            assert cell in cells
            assert len(cells) <= 1 + before  # some games swap the sides with the mover
            assert divmod(slot // encoder.layout.cell_slots, shape[1]) == cell


@pytest.mark.parametrize(
    "name", ["breakthrough(rows=6,columns=5)", "clobber(rows=4,columns=7)", "checkers(rows=10)"]
)
def test_an_oblong_board_looks_as_its_text_does(name):
    game = load_game(name)
    for state in random_states(game, 5, longest=12):
        inputs = inputs_of(game, state)
        rows = [line[-inputs.shape[1] :] for line in str(state).splitlines()[:-1]]
        empty = np.array([list(row) for row in rows]) == "."
        assert any(np.array_equal(plane, empty) for plane in np.moveaxis(inputs, -1, 0))


def test_a_line_is_seen_at_its_dot():
    game = load_game("dots_and_boxes(num_rows=2,num_cols=3)")
    inputs = inputs_of(game, game.replay([1 * 3 + 2, 9 + 1 * 4 + 3]))
    assert (marked(inputs[..., 3]), marked(inputs[..., 7])) == ({(1, 2)}, {(1, 3)})


@pytest.mark.parametrize("name", ["quoridor", "quoridor(board_size=5)"])
def test_quoridor_shows_its_walls_and_where_each_move_goes(name):
    game = load_game(name)
    encoder = game.encoder()
    width = encoder.layout.shape[1]
    for state in random_states(game, 30, longest=60):
        rows = str(state).splitlines()[2:-1]
        drawn = [[row.ljust(99)[3 + 2 * x] in "-|+" for x in range(width)] for row in rows]
        assert np.array_equal(inputs_of(game, state)[..., 5], drawn)
        legal = legal_of(game, [state])
        slots = encoder.encode([state], legal)[1].tolist()
        for action, slot in zip(legal.items.tolist(), slots, strict=True):
            (row, column), text = divmod(slot, width), state.action_to_string(action)
            step = np.subtract((row // 2, column // 2), cell_named(text[:2]))
            jumps = inputs_of(game, state)[row, column, 1 - state.current_player()]
            assert np.abs(step).sum() == jumps


def test_hive_shows_which_tile_of_a_kind_is_where():
    game, kinds = load_game("hive(board_size=4)"), "QAGSBMLP"
    for state in random_states(game, 40, longest=60):
        inputs, moves = inputs_of(game, state), str(state).split(";")[3:]
        tiles = {move.split()[0] for move in moves}
        for side, colour in enumerate(["wb", "bw"][state.current_player()]):
            for number in (2, 3):
                own = [kinds.index(t[1]) for t in tiles if re.fullmatch(f"{colour}.{number}", t)]
                cells = marked(inputs[..., 21 + 2 * side + number])
                assert bool(cells) == bool(own)
                assert all(cells & marked(inputs[..., 8 * side + kind]) for kind in own)
                assert cells <= marked(inputs[..., [8 * side + kind for kind in own]].any(-1))


@pytest.mark.parametrize("name", ["banqi", "checkers"])
def test_the_count_towards_a_draw_is_full_just_before_one(name):
    game = load_game(name)
    draw = next(end for end in ends_of(game, 30) if game.value(end) == 0)
    count = inputs_of(game, game.replay(draw.history()[:-1]))[..., -3]
    assert count == pytest.approx({"banqi": 49 / 50, "checkers": 39 / 40}[name], abs=1e-3)


def test_the_opponents_cursor_is_where_it_was_left():
    game = load_game("cursor_go(board_size=5)")
    left, state = game.replay([0, 0, 3]), game.replay([0, 0, 3, 5, 2])
    assert marked(inputs_of(game, state)[..., 6]) == marked(inputs_of(game, left)[..., 3]) != set()


@pytest.mark.parametrize(
    "name", ["banqi", "checkers", "chinese_checkers", "nine_mens_morris", "hive", "quoridor"]
)
def test_states_that_look_alike_have_the_same_moves(name):
    trial = Trial(load_game(name), "", seed=0, moves=2000)
    assert {f.check: f.status for f in contract.findings(trial)}["mover's view"] == "ok"
    moves = {}
    for position, state in zip(trial.positions, trial.states, strict=True):
        assert moves.setdefault(position.tobytes(), state.legal_actions()) == state.legal_actions()


def test_a_run_of_the_first_version_goes_on_with_it(monkeypatch):
    game = load_game("hex(num_rows=3,num_cols=5)")
    with monkeypatch.context() as earlier:
        earlier.setattr(type(game), "all_encoders", lambda game: [GenericEncoder])
        train_tiny("run", game.name, steps=1)
    model = Model.load(train_tiny("run", game.name, steps=1).model)
    assert type(model.bind(game)[0]) is GenericEncoder
    deeper = model.network.model_copy(update={"blocks": model.network.blocks + 1})
    assert grown(model, game, deeper, np.random.default_rng(0)).encoder_version == 1
    assert random_model(game).encoder_version == 3
