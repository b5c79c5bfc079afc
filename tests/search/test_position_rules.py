"""Rules on positions against OpenSpiel's, and the search on them against the search on states."""

import numpy as np
import pytest

from azero.inference.evaluator import NetworkEvaluator
from azero.plugins.registry import load_game
from azero.search import Search, SearchSettings, UniformEvaluator
from azero.search.positions import PositionSearch, fastest_search
from azero.selfplay.actor import Actor
from azero.selfplay.settings import SelfPlaySettings
from azero_games.connect_four import ConnectFour
from azero_games.connect_four.encoder import ConnectFourEncoder
from support.models import random_model


@pytest.mark.parametrize(
    ("rows", "columns", "in_a_row"),
    [(6, 7, 4), (4, 5, 4), (3, 3, 4), (1, 6, 2), (5, 1, 2), (9, 4, 3), (7, 9, 5), (8, 32, 7)],
)
def test_connect_four_moves_and_ends_as_in_openspiel(rows, columns, in_a_row):
    game = load_game(f"connect_four(rows={rows},columns={columns},x_in_row={in_a_row})")
    encoder, rng = game.encoder(), np.random.default_rng(0)
    rules, states = game.position_rules(), []
    while len(states) < 1500:
        state = game.initial_state()
        while not state.is_terminal():
            states.append(state)
            state = state.child(game.random_action(state, rng))
    legal = rules.legal_actions(encoder.observe(states))
    assert [legal.items[legal.span(row)].tolist() for row in range(len(states))] == [
        state.legal_actions() for state in states
    ]

    found = rules.children(encoder.observe(states)[legal.rows], legal.items)
    children = [state.child(action) for state in states for action in state.legal_actions()]
    np.testing.assert_array_equal(found.positions, encoder.observe(children))
    assert found.players.tolist() == [child.current_player() for child in children]
    assert found.returns.tolist() == [child.returns() for child in children]
    assert not any(game.is_cut_off(child) for child in children if child.is_terminal())


@pytest.mark.parametrize(
    ("search", "selfplay"),
    [
        ({"simulations": 16}, {"games": 5}),
        ({"simulations": 8, "solve": False}, {"games": 1, "reuse_subtree": False}),
        ({"simulations": 300, "algorithm": "puct", "leaves": 8}, {"games": 2}),
        ({"simulations": 12, "prior_temperature": 1.6, "margin_weight": 0.3}, {"games": 3}),
    ],
)
@pytest.mark.parametrize("uniform", [False, True])
def test_self_play_gives_the_same_games_and_targets_as_on_states(
    search, selfplay, uniform, monkeypatch
):
    game = load_game("connect_four(rows=4,columns=5)")
    model = random_model(game, blocks=0)

    def played(kind):
        settings = SearchSettings(**search), SelfPlaySettings(**selfplay)
        evaluator = UniformEvaluator() if uniform else NetworkEvaluator(game, model)
        actor = Actor(game, evaluator, *settings, np.random.default_rng(0))
        assert type(actor.search) is kind
        return [(record.actions, record.policy, record.values) for record in actor.play(800)]

    on_positions = played(PositionSearch)
    monkeypatch.setattr(ConnectFour, "position_rules", lambda *_: None)
    assert len(on_positions) >= 2
    np.testing.assert_equal(on_positions, played(Search))


def test_what_needs_states_is_searched_on_states():
    class Narrowed(ConnectFour):
        def legal_actions(self, state):
            return state.legal_actions()[:2]

    class Other(ConnectFourEncoder):
        pass

    game = load_game("connect_four")
    network = NetworkEvaluator(game, random_model(game, blocks=0))
    assert not network.reads(Other(game.spiel))
    generic = NetworkEvaluator(game, random_model(game, blocks=0, encoder="generic"))
    for parts in [
        (Narrowed(game.spiel, game.name), network, SearchSettings()),
        (game, generic, SearchSettings()),
        (game, network, SearchSettings(forcing_prior=0.5)),
    ]:
        assert type(fastest_search(*parts, 1)) is Search
    with pytest.raises(ValueError, match="all moves"):
        fastest_search(game, network, SearchSettings(), 1).set_root(0, game.initial_state(), [3])
