"""The mctx and Pgx recipe: Gumbel self-play, then one pass over the fresh games, and again."""

import functools
import time
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from azero.networks.settings import NetworkSettings
from azero.rules.encoder import Layout
from azero.rules.game import State
from experiments.pgx_peer import PgxPeer
from experiments.pons import pons_mistakes

_MOVES_PER_ROUND = 42


class PgxRecipe:
    def __init__(self, simulations: int, games: int, batch: int, learning_rate: float) -> None:
        self._peer = PgxPeer("connect_four", NetworkSettings(), Layout((6, 7, 3), 1, 0))
        self._simulations, self._games, self._batch = simulations, games, batch
        self._optimizer = optax.adam(learning_rate)
        self._weights = self._peer.initial_weights(seed=0)

    def train(self, marks: list[float]) -> Iterator[float]:
        """Pauses as it passes each mark of CPU time. Compilation and the pauses are not counted."""
        rng, key = np.random.default_rng(0), jax.random.key(0)
        states, moments = (
            self._peer.new_games(key, self._games),
            self._optimizer.init(self._weights),
        )
        move = jax.jit(functools.partial(self._peer.move, simulations=self._simulations))
        prepare, update = jax.jit(self._peer.prepare), jax.jit(self._update)
        unfinished: list[list[Any]] = [[] for _ in range(self._games)]
        spent, compiled = 0.0, False
        while marks:
            started, fresh, weights = time.process_time(), [], prepare(self._weights)
            for _ in range(_MOVES_PER_ROUND):
                key = jax.random.fold_in(key, 1)
                states, lesson = move(weights, key, states)
                for game, *sample, reward, ended in zip(
                    unfinished, *jax.device_get(lesson), strict=True
                ):
                    game.append(sample)
                    if ended:
                        fresh += [(*s, reward * (-1) ** n) for n, s in enumerate(reversed(game))]
                        game.clear()
            columns = [np.array(column) for column in zip(*fresh, strict=True)]
            order = np.resize(
                rng.permutation(len(fresh)), (-(-len(fresh) // self._batch), self._batch)
            )
            for rows in order:
                self._weights, moments = update(self._weights, moments, [c[rows] for c in columns])
            jax.block_until_ready(self._weights)
            spent, compiled = spent + compiled * (time.process_time() - started), True
            if spent >= marks[0]:
                marks = [mark for mark in marks if mark > spent]
                yield spent

    def mistakes(self) -> dict[str, float]:
        return pons_mistakes(self._choose)

    def _update(self, weights: Any, moments: Any, batch: list[jax.Array]) -> tuple[Any, Any]:
        observation, legal, policy, result = batch

        def loss(weights: Any) -> jax.Array:
            logits, value = self._peer.forward(self._peer.prepare(weights), observation, legal)
            return jnp.mean(
                optax.softmax_cross_entropy(logits, policy) + optax.l2_loss(value, result)
            )

        updates, moments = self._optimizer.update(jax.grad(loss)(weights), moments)
        return optax.apply_updates(weights, updates), moments

    def _choose(self, positions: list[State]) -> list[int]:
        moves = np.array([(p.history() + [-1] * 42)[:42] for p in positions], np.int32)
        chunks = np.split(moves, len(moves) // 100)
        return np.concatenate([self._answer(self._weights, chunk) for chunk in chunks]).tolist()

    @functools.partial(jax.jit, static_argnums=0)
    def _answer(self, weights: Any, moves: jax.Array) -> jax.Array:
        peer, key = self._peer, jax.random.key(0)

        def play(state: Any, move: jax.Array) -> tuple[Any, None]:
            return jax.lax.cond(move < 0, lambda: state, lambda: peer.env.step(state, move)), None

        replay = jax.vmap(lambda state, moves: jax.lax.scan(play, state, moves)[0])
        states = replay(peer.new_games(key, len(moves)), moves)
        return peer.search(peer.prepare(weights), key, states, self._simulations, noise=0).action
