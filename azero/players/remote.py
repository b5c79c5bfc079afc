"""A model on a server as a player."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from azero.base.settings import Duration, Settings
from azero.rules.game import Game, State
from azero.rules.player import Advice, Player
from azero.wire.client import ADDRESS, Client, Position

_PROBES = 16  # positions


class RemotePlayer(Player):
    """It has no option for the token, which would end up in stored results with its name."""

    batch = 32
    may_change = True

    class Options(Settings):
        address: str = ADDRESS
        model: str = "pretrained"
        sims: int | None = Field(None, ge=0, lt=2**32)
        timeout: Duration = Field(600, gt=0, le=86_400)
        """For one batch of moves."""

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, options)
        self._options, self._client = options, Client(options.address, timeout=options.timeout)
        try:
            self.advise([], [])  # the server checks the model, the game and the simulations
        finally:
            self.close()

    def choose(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[int]:
        return [advice.action for advice in self.advise(states, rngs)]

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        answers = self._client.search(
            self._options.model,
            self._positions(states),
            game=self.game.name,
            simulations=self._options.sims,
        )
        self.simulations += sum(sum(answer.visits) for answer in answers)
        return [
            Advice(a.action, np.array(a.actions, np.int32), np.array(a.policy), a.value)
            for a in answers
        ]

    def fingerprint(self) -> bytes:
        """The network's answers in a few fixed positions, and the visits of a search in one."""
        rng, model, game = np.random.default_rng(0), self._options.model, self.game.name
        positions = self._positions([self.game.random_opening(n, rng) for n in range(_PROBES)])
        answers = self._client.evaluate(model, positions, game=game)
        answers += self._client.search(
            model, positions[:1], game=game, simulations=self._options.sims
        )
        # The rounding hides the last bits, which differ between machines.
        found = [(a.action, float(np.float16(a.value)), list(a.visits)) for a in answers]
        return repr((self._client.steps, found)).encode()

    def close(self) -> None:
        self._client.close()

    def _positions(self, states: Sequence[State]) -> list[Position]:
        lines = map(self.game.retrace, states)
        return [{"start": start, "actions": actions} for start, actions in lines]
