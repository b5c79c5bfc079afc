"""What `train` and `fit` do before their first step."""

import contextlib
import dataclasses
import json
import logging
import math
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic

import numpy as np
import psutil

from azero.base.arguments import check_range, seconds_of
from azero.base.errors import UserError
from azero.base.settings import flatten
from azero.evaluation.ladder import rungs
from azero.networks.catalogue import built_in_defaults
from azero.networks.growth import grown
from azero.networks.model import Model
from azero.networks.network import Network
from azero.networks.runtime import prepare_to_learn
from azero.plugins.registry import load_game
from azero.plugins.rule_changes import PluginMark
from azero.storage.folder import RunFolder
from azero.storage.library import checked, model_path
from azero.training.config import game_of, going_on, resolve
from azero.training.settings import Config, StopSettings, Values

log = logging.getLogger(__name__)

Threads = Callable[[Config], int]  # the learner's

_HEADS = {"hurry": ("length", 2), "draws": ("drawn", 0.5)}  # the loss of each, and its weight
_BYTES_A_WEIGHT = 48  # with its average, gradient and moments, and the copies to save and publish


def limits_of(time: str | float | None, steps: int | None) -> StopSettings | None:
    if time is None and steps is None:
        return None
    if steps is not None:
        check_range("steps", steps, 1)
    return StopSettings(time=0 if time is None else seconds_of(time), steps=steps or 0)


def prepare(
    asked: Values, run: RunFolder | None, init: str | Path | None, *, threads: Threads | None = None
) -> tuple[Config, Model]:
    """As `settle`, with new weights if there is no `init`."""
    config, model = settle(asked, run, init, threads=threads)
    return config, model or untrained(config)


def settle(
    asked: Values,
    run: RunFolder | None,
    init: str | Path | None,
    *,
    selfplay: bool = False,
    gpu: bool = False,
    threads: Threads | None = None,
) -> tuple[Config, Model | None]:
    """Checks the settings before any is written. Returns the model of `init`, too.

    It makes no new weights: that may need JAX, which must start after Ray. A process that is to
    learn gives its `threads`, since a growing network already starts JAX.
    """
    game, model = game_of(asked), None
    stored = run.config if run and run.config.exists() else None
    inherited: Values = {}
    if init is not None:
        model = Model.load(model_path(str(init), game))
        if game.origin:  # weights from other rules are still a start
            model = dataclasses.replace(model, plugin=PluginMark.of(game))
        model = checked(model, str(init), game)
        model = dataclasses.replace(model, network=model.bind(game)[1].settings)
        sections = {"network": model.network, **({} if stored else {"play": model.play})}
        inherited = flatten({key: value.model_dump() for key, value in sections.items()})
        if selfplay and not stored and model.provenance.get("steps"):
            inherited |= going_on(game, gpu, flatten(model.provenance.get("config", {})))
        for option, (loss, weight) in _HEADS.items():
            if model.network.own.get(option) and not stored:  # or else that head would go stale
                inherited[f"learner.losses.{loss}.weight"] = weight
    config = resolve(inherited | asked, stored, gpu=gpu)
    if threads:
        prepare_to_learn(threads(config))
    check(config, model.encoder_version if model and config.network == model.network else None)
    _warn_of_idle_settings(asked, config)
    if model:
        origin = {"sha256": model.digest, "game": model.game, **model.provenance}
        if config.network != model.network:
            model = grown(model, game, config.network, np.random.default_rng(config.seed))
        model = dataclasses.replace(model, provenance={"init": origin}, description="")
        saved = list(run.checkpoint_folders().values()) if run else []
        if saved and Model.load(RunFolder(saved[0]).model).digest != model.digest:
            raise UserError(f"this run did not start from {init}: drop --init to resume it")
    return config, model


def untrained(config: Config) -> Model:
    rng = np.random.default_rng(config.seed)
    return Model.untrained(load_game(config.game), config.network, config.play, rng)


def check(config: Config, encoder_version: int | None = None) -> None:
    """That the network suits the game, its boards and the machine. No weight is allocated."""
    game = load_game(config.game)
    encoder = game.encoder(config.network.encoder, encoder_version)
    network, graph = Network(config.network, encoder.layout), encoder.layout.graph
    _check_size(network)
    if not network.is_built_in:
        network.output_shapes()
    if config.learner.next_policy_weight and graph and graph.fixed_nodes and graph.edge_slots:
        raise UserError(
            f"learner.next_policy_weight must be 0 with the encoder {encoder.name!r}: it "
            "has slots for the legal moves alone, and none for the replies"
        )
    for game_name in config.selfplay.boards:
        layout = load_game(game_name).encoder(encoder.name, encoder.version).layout
        if network.on(layout).shapes != network.shapes:
            raise UserError(f"this model plays {game.name}, and its layers do not fit {game_name}")
    if config.evaluation.share and not game.payoffs.is_shared:
        rungs(config.evaluation, game)


def _warn_of_idle_settings(asked: Values, config: Config) -> None:
    weight = config.play.margin_weight
    if asked.get("play.margin_weight", weight) != weight:
        log.warning("play.margin_weight stays %g: it follows search.margin_weight", weight)
    for key, default in json.loads(json.dumps(built_in_defaults())).items():
        if key not in config.network.own and asked.get(f"network.{key}", default) != default:
            log.warning("network.%s has no effect on this architecture", key)


def _check_size(network: Network) -> None:
    weights, memory = sum(map(math.prod, network.shapes.values())), psutil.virtual_memory().total
    if (needed := _BYTES_A_WEIGHT * weights) > memory:
        raise UserError(
            f"a network of {weights:,} weights needs {needed / 2**30:.0f} GB to train, and this "
            f"machine has {memory / 2**30:.0f}: lower network.channels or network.blocks"
        )


@contextlib.contextmanager
def interruptible() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM or SIGHUP asks the run to save and stop. A second Ctrl-C does not wait."""
    interrupt, first = threading.Event(), 0.0

    def handle(number: int, frame: object) -> None:
        nonlocal first
        if not interrupt.is_set():
            first = monotonic()
            interrupt.set()
        elif number == signal.SIGINT and monotonic() > first + 1:  # wrappers may send it twice
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    handlers = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield interrupt
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
