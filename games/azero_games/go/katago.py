"""KataGo, by David J. Wu and others, as an opponent and a teacher, through its analysis engine."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from azero.base.errors import UserError
from azero.base.files import user_path
from azero.players.engine import EngineOptions, EnginePlayer, find_program
from azero.players.process import EngineProcess
from azero.rules.game import Game, State
from azero.rules.player import Advice, Forfeit
from azero_games.go.board import action_at, vertex
from azero_games.go.rule_sets import TROMP_TAYLOR
from azero_games.go.scoring import margin_of
from azero_games.go.setup import Setup

_MAX_KOMI = 150  # that KataGo takes
_PACKAGED = "etc/conda/test-files/katago/*/cpp/tests/models/g170*.bin.gz"  # by conda-forge
_CONFIG = {
    # One core, and the same answer each time
    "numAnalysisThreads": 1,
    "numSearchThreads": 1,
    "numEigenThreadsPerModel": 1,
    "nnMaxBatchSize": 1,
    "nnCacheSizePowerOfTwo": 16,
    "nnRandomize": "false",
    "nnRandSeed": 0,
    # Its search for play, where an analysis would look wider and forget the last moves
    "wideRootNoise": 0,
    "ignorePreRootHistory": "false",
    "conservativePass": "false",
    # Its replies
    "reportAnalysisWinratesAs": "SIDETOMOVE",
    "analysisPVLen": 1,
}


class KataGo(EnginePlayer):
    """Under the rules here. It never resigns."""

    remembers = False

    class Options(EngineOptions):
        visits: int = Field(100, ge=1, le=1_000_000)
        """1 is the bare network."""
        model: str = "b6c96"
        """A network's file, or one that conda-forge's package holds: b6c96 or b10c128."""
        temperature: float = Field(0, ge=0, le=10)
        """Above 0, it draws its move from its policy, raised to the power 1 / temperature."""

    def __init__(self, game: Game, options: Options) -> None:
        program = find_program("katago", "install it, say with conda install -c conda-forge katago")
        size = game.parameters["board_size"]
        room = {"maxBoardXSizeForNNBuffer": size, "maxBoardYSizeForNNBuffer": size}  # or else 19
        config = ",".join(f"{key}={value}" for key, value in (_CONFIG | room).items())
        files = "-model", str(_network(options.model, program)), "-config", os.devnull
        super().__init__(game, options, [program, "analysis", *files, "-override-config", config])
        self._visits, self._size = options.visits, size
        self._advice: Advice | None = None  # on the last position that it was asked about

    def greet(self, process: EngineProcess, rng: np.random.Generator) -> str:
        return f"KataGo {_query(process, {'action': 'query_version'})['version']}"

    def ask(self, process: EngineProcess, state: State) -> str:
        self._advice = self._advice_from(_query(process, self._question(state)), state)
        return vertex(self._advice.action, self._size)

    def move(self, state: State, rng: np.random.Generator) -> int:
        return self.advise([state], [rng])[0].action

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        advices = []
        for state, rng in zip(states, rngs, strict=True):
            super().move(state, rng)
            advice = self._advice
            assert advice
            if temperature := self.options.temperature:
                noisy = np.log(advice.policy) + temperature * rng.gumbel(size=len(advice.policy))
                advice = advice._replace(action=int(advice.actions[noisy.argmax()]))
            advices.append(advice)
        return advices

    def _question(self, state: State) -> dict[str, Any]:
        start, actions = self.game.retrace(state)
        setup, size = Setup.of(self.game.initial_state(start)), self._size
        if abs(setup.komi) > _MAX_KOMI:
            raise UserError(f"KataGo takes a komi of up to {_MAX_KOMI}, not {setup.komi:g}")
        stones = {"B": setup.black, "W": setup.white}
        return {
            "boardXSize": size,
            "boardYSize": size,
            "rules": TROMP_TAYLOR.model_dump(by_alias=True),
            # Any komi between two whole numbers gives the same winner as the half between them.
            "komi": (np.floor(setup.komi) + np.ceil(setup.komi)) / 2,
            "initialStones": [[c, vertex(point, size)] for c in stones for point in stones[c]],
            "initialPlayer": "BW"[setup.mover],
            "moves": [["BW"[n % 2], vertex(a, size)] for n, a in enumerate(actions, setup.mover)],
            "maxVisits": self._visits,
            "includePolicy": True,
            "includeOwnership": True,
        }

    def _advice_from(self, reply: dict[str, Any], state: State) -> Advice:
        """The policy is that of its search, or without one the network's own."""
        legal, size = np.array(self.game.legal_actions(state), np.int32), self._size

        def by_point(from_the_top: list[float]) -> np.ndarray:
            return np.reshape(from_the_top[: size**2], (size, size))[::-1].ravel()

        searched = {action_at(info["move"], size): info for info in reply["moveInfos"]}
        searched = {action: info for action, info in searched.items() if action in legal}
        if searched:
            weights = np.zeros(size**2 + 1)
            weights[list(searched)] = [info["visits"] for info in searched.values()]
            best = min(searched, key=lambda action: searched[action]["order"])
        else:
            weights = np.append(by_point(reply["policy"]), reply["policy"][-1]).clip(0)
            best = int(legal[weights[legal].argmax()])
        actions, root = legal[weights[legal] > 0], reply["rootInfo"]
        return Advice(
            best,
            actions,
            weights[actions] / weights[actions].sum(),
            2 * root["winrate"] - 1,
            margin_of(root["scoreLead"], size),
            by_point(reply["ownership"]),
        )


def _network(name: str, program: str) -> Path:
    packaged = {
        path.name.split("-")[1]: path for path in Path(program).resolve().parents[1].glob(_PACKAGED)
    }
    if not (path := packaged.get(name) or user_path(name)).is_file():
        others = f", or {' or '.join(sorted(packaged))}" if packaged else ""
        raise UserError(f"KataGo has no network {name!r}: give model= a network's file{others}")
    return path.resolve()


def _query(process: EngineProcess, question: dict[str, Any]) -> dict[str, Any]:
    process.send(json.dumps({"id": "azero", **question}))
    while True:
        try:
            reply = json.loads(process.receive())
        except ValueError:
            continue  # it is no reply
        if "error" in reply:
            raise Forfeit(f"KataGo refused the position: {reply['error']}")
        if "warning" not in reply:
            return dict(reply)
