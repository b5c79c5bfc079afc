"""Players for the engine protocols, whose front ends wait only a few seconds for an answer."""

import contextlib

import numpy as np

from azero.base.compiling import never_wait_for
from azero.base.errors import UserError
from azero.inference.evaluator import NetworkEvaluator
from azero.inference.quick import QuickBackend
from azero.networks.model import Model
from azero.players.names import parse_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import open_game
from azero.rules.game import Game, State
from azero.rules.player import Player
from azero.search import Driver, Limits
from azero.storage import library

SEARCH_KERNELS = (
    "azero.search.tree",
    "azero.search.selection",
    "azero.search.states",
    "azero.inference.cache",
    "azero.inference.evaluator",
)


class QuickPlayer(NetworkPlayer):
    """A model that searches as any other does, and starts without JAX."""

    def __init__(self, game: Game, options: NetworkPlayer.Options, model: Model) -> None:
        self.backend = QuickBackend(game, model)
        super().__init__(game, options, model, self.backend)
        self._warm = False

    def warm_up(self, state: State, seconds: float = 0) -> None:
        """Sets going all that a search needs. It waits that long at most for the network."""
        self.backend.start()
        if not self._warm:
            blank = NetworkEvaluator(self.game, self.loaded.model, 16, _Blank(self.evaluator))
            Driver(self.game, blank, self.driver.search.settings).run([state], Limits(1))
        self._warm = True
        self.backend.start(seconds)


class _Blank:
    """Stands in for the network, so that the kernels around it are called."""

    def __init__(self, evaluator: NetworkEvaluator) -> None:
        self.prepare = evaluator.encoder.inputs

    def run(self, batch: object, picks: np.ndarray) -> np.ndarray:
        return np.zeros(len(picks), np.float32)


def quick_player(text: str, game: Game) -> Player:
    """Any player. A model is a `QuickPlayer`."""
    spec = parse_player(text, game, _checked)
    if spec.model and isinstance(spec.options, NetworkPlayer.Options):
        return QuickPlayer(game, spec.options, spec.model)
    return spec.build(game)


def start_quickly(*kernels: str) -> None:
    """For an engine's process, with the modules of the game's kernels that a search calls."""
    never_wait_for([*SEARCH_KERNELS, *kernels])


def _checked(model: Model, name: str, game: Game) -> Model:
    """It spares the import of JAX, unless the board or the architecture may be unsuitable."""
    with contextlib.suppress(UserError):
        same = model.encoder_for(game).layout == model.encoder_for(open_game(model.game)).layout
        usual = same and model.network.architecture == "auto"
        if not model.plugin and (usual or QuickBackend(game, model).is_exported):
            return model
    return library.checked(model, name, game)
