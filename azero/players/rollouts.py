"""MCTS with random rollouts, for games with scores, or with returns that azero mends.

It follows OpenSpiel's `MCTSBot`, which refuses rewards along the way and knows nothing of what a
game mends: UCT, a random order for new moves, and proofs where there are no dice.
"""

import math
import random
from dataclasses import dataclass, field

import numpy as np
import pyspiel

from azero.rules.game import Game, State
from azero.rules.payoffs import Returns
from azero.rules.player import Advice

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


@dataclass(slots=True)
class _Node:
    player: int  # who moved to it, or chance
    visits: int = 0
    total: float = 0.0  # of that player's returns
    proof: Returns | None = None
    children: dict[int, "_Node"] = field(default_factory=dict)  # by action


class Rollouts:
    def __init__(self, game: Game, uct: float, rng: np.random.Generator) -> None:
        self._game, self._rng = game, random.Random(int(rng.integers(2**31)))  # faster for one draw
        scored = game.payoffs.is_scored
        self._uct = uct * (float(game.random_scores.std() or 1) if scored else 1)
        self._win = math.inf if scored else 1.0

    def search(self, state: State, simulations: int) -> Advice:
        root = _Node(state.current_player(), visits=1)
        for _ in range(simulations - 1):
            self._simulate(root, state.clone())
            if root.proof:
                break

        def rank(action: int) -> tuple[float, ...]:
            child = root.children[action]
            if not child.proof:
                return 0, child.visits, child.total
            own = child.proof[child.player]
            return own if root.proof or self._win == 1 else 0, child.visits, child.total

        action, actions = max(root.children, key=rank), np.array(sorted(root.children))
        best, visits = root.children[action], np.array([root.children[a].visits for a in actions])
        visits = actions == action if root.proof else visits
        value = best.proof[best.player] if best.proof else best.total / max(best.visits, 1)
        return Advice(action, actions, visits / visits.sum(), value)

    def _simulate(self, root: _Node, state: State) -> None:
        game, path = self._game, [root]
        while path[-1].visits and (mover := state.current_player()) != _TERMINAL:
            node = path[-1]
            if mover == _CHANCE:
                action = self._roll(state)
                node.children.setdefault(action, _Node(mover))
            else:
                if not node.children:
                    self._rng.shuffle(actions := list(game.legal_actions(state)))
                    node.children = {action: _Node(mover) for action in actions}
                action = self._choose(node)
            state.apply_action(action)
            path.append(node.children[action])
        if solved := state.is_terminal():
            returns = path[-1].proof = game.returns(state)
        else:
            returns = self._play_out(state)
        for node in reversed(path):
            node.visits += 1
            node.total += returns[node.player]
            if solved and node.children:
                node.proof = self._proof(node)
                solved = node.proof is not None

    def _play_out(self, state: State) -> Returns:
        game, draw = self._game, self._rng.random
        for _ in range(game.max_moves):
            if (mover := state.current_player()) >= 0:
                actions = game.legal_actions(state)
                state.apply_action(actions[int(draw() * len(actions))])
            elif mover == _CHANCE:
                state.apply_action(self._roll(state))
            else:
                break
        return game.returns(state)

    def _roll(self, state: State) -> int:
        left = self._rng.random()
        for action, odds in (outcomes := self._game.searched_outcomes(state)):
            if (left := left - odds) < 0:
                return action
        return max(outcomes, key=lambda outcome: outcome[1])[0]  # the odds were rounded

    def _choose(self, node: _Node) -> int:
        log, best, best_score = math.log(node.visits), 0, -math.inf
        for action, child in node.children.items():
            if not child.visits:
                return action
            if child.proof:
                score = child.proof[child.player]
            else:
                score = child.total / child.visits + self._uct * math.sqrt(log / child.visits)
            if score > best_score:
                best, best_score = action, score
        return best

    def _proof(self, node: _Node) -> Returns | None:
        children = list(node.children.values())
        mover, proofs = children[0].player, [child.proof for child in children if child.proof]
        if mover == _CHANCE or not proofs:
            return None
        best = max(proofs, key=lambda proof: proof[mover])
        return best if len(proofs) == len(children) or best[mover] >= self._win else None
