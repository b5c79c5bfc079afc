"""mctx searching Pgx's rules with azero's own network: the peer of two studies."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx

from azero.networks.network import Network
from azero.networks.settings import NetworkSettings, Precision
from azero.rules.encoder import Layout


class PgxPeer:
    """With `layout`, a network of just that shape; without, uniform output."""

    def __init__(self, name: str, settings: NetworkSettings, layout: Layout | None) -> None:
        self.env = pgx.make(name)
        self._layout = layout
        self.network = Network(settings, layout) if layout else None

    def initial_weights(self, seed: int, last_layers: float = 0.0) -> Any:
        rng = np.random.default_rng(seed)
        return self.network.initial_weights(rng, last_layers) if self.network else {}

    def prepare(self, weights: Any, precision: Precision = "float32") -> Any:
        return self.network.prepare(weights, precision) if self.network else weights

    def forward(self, weights: Any, observation: jax.Array, legal: jax.Array) -> tuple[Any, Any]:
        """Masked logits and values."""
        if self.network is None or self._layout is None:
            return jnp.where(legal, 0.0, -1e9), jnp.zeros(len(legal))
        # Pgx's planes, cut or filled up with ones so that the first layer costs the same.
        planes = observation[..., : self._layout.shape[-1]].astype(jnp.float32)
        missing = self._layout.shape[-1] - planes.shape[-1]
        outputs = self.network(
            weights, jnp.pad(planes, [(0, 0)] * 3 + [(0, missing)], constant_values=1)
        )
        logits = outputs.logits[:, : legal.shape[1]]
        if self.env.id == "connect_four":  # as in azero, a move's logit is that of its landing cell
            landing = jnp.maximum(0, (~observation.any(-1)).sum(1) - 1)
            logits = jnp.take_along_axis(outputs.logits, landing * 7 + jnp.arange(7), 1)
        return jnp.where(legal, logits, -1e9), jnp.tanh(outputs.value_logit)

    def search(
        self, weights: Any, key: jax.Array, states: Any, simulations: int, noise: float = 1.0
    ) -> mctx.PolicyOutput:
        def expand(weights: Any, key: jax.Array, action: jax.Array, states: Any) -> tuple[Any, Any]:
            movers, states = states.current_player, jax.vmap(self.env.step)(states, action)
            logits, value = self.forward(weights, states.observation, states.legal_action_mask)
            output = mctx.RecurrentFnOutput(
                reward=states.rewards[jnp.arange(len(movers)), movers],
                discount=jnp.where(states.terminated, 0.0, -1.0),
                prior_logits=logits,
                value=jnp.where(states.terminated, 0.0, value),
            )
            return output, states

        logits, value = self.forward(weights, states.observation, states.legal_action_mask)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=states)
        return mctx.gumbel_muzero_policy(
            weights, key, root, expand, simulations, ~states.legal_action_mask, gumbel_scale=noise
        )

    def new_games(self, key: jax.Array, count: int) -> Any:
        return jax.vmap(self.env.init)(jax.random.split(key, count))

    def move(self, weights: Any, key: jax.Array, states: Any, simulations: int) -> tuple[Any, Any]:
        """One move in every game; one that ends starts again. Also returns what it teaches."""
        search_key, reset_key = jax.random.split(key)
        found = self.search(weights, search_key, states, simulations)
        after = jax.vmap(self.env.step)(states, found.action)
        ended = after.terminated | after.truncated
        reward = after.rewards[jnp.arange(len(ended)), states.current_player]
        lesson = states.observation, states.legal_action_mask, found.action_weights, reward, ended
        restarted = jax.tree.map(
            lambda new, old: jnp.where(ended.reshape(-1, *[1] * (old.ndim - 1)), new, old),
            self.new_games(reset_key, len(ended)),
            after,
        )
        return restarted, lesson
