"""The encoders and mends of OpenSpiel's slow learners and puzzles, against its own rules."""

import gc
from collections import Counter

import numpy as np
import pytest

import azero
from azero.plugins import contract
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import load_game
from azero_games.openspiel.chinese_checkers import star
from azero_games.openspiel.yacht import category_scores
from support.models import legal_of, random_states

SYMMETRIES = {
    "2048": 8,
    "backgammon": 1,
    "chinese_checkers": 2,
    "chinese_checkers(players=3)": 1,
    "cursor_go(board_size=5)": 8,
    "maedn(players=4)": 1,
    "morpion_solitaire": 8,
    "othello": 8,
    "pig(players=4,winscore=20)": 1,
    "quoridor(board_size=5,players=3)": 1,
    "quoridor(board_size=5,players=4)": 1,
    "ultimate_tic_tac_toe": 8,
    "y(board_size=7)": 6,
    "yacht(players=3)": 1,
}


def inputs_of(game, states):
    encoder = game.encoder()
    return encoder.inputs(encoder.observe(states))


@pytest.mark.parametrize(("name", "count"), SYMMETRIES.items())
def test_each_keeps_the_contract(name, count):
    trial = Trial(load_game(name), "", seed=1, moves=800 if "chinese" in name else 400)
    doubts = [finding.check for finding in contract.findings(trial) if finding.status != "ok"]
    assert len(trial.encoder.symmetries.sources) == count
    assert doubts == ["symmetries"] * (name == "othello")  # four of them change its first position


def test_othello_shows_the_moves_under_every_symmetry():
    game = load_game("othello")
    encoder, states = game.encoder(), random_states(game, 40, longest=60)
    for sources, slots in zip(*encoder.symmetries, strict=True):
        for state, planes in zip(
            states, encoder.inputs(encoder.observe(states)[:, sources]), strict=True
        ):
            moves = sorted(slots[action] for action in state.legal_actions() if action < 64)
            assert np.flatnonzero(planes[..., 2]).tolist() == moves
    for end in (game.random_game(np.random.default_rng(seed)) for seed in range(6)):
        assert np.sign(game.margin(end)) == end.returns()[0]


def test_morpions_moves_are_openspiels_and_its_states_outlive_their_parents():
    game = load_game("morpion_solitaire")
    states = random_states(game, 12, longest=24)
    gc.collect()
    legal = game.all_legal_actions(states)
    for row, state in enumerate(states):
        assert legal.items[legal.span(row)].tolist() == state.legal_actions()
        child = state.child(state.legal_actions()[0])
        assert str(child).count("1") == 24 + len(child.history())


def test_2048_shows_each_tile_and_what_can_merge():
    game = load_game("2048")
    for state in random_states(game, 10):
        (planes,), tiles = inputs_of(game, [state]), np.array(str(state).split(), int).reshape(4, 4)
        assert np.array_equal(2 ** planes[..., :-3].argmax(2), np.maximum(tiles, 1))
        assert planes[..., -1].any() == ((tiles[1:] == tiles[:-1]) & (tiles[1:] > 0)).any()


def test_stones_and_gems_repeats():
    game = load_game("stones_and_gems")
    end = game.random_game(np.random.default_rng(0))
    assert str(game.replay(end.history())) == str(end)


@pytest.mark.parametrize("players", [3, 4])
def test_quoridor_pays_whoever_reached_its_goal(players):
    game = load_game(f"quoridor(board_size=4,players={players})")
    ends = [game.random_game(np.random.default_rng(seed)) for seed in range(40)]
    ends = [end for end in ends if not game.is_cut_off(end)]
    winners = [end.full_history()[-1].player for end in ends]
    assert [np.argmax(game.returns(end)) for end in ends] == winners
    assert set(winners) == set(range(players))


def test_a_pawn_that_is_shut_in_passes():
    game, passes = load_game("quoridor(board_size=3,players=4,wall_count=1)"), 0
    for seed in range(150):
        actions = game.random_game(np.random.default_rng(seed)).history()
        for state, action in zip(game.walk(actions), actions, strict=False):
            if action == 12:  # no step
                passes += 1
                assert str(state.child(action)) == str(state)
                assert len(state.legal_actions()) == 1
    assert passes


def test_quoridor_shows_each_players_steps_to_its_goal():
    game = load_game("quoridor(board_size=5,players=3)")
    position = azero.Position(game.name, "b1h")  # below b1 and c1, and so in front of player 1
    (planes,) = position.inputs()
    assert position.mover == 2
    assert (5 * planes[0, 0, [2, 7, 12]]).round().tolist() == [4, 5, 5]  # players 2, 0 and 1


def test_hold_stops_at_its_total():
    rolls = azero.Position("pig(players=3)", actions=[0, 5, 0, 5, 0, 5])  # three sixes
    assert [rolls.reply(f"hold:at={at}").actions[-1] for at in (18, 19)] == [1, 0]


def test_yacht_knows_each_categorys_score_and_the_odds_of_each_roll():
    game, rng = load_game("yacht"), np.random.default_rng(0)
    for roll in [
        0,
        7775,
        1 + 6 + 36,
        sum(n * 6**n for n in range(5)),
        *rng.integers(7776, size=30),
    ]:
        state = game.initial_state().child(roll).child(0)
        dice = np.array([str(state).split("\n")[1].split()[1:]], int)
        totals = (str(state.child(32 + n)).split("total: ")[1].partition(")")[0] for n in range(12))
        assert category_scores(dice)[0].tolist() == list(map(int, totals))
    state, exact = game.replay([0, 0b1101]), Counter()
    for action, odds in state.chance_outcomes():
        exact[tuple(sorted(state.action_to_string(action)))] += odds
    joined = {tuple(sorted(state.action_to_string(a))): p for a, p in game.searched_outcomes(state)}
    assert joined == pytest.approx(exact)


def test_yachts_slots_name_dice_by_their_rank():
    game = load_game("yacht")
    state = game.initial_state().child(sum(face * 6**n for n, face in enumerate([5, 0, 3, 1, 2])))
    slots = game.encoder().encode([state], legal_of(game, [state]))[1]
    assert slots[[0b00001, 0b00010, 0b00110]].tolist() == [0b10000, 0b00001, 0b01001]


def test_backgammon_starts_alike_for_both_players():
    game, seen = load_game("backgammon"), {}
    for action in game.initial_state().legal_actions():
        state = game.initial_state().child(action)
        (inputs,), slots = (
            inputs_of(game, [state]),
            game.encoder().encode([state], legal_of(game, [state]))[1],
        )
        assert (100 * inputs[196:198]).round().tolist() == [167, 167]
        seen.setdefault((inputs.tobytes(), frozenset(slots.tolist())), set()).add(
            state.current_player()
        )
    assert list(seen.values()) == [{0, 1}] * 15


@pytest.mark.parametrize(
    ("name", "plane"), [("y(board_size=5)", 6), ("ultimate_tic_tac_toe", None)]
)
def test_a_winning_cell_is_marked(name, plane):
    game, wins = load_game(name), 0
    for seed in range(12):
        actions = game.random_game(np.random.default_rng(seed)).history()
        state = game.replay(actions[:-1])
        (planes,), legal = inputs_of(game, [state]), legal_of(game, [state])
        marks = (planes[..., plane] if plane else planes[..., 4] * planes[..., 6]).ravel()
        cells = game.encoder().encode([state], legal)[1] // game.encoder().layout.cell_slots
        won = [state.child(a).returns()[state.current_player()] > 0 for a in legal.items.tolist()]
        assert marks[cells].tolist() == won
        wins += sum(won)
    assert wins


def test_chinese_checkers_is_judged_by_the_steps_to_go():
    game = load_game("chinese_checkers")
    assert (star.DISTANCES[:10].sum(), star.DISTANCES[-10:].sum()) == (140, 20)
    assert game.judge(game.initial_state()) == (0, 0)
    lead = np.tanh(1 / 16)
    assert game.judge(game.replay([6 * 6 + 4])) == pytest.approx((lead, -lead))


def test_cursor_go_is_judged_as_it_would_be_scored():
    game = load_game("cursor_go(board_size=4,komi=0.5)")
    for seed in range(30):
        end = game.random_game(np.random.default_rng(seed), casual=True)
        assert end.returns()[0] in (np.sign(game.judge(end)[0]), 0)  # a repetition is a draw
    assert game.searched_actions([game.replay([0, 2])]).items.tolist() == [2, 4, 5]
