"""Making a fork, which may have another network or optimiser than its source."""

import dataclasses
import logging

import numpy as np
import tomli_w

from azero.learning.learner import Learner
from azero.networks.growth import CannotGrow, grown
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.checkpoints import Checkpoint, Counters, save_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.fork import Fork
from azero.training.config import resolve
from azero.training.preparation import check, untrained
from azero.training.provenance import provenance
from azero.training.settings import Config, Values

log = logging.getLogger(__name__)


def make_fork(fork: Fork, asked: Values, run: RunFolder) -> None:
    """It always has the source's games."""
    source = fork.config() | ({"seed": asked["seed"]} if "seed" in asked else {})
    run.config.write_text(tomli_w.dumps(source))
    before = resolve({"game": asked.get("game")}, run.config, fork.name)
    config = resolve(asked, run.config, fork.name, forking=True)
    if _built_in(config) == _built_in(before):
        fork.copy_to(run, fork.checkpoint.counters.steps)
        return
    check(config)
    model, counters = _start(fork, config, config.network == before.network)
    model = model.with_weights(model.weights, **provenance(config, counters))
    learner = Learner(model.bind(load_game(config.game))[1], model.weights, config.learner)
    fork.copy_to(run, counters.steps, replacing=True)
    save_checkpoint(run, Checkpoint(model, learner.arrays(), counters), config.checkpoints.keep)
    config.save(run.config)


def _built_in(config: Config) -> tuple[object, ...]:
    """What a checkpoint's arrays depend on."""
    return config.network, config.learner.optimizer, config.learner.optimizer_options


def _start(fork: Fork, config: Config, same_network: bool) -> tuple[Model, Counters]:
    """The source's weights, grown if need be; or else new ones, which have its window to learn."""
    model, counters, game = fork.checkpoint.model, fork.checkpoint.counters, load_game(config.game)
    stage = {"steps": counters.steps, "config": fork.config()}
    try:
        rng = np.random.default_rng(config.seed)
        new = model if same_network else grown(model, game, config.network, rng)
    except CannotGrow:
        log.warning("the weights of %s do not fit this network: it learns anew", fork.name)
        owed = config.replay.window(counters.positions) * config.learner.samples_per_position
        kept = {key: getattr(counters, key) for key in ("games", "positions", "version")}
        new = dataclasses.replace(untrained(config), provenance={"games_of": model.provenance})
        return new, Counters(samples_owed=owed, **kept)
    history = model.provenance | {"earlier": [*model.provenance.get("earlier", []), stage]}
    return dataclasses.replace(new, provenance=history), counters
