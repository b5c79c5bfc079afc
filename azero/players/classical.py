"""Fixed opponents that need no network."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import pyspiel
from pydantic import Field

from azero.base.errors import UserError, unknown
from azero.base.settings import Settings
from azero.players.minimax import MaxN, Minimax, TooLarge
from azero.players.rollouts import Rollouts
from azero.rules.game import Game, State
from azero.rules.player import Advice, RulePlayer, SerialPlayer
from azero.search.settings import MAX_SIMULATIONS

_SLOW_BATCH = 32  # a slow player sets the pace, and smaller batches end sooner
MAX_SOLVED_NODES = 500_000
_MAX_SOLVED_MOVES = 64
_MAX_SOLVED_GAMES = 1e14


class RandomPlayer(RulePlayer):
    def best_moves(self, state: State) -> Sequence[int]:
        return self.game.legal_actions(state)


class RolloutPlayer(SerialPlayer):
    """OpenSpiel's own MCTS with random rollouts: a yardstick that no change to azero can move.

    Where that cannot play, `Rollouts` does the same.
    """

    batch = _SLOW_BATCH

    class Options(Settings):
        sims: int = Field(1000, ge=2, le=MAX_SIMULATIONS)
        uct: float = Field(math.sqrt(2), ge=0)

    def move(self, state: State, rng: np.random.Generator) -> int:
        if not self._is_for_openspiel():
            return self._rolled_out(state, rng).action
        seeds = rng.integers(2**31, size=2).tolist()
        if not type(state).__module__.startswith("pyspiel"):  # rules in Python would crash `step`
            return self._search(state, seeds).action
        action = self._bot(*seeds).step(state)  # unlike `mcts_search`, it lets other threads run
        allowed = action in self.game.legal_actions(state)
        return int(action) if allowed else self._search(state, seeds).action

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        if not self._is_for_openspiel():
            return list(map(self._rolled_out, states, rngs))
        seeds = (rng.integers(2**31, size=2).tolist() for rng in rngs)
        return list(map(self._search, states, seeds))

    def _is_for_openspiel(self) -> bool:
        game, payoffs = self.game, self.game.payoffs
        return payoffs.is_duel or (not payoffs.is_scored and type(game).returns is Game.returns)

    def _rolled_out(self, state: State, rng: np.random.Generator) -> Advice:
        return Rollouts(self.game, self.options.uct, rng).search(state, self.options.sims)

    def _bot(self, rollout_seed: int, tree_seed: int) -> pyspiel.MCTSBot:
        spiel, options = self.game.spiel, self.options
        return pyspiel.MCTSBot(
            spiel,
            pyspiel.RandomRolloutEvaluator(1, rollout_seed),
            uct_c=options.uct * spiel.max_utility(),
            max_simulations=options.sims,
            max_memory_mb=2048,
            solve=True,
            seed=tree_seed,
            verbose=False,
        )

    def _search(self, state: State, seeds: Sequence[int]) -> Advice:
        root, legal = self._bot(*seeds).mcts_search(state), self.game.legal_actions(state)
        explored = {child.action: child.explore_count for child in root.children}
        best, visits = root.best_child(), np.array([explored.get(a, 0) for a in legal], float)
        # OpenSpiel's choice may be one that this game forbids.
        action = best.action if best.action in legal else legal[visits.argmax()]
        if root.outcome or not visits.any():  # a proof makes the visits meaningless
            visits = np.equal(legal, action).astype(float)
        mean = best.total_reward / max(best.explore_count, 1)
        value = best.outcome[state.current_player()] if best.outcome else mean
        value /= self.game.best_return
        return Advice(action, np.array(legal), visits / visits.sum(), value)


class AlphaBetaPlayer(RulePlayer):
    """Depth-limited alpha-beta. Without a heuristic, it sees only wins and losses.

    In games other than duels it is max-n, which sees the scores so far and prunes nothing.
    """

    batch = _SLOW_BATCH

    class Options(Settings):
        depth: int = Field(4, ge=1, le=_MAX_SOLVED_MOVES)
        heuristic: str = ""

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, options)
        heuristics = {**game.heuristics(), "none": lambda state: 0.0}
        name = options.heuristic or next(iter(heuristics))
        if name not in heuristics:
            raise unknown("heuristic", name, heuristics)
        self._heuristic, self._depth = heuristics[name], options.depth

    def move(self, state: State, rng: np.random.Generator) -> int:
        return self._search().choose(state, self._depth, rng)

    def best_moves(self, state: State) -> Sequence[int]:
        return self._search().best_moves(state, self._depth)

    def _search(self) -> Minimax | MaxN:
        return Minimax(self.game, self._heuristic) if self.game.payoffs.is_duel else MaxN(self.game)


class PerfectPlayer(RulePlayer):
    """Plays a random move among those that win soonest, draw, or lose latest."""

    def __init__(self, game: Game, options: Settings) -> None:
        super().__init__(game, options)
        self._solver = solver(game)

    def move(self, state: State, rng: np.random.Generator) -> int:
        return self._solver.choose(state, math.inf, rng)

    def best_moves(self, state: State) -> Sequence[int]:
        return self._solver.best_moves(state, math.inf)


@functools.cache
def solver(game: Game) -> Minimax | MaxN:
    """A search that has solved the game, and remembers how."""
    search = (Minimax if game.payoffs.is_duel else MaxN)(game, max_nodes=MAX_SOLVED_NODES)
    try:
        _probe(game)
        search.value(game.initial_state(), math.inf)
    except (TooLarge, RecursionError):
        raise UserError(
            f"{game.name} is too large for `perfect` to solve: try alphabeta:depth=N or mcts:sims=N"
        ) from None
    search.max_nodes = math.inf
    return search


def _probe(game: Game) -> None:
    """Raises at once for a hopeless game, judged by the length and breadth of random play."""
    rng = np.random.default_rng(0)
    for _ in range(100):
        state, games = game.initial_state(), 1
        while not state.is_terminal():
            games *= len(game.legal_actions(state))
            if games > _MAX_SOLVED_GAMES or state.move_number() > _MAX_SOLVED_MOVES:
                raise TooLarge
            state.apply_action(game.random_action(state, rng))
