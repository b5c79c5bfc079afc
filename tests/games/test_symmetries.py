"""The symmetries that the generic encoder finds by itself."""

import numpy as np
import pytest

from azero.plugins import contract
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import load_game

# From the rules and the first position of each.
COUNTS = {
    "amazons": 2,
    "antichess": 1,  # king and queen
    "backgammon": 1,
    "breakthrough(rows=6,columns=5)": 2,
    "clobber": 2,  # five rows of six: only upside down keeps the colours
    "connect_four": 2,
    "gomoku(size=7)": 8,
    "havannah(board_size=4)": 4,  # of its twelve, those that are a grid's
    "hex(board_size=5)": 2,  # a flip would swap the players' edges
    "hex(board_size=5,plain_obs_tensor=true)": 2,
    "hex(num_rows=3,num_cols=5)": 2,
    "mnk(m=4,n=5,k=3)": 4,
    "othello": 4,
    "pentago": 8,
    "xiangqi": 2,
    "y(board_size=6)": 2,
}


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_the_symmetries_are_found_and_hold_in_other_games(name, count):
    trial = Trial(load_game(name), "generic", seed=1, moves=400)
    assert len(trial.encoder.symmetries.sources) == count
    *_, finding = contract.findings(trial)
    assert finding.detail.startswith("none" if count == 1 else f"all {count} commute")


def test_a_mirror_swaps_left_and_right():
    game = load_game("breakthrough(rows=6,columns=5)")
    encoder, state = game.encoder(), game.initial_state()
    legal = game.all_legal_actions([state])
    slots = encoder.encode([state], legal)[1]
    names = dict(zip(slots.tolist(), map(state.action_to_string, legal.items), strict=True))
    mirrored = [names[slot] for slot in encoder.symmetries.slots[1, slots].tolist()]
    assert mirrored == [name.translate(str.maketrans("abde", "edba")) for name in names.values()]


@pytest.mark.parametrize("name", ["lines_of_action", "xiangqi"])
def test_moves_that_random_play_seldom_meets_are_turned_rightly_or_not_at_all(name):
    """In both, a move's sort is the cell that it goes to, so it must turn as the cells do."""
    encoder = load_game(name).encoder()
    cells, kinds = encoder.layout.cells, encoder.layout.cell_slots
    for slots in encoder.symmetries.slots:
        sources = slots[::kinds] // kinds
        targets = slots[: kinds : kinds // cells] % kinds // (kinds // cells)
        assert len(set(sources)) == cells
        assert np.count_nonzero(sources == np.arange(cells)) == np.count_nonzero(
            targets == np.arange(cells)
        )


def test_earlier_versions_have_none():
    assert len(load_game("othello").encoder("generic", 1).symmetries.sources) == 1
    assert len(load_game("hex").encoder("generic", 2).symmetries.sources) == 1
