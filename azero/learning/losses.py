"""The training losses, each for one sample. P is the policy slots, K the legal actions (padded)."""

import jax
import jax.numpy as jnp
import optax


def legal_logits(logits: jax.Array, slots: jax.Array, legal: jax.Array) -> jax.Array:
    """[P] -> [K], with no weight in the padding."""
    return jnp.where(legal, logits[slots], -1e9)


def entropy(policy: jax.Array) -> jax.Array:
    """Of [..., K], in nats."""
    return -jnp.sum(policy * jnp.log(jnp.maximum(policy, 1e-30)), -1)


def policy_loss(
    logits: jax.Array,  # [P]
    slots: jax.Array,  # [K]
    legal: jax.Array,  # [K]
    target: jax.Array,  # [K]
) -> jax.Array:
    """Cross-entropy, with the softmax over the legal slots alone."""
    log_policy = jax.nn.log_softmax(legal_logits(logits, slots, legal))
    return -jnp.sum(target * log_policy)


def value_loss(value_logit: jax.Array, target: jax.Array) -> jax.Array:
    """Cross-entropy between expected scores, for the value tanh(value_logit); 0 for a NaN target.

    It has the same minimum as the squared error, but its gradient does not vanish when the network
    is confidently wrong.
    """
    score = (jnp.nan_to_num(target) + 1) / 2
    loss = optax.sigmoid_binary_cross_entropy(2 * value_logit, score)
    return jnp.where(jnp.isnan(target), 0.0, loss)


def score_loss(value_logit: jax.Array, target: jax.Array) -> jax.Array:
    """For the value sinh(value_logit), and a target of any size; 0 for a NaN target.

    It reads as half the squared error of the logit. But that would be least below the mean of
    scores that vary, so its gradient is the value's own error, relative to the value's size.
    """
    fixed, score = jax.lax.stop_gradient(value_logit), jnp.nan_to_num(target)
    slope = jnp.tanh(fixed) - score / jnp.cosh(fixed)
    loss = (fixed - jnp.arcsinh(score)) ** 2 / 2 + slope * (value_logit - fixed)
    return jnp.where(jnp.isnan(target), 0.0, loss)


def ownership_loss(
    logits: jax.Array,  # [cells or nodes]
    places: jax.Array,  # [O] those that can be owned
    target: jax.Array,  # [O]
) -> jax.Array:
    """The mean of `value_loss` over the places."""
    return value_loss(logits[places], target).mean()
