"""Targets, the replay buffer, the losses and the learner."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest

from azero.base.errors import RunError
from azero.base.ragged import Ragged
from azero.learning.learner import Learner, learning_rate
from azero.learning.losses import policy_loss, value_loss
from azero.learning.replay import ReplayBuffer
from azero.learning.samples import encode, value_targets
from azero.learning.settings import LearnerSettings, ReplaySettings
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from support.models import random_model

GAME = load_game("tic_tac_toe")
X_WINS = [0, 3, 1, 4, 2]


def taught(game, actions, value):
    """A game whose target at each move is the move that was played."""
    record = GameRecord.of_moves(game.name, actions, value)
    targets = Ragged.of([[action] for action in actions])
    return dataclasses.replace(record, targets=targets, policy=np.ones(len(actions), np.float16))


def buffer_of(game, records, **settings):
    replay = ReplayBuffer(game, game.encoder(), ReplaySettings(**settings))
    for record in records:
        replay.add([record])
    return replay


@pytest.mark.parametrize(
    ("returns", "td_lambda", "expected"),
    [
        ((1, -1), 1, [1, 1, 1, 1]),
        ((1, -1), 0, [0, 0, 0.5, -0.5]),
        ((1, -1), 0.5, [0.1875, 0.1875, 0.375, 0.25]),
        (None, 1, [-0.5, -0.5, -0.5, -0.5]),  # cut off: the last search value, never a draw
    ],
)
def test_value_targets(returns, td_lambda, expected):
    values = np.array([np.nan, 0, 0.5, -0.5], np.float16)
    record = dataclasses.replace(taught(GAME, [0, 1, 2, 3], 0), values=values, returns=returns)
    assert value_targets(record, td_lambda).T.tolist() == [expected, [-x for x in expected]]


def test_no_result_and_no_search_teaches_no_value():
    assert np.isnan(value_targets(taught(GAME, [0, 1], None), 0.5)).all()


def test_a_resignation_teaches_no_margin():
    record = dataclasses.replace(taught(GAME, [0, 1], 1), ending="resigned")
    assert np.isnan(next(encode([record], GAME, GAME.encoder(), 1, 1.0)).value).all()
    assert next(encode([record], GAME, GAME.encoder(), 1, 0.3)).value.tolist() == [1, -1]


def test_targets_belong_to_the_mover_through_extra_turns():
    game = load_game("dots_and_boxes")
    record = taught(game, [0, 2, 6, 7, 5, 1], -1)  # the second player moves at 1, 3 and 4
    assert next(encode([record], game, game.encoder(), 1)).value.tolist() == [-1, 1, -1, 1, 1, -1]


def test_in_chess_white_is_player_one():
    game = load_game("chess")
    state = game.initial_state()
    for move in ["f3", "e5", "g4", "Qh4"]:
        state.apply_action(game.parse_action(state, move))
    record = taught(game, state.history(), game.value(state))
    assert next(encode([record], game, game.encoder(), 1)).value.tolist() == [-1, 1, -1, 1]


def test_the_policy_turns_with_the_board():
    batch = buffer_of(GAME, [taught(GAME, X_WINS, 1)]).draw(600, np.random.default_rng(0))()
    planes = batch.inputs.reshape(600, 9, 3)
    winning_moves = set()
    for row in range(600):
        slots, legal, target = (column[row] for column in batch.policy)
        assert sorted(slots[legal]) == np.flatnonzero(planes[row, :, 2]).tolist()
        move = slots[target.argmax()]
        next_slots, next_legal, next_target = (column[row] for column in batch.next_policy)
        if legal.sum() == 5:
            line = sorted([*np.flatnonzero(planes[row, :, 0]), move])
            assert line in ([0, 1, 2], [0, 3, 6], [2, 5, 8], [6, 7, 8])
            assert next_target.sum() == 0
            winning_moves.add((move, *line))
        else:
            assert set(next_slots[next_legal]) == set(slots[legal]) - {move}
            assert next_target.sum() == 1
    assert len(winning_moves) == 8


def test_the_window_grows_more_slowly_than_the_run():
    settings = ReplaySettings(
        initial_window=100, window_growth=0.5, window_exponent=0.5, capacity=2000
    )
    assert [settings.window(n) for n in (7, 100, 400, 10_000, 10**6)] == [7, 100, 200, 1000, 2000]


@pytest.mark.parametrize("settings", [{"capacity": 7}, {"initial_window": 7, "window_growth": 0}])
def test_only_the_window_is_sampled(settings):
    records = [taught(GAME, X_WINS, value) for value in (0.1, 0.2, 0.3, 0.4)]
    batch = buffer_of(GAME, records, **settings).draw(2000, np.random.default_rng(0))()
    values, counts = np.unique(np.abs(batch.value), return_counts=True)
    assert values == pytest.approx([0.3, 0.4])
    assert counts / 2000 == pytest.approx([2 / 7, 5 / 7], abs=0.03)


def test_the_buffer_widens_for_more_legal_moves_and_loses_nothing():
    narrow = dataclasses.replace(
        taught(GAME, [0, 1, 2, 4, 3, 5, 7, 6], 0.5),
        targets=Ragged.of([[]] * 7 + [[6]]),
        policy=np.ones(1, np.float16),
    )
    replay = buffer_of(GAME, [narrow, taught(GAME, [4], 1)], augment=False)
    batch = replay.draw(50, np.random.default_rng(0))()
    moves = np.take_along_axis(batch.policy.slots, batch.policy.target.argmax(1)[:, None], 1)[:, 0]
    assert set(zip(moves, batch.policy.legal.sum(1), batch.value, strict=True)) == {
        (6, 2, -0.5),
        (4, 9, 1),
    }


def test_the_mask_comes_before_the_softmax():
    logits = jnp.array([1000.0, np.log(3), 0.0])
    slots, legal = jnp.array([1, 2, 0]), jnp.array([True, True, False])
    loss = policy_loss(logits, slots, legal, jnp.array([0.5, 0.5, 0.0]))
    assert loss == pytest.approx(-0.5 * np.log(3 / 4) - 0.5 * np.log(1 / 4))


def test_value_loss():
    logit = jnp.arctanh(0.5)  # an expected score of 3/4
    losses = [value_loss(logit, jnp.array(target)) for target in (1.0, -1.0, np.nan)]
    assert losses == pytest.approx([-np.log(0.75), -np.log(0.25), 0])


def test_learning_rate_falls_to_a_tenth_by_the_final_step():
    settings = LearnerSettings(learning_rate=1, warmup_steps=0, decay_steps=0, final_step=600)
    rates = [learning_rate(settings, jnp.float32(step)) for step in (0, 400, 500, 600, 9000)]
    assert rates == pytest.approx([1, 1, 0.55, 0.1, 0.1], abs=1e-6)


def test_learning_rate_warms_up_and_decays():
    settings = LearnerSettings(learning_rate=1, warmup_steps=9, decay_steps=100)
    rates = [learning_rate(settings, jnp.float32(step)) for step in (0, 300, 1500)]
    assert rates == pytest.approx([0.1, 0.5, 0.25])


def learner_and_batch(**settings):
    model = random_model(GAME, blocks=1)
    batch = buffer_of(GAME, [taught(GAME, X_WINS, 1)], augment=False).draw(
        16, np.random.default_rng(0)
    )()
    settings = LearnerSettings(**{"learning_rate": 0.02, "warmup_steps": 0, **settings})
    return Learner(model.bind(GAME)[1], model.weights, settings), batch


def stepped(learner, batch):
    """The metrics of one more step."""
    learner.step(batch)
    learner.wait()
    return learner.take_metrics()[-1]


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_a_batch_is_learned(optimizer):
    learner, batch = learner_and_batch(optimizer=optimizer, next_policy_weight=0.5)
    first, *_, last = [stepped(learner, batch) for _ in range(150)]
    for loss in ("policy_loss", "value_loss", "next_policy_loss"):
        assert last[loss] < 0.05 * first[loss]


def test_published_weights_are_the_moving_average():
    learner, batch = learner_and_batch(optimizer="adamw", average_steps=4)
    for _ in range(40):
        learner.step(batch)
    before = learner.weights()["stem.kernel"]
    learner.step(batch)
    expected = 0.75 * before + 0.25 * learner.arrays()["weights.stem.kernel"]
    np.testing.assert_allclose(learner.weights()["stem.kernel"], expected, atol=1e-6)


def test_a_restored_learner_takes_the_same_next_step():
    (learner, batch), (restored, _) = learner_and_batch(), learner_and_batch()
    for _ in range(5):
        learner.step(batch)
    restored.restore(learner.arrays(), learner.steps)
    assert stepped(restored, batch) == stepped(learner, batch)
    np.testing.assert_equal(restored.arrays(), learner.arrays())


def test_weights_that_a_nan_has_reached_are_never_given_out():
    learner, batch = learner_and_batch()
    learner.step(batch._replace(inputs=batch.inputs * np.nan))
    for read in (learner.weights, learner.arrays):
        with pytest.raises(RunError, match="NaN or infinite at step 1"):
            read()


def test_later_steps_leave_the_weights_that_were_read_as_they_were():
    learner, batch = learner_and_batch()
    learner.step(batch)
    read = learner.arrays()
    copies = {name: array.copy() for name, array in read.items()}
    for _ in range(3):
        stepped(learner, batch)
    np.testing.assert_equal(read, copies)


def test_packed_inputs_teach_the_same(monkeypatch):
    plain = stepped(*learner_and_batch())
    monkeypatch.setattr("azero.learning.batches.on_accelerator", lambda: True)
    learner, batch = learner_and_batch()
    assert batch.inputs.dtype == np.uint8
    assert stepped(learner, batch) == pytest.approx(plain, rel=1e-4)


def test_the_window_holds_the_newest_positions_of_whichever_board():
    small, large = load_game("connect_four(rows=4,columns=4)"), load_game("connect_four")
    games = {board: taught(board, [0, 1, 2, 3, 0], 1) for board in (small, large)}
    replay = buffer_of(large, [games[large]] * 10 + [games[small]] * 3, capacity=20)
    rng = np.random.default_rng(0)

    def small_share():
        return np.mean([replay.draw(2, rng)().inputs.shape[1] == 4 for _ in range(400)])

    assert (replay.window, small_share()) == (20, pytest.approx(0.75, abs=0.06))
    replay.add([games[small]])
    assert (replay.window, small_share()) == (20, 1)
