"""Self-play in each program, as a function that does a little of it and returns its simulations."""

import functools
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from open_spiel.python.algorithms import mcts
from open_spiel.python.observation import make_observation

from azero.base.ragged import Ragged
from azero.inference.backends import local_backend
from azero.inference.evaluator import NetworkEvaluator
from azero.networks.model import Model
from azero.networks.settings import NetworkSettings, Precision
from azero.rules.game import Game, State
from azero.search import SearchSettings, UniformEvaluator
from azero.selfplay.actor import Actor
from azero.selfplay.settings import SelfPlaySettings
from experiments.pgx_peer import PgxPeer

Program = Callable[[], int]


class Azero:
    """Like the peers, it searches each move afresh."""

    def __init__(
        self, game: Game, model: Model | None, simulations: int, opening: int, games: int
    ) -> None:
        self.network = model and NetworkEvaluator(
            game, model, backend=local_backend(game, model, "auto")
        )
        if self.network:
            self.network.backend.compile()
        settings = SelfPlaySettings(
            games=games, first_games=games, opening_moves=opening, reuse_subtree=False
        )
        search = SearchSettings(simulations=simulations)
        evaluator = self.network or UniformEvaluator()
        self.actor = Actor(game, evaluator, search, settings, np.random.default_rng(0))

    def __call__(self) -> int:
        """About one move in every game."""
        before = self.actor.search.simulations
        self.actor.play(self.actor.search.settings.simulations + 2)
        return self.actor.search.simulations - before


class _OpenSpielEvaluator(mcts.Evaluator):
    """One position at a time, behind a cache as in OpenSpiel's own AlphaZero."""

    def __init__(self, game: Game, model: Model | None) -> None:
        self._model, self._cache = model, {}
        if model:
            self._encoder, network = model.bind(game)
            self._forward, self._weights = jax.jit(network.__call__), network.prepare(model.weights)

    def _outputs(self, state: State) -> tuple[np.ndarray, np.ndarray, float]:
        positions = self._encoder.observe([state])
        if (key := positions.tobytes()) not in self._cache:
            outputs = self._forward(self._weights, self._encoder.inputs(positions))
            self._cache[key] = (
                np.asarray(outputs.logits)[0],
                np.tanh(np.asarray(outputs.value_logit)[0]),
            )
        return positions, *self._cache[key]

    def evaluate(self, state: State) -> list[float]:
        value = self._outputs(state)[2] * (1 - 2 * state.current_player()) if self._model else 0.0
        return [value, -value]

    def prior(self, state: State) -> list[tuple[int, float]]:
        actions = state.legal_actions()
        if not self._model:
            return [(action, 1 / len(actions)) for action in actions]
        positions, logits, _ = self._outputs(state)
        odds = np.exp(logits[self._encoder.slots(positions, Ragged.of([actions]))])
        return list(zip(actions, (odds / odds.sum()).tolist(), strict=True))


def open_spiel(game: Game, model: Model | None, simulations: int, opening: int) -> Program:
    rng = np.random.default_rng(0)
    bot = mcts.MCTSBot(
        game.spiel,
        1.5,
        simulations,
        _OpenSpielEvaluator(game, model),
        solve=False,
        random_state=np.random.RandomState(0),
        child_selection_fn=mcts.SearchNode.puct_value,
    )

    def moves() -> int:
        state, done = game.random_opening(int(rng.integers(opening + 1)), rng), 0
        while done < 4 * simulations and not state.is_terminal():
            state.apply_action(bot.step(state))
            done += simulations
        return done

    return moves


def mctx_pgx(
    name: str,
    game: Game,
    model: Model | None,
    simulations: int,
    opening: int,
    batch: int,
    precision: Precision = "float32",
) -> Program:
    settings = model.network if model else NetworkSettings()
    peer = PgxPeer(name, settings, game.encoder().layout if model else None)
    weights, key = peer.prepare(model.weights if model else {}, precision), jax.random.key(0)
    states, lengths = peer.new_games(key, batch), np.linspace(0, opening, batch + 2)[1:-1]

    @jax.jit
    @jax.vmap
    def random_move(state: object, key: jax.Array, wanted: jax.Array) -> object:
        action = jax.random.categorical(key, jnp.where(state.legal_action_mask, 0.0, -jnp.inf))
        after = peer.env.step(state, action)
        return jax.lax.cond(wanted & ~after.terminated, lambda: after, lambda: state)

    for turn in range(opening):
        states = random_move(states, jax.random.split(jax.random.key(turn), batch), turn < lengths)
    weights = jax.device_put(weights)
    move = jax.jit(functools.partial(peer.move, simulations=simulations))
    move = move.lower(weights, key, states).compile()

    def moves() -> int:
        nonlocal states, key
        key = jax.random.fold_in(key, 1)
        states, _ = jax.block_until_ready(move(weights, key, states))
        return batch * simulations

    return moves


def leaf_microseconds(game: Game, opening: int) -> float:
    """The floor: OpenSpiel's own cost for a child, its legal actions and its observation."""
    rng, observer = np.random.default_rng(0), make_observation(game.spiel)
    parents = [game.random_opening(int(rng.integers(opening + 1)), rng) for _ in range(200)]
    leaves = [(state, action) for state in parents for action in state.legal_actions()]
    started = time.perf_counter()
    for state, action in leaves:
        child = state.child(action)
        child.legal_actions()
        observer.set_from(child, 0)
    return 1e6 * (time.perf_counter() - started) / len(leaves)
