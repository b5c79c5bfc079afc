"""What each move of a game cost its player.

The position after the move that was played and the one after the search's best other move are
searched alike, and the loss is the gap between them. So a move has a value even if the search would
never have tried it, and the luck of a roll that follows it is not counted.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from azero.frontends.views.analysis import LINE_MOVES, named
from azero.frontends.views.endings import can_reopen, played_on
from azero.rules.game import Game, State, draw_outcomes, side
from azero.rules.game_trees import GameTree, Mark, Node
from azero.search import Search

MARKS: dict[Mark, float] = {"??": 0.2, "?": 0.1, "?!": 0.05}  # the least loss for each
_SURPRISE = 0.1  # a smaller difference between two searches' values may be noise
_OUTCOMES = 21  # of chance, that are searched; as many as two dice have
_REMARK = re.compile(r"\s*azero: \w[^%]{0,200}%(, better .{1,200}? \d+%)?\.$")

Searcher = Callable[[Sequence[State]], Search]  # which searches state n in tree n


class Step(NamedTuple):
    before: State
    action: int
    after: State


@dataclass(frozen=True)
class Verdict:
    """Scores are the mover's expected ones, from 0 for a loss to 1 for a win."""

    move: str
    best: str  # the move itself, if the search found none better
    loss: float  # `best_score` less `score`
    mark: Mark
    player: int
    score: float
    best_score: float
    line: list[str]  # the best move, and those that are expected after it
    actions: list[int]  # of that line


class _Finding(NamedTuple):
    value: float  # player 0's
    line: list[int]
    ranked: list[int]  # the best moves, from its own on; some may repeat


def judge_moves(
    game: Game, search: Searcher, steps: Sequence[Step], count: int | None = None
) -> list[Verdict]:
    """Of the first `count` steps. One more of the same game sharpens the verdict on the last."""
    findings = _Findings(game, search)
    findings.add([state for step in steps for state in (step.before, step.after)])
    rivals = [_rival(step, findings.of(step.before).ranked) for step in steps]
    findings.add([rival.after for rival in rivals])

    # What the next move shows of a position replaces a search that it proves wrong. Otherwise a
    # sound sacrifice would take the blame for the reply that the search failed to see through.
    hindsight = {}
    for step, rival in zip(steps, rivals, strict=True):
        sign = side(step.before.current_player())
        value = sign * max(sign * findings.value_after(each) for each in (step, rival))
        if abs(value - findings.of(step.before).value) >= _SURPRISE:
            hindsight[_key(step.before)] = value
    return [
        _verdict(game, findings, step, rival, hindsight.get(_key(step.after)))
        for step, rival in zip(steps[:count], rivals, strict=False)
    ]


def _rival(step: Step, ranked: list[int]) -> Step:
    """The step itself, if there is no other, or if the search too would end the game with it."""
    others = [action for action in ranked if action != step.action]
    if not others or (ranked[0] == step.action and step.after.is_terminal()):
        return step
    return Step(step.before, others[0], step.before.child(others[0]))


def _verdict(
    game: Game, findings: "_Findings", step: Step, rival: Step, hindsight: float | None
) -> Verdict:
    before, player = step.before, step.before.current_player()
    value = findings.value_after(step) if hindsight is None else hindsight
    lead = side(player) * (findings.value_after(rival) - value)
    doubt = _SURPRISE if findings.of(before).ranked[0] == step.action else 0
    best = rival if rival is not step and lead > doubt else step
    score = round((1 + side(player) * value) / 2, 4)
    loss = round(lead / 2, 4) if best is not step else 0.0
    goes_on = not before.child(best.action).is_terminal()
    actions = [best.action, *findings.of(best.after).line * goes_on][:LINE_MOVES]
    move, line = game.format_action(before, step.action), list(named(game, before, actions))
    mark: Mark = next((mark for mark, least in MARKS.items() if loss >= least), "")
    return Verdict(move, line[0], loss, mark, player, score, round(score + loss, 4), line, actions)


def values_after(
    game: Game, search: Searcher, state: State, actions: Sequence[int]
) -> list[float | None]:
    """For the mover, from a search of the position after each action."""
    findings, children = _Findings(game, search), [state.child(action) for action in actions]
    findings.add(children)
    values = (side(state.current_player()) * findings.of(child).value for child in children)
    return [None if math.isnan(value) else value for value in values]


class _Findings:
    """Values of any states, each of which is searched once. NaN stands for a game cut off."""

    def __init__(self, game: Game, search: Searcher) -> None:
        self._game, self._search = game, search
        self._found: dict[object, _Finding] = {}
        self._margin_weight = 0.0

    def add(self, states: Sequence[State]) -> None:
        leaves = {_key(leaf): leaf for state in states for leaf, _ in self._leaves(state)}
        new = [s for key, s in leaves.items() if key not in self._found and not s.is_terminal()]
        if not new:
            return
        search = self._search(new)
        self._margin_weight = search.settings.margin_weight
        for tree, state in enumerate(new):
            result, lines = search.result(tree), search.lines(tree, 2)
            line = lines[0].actions if lines else []
            value = side(state.current_player()) * float(result.value)
            # The search ends a game by its own rules, and people may count it otherwise.
            if (end := state.child(result.action)).is_terminal() and self._game.count(end):
                value = self._ending(end)
            line = line if line[:1] == [result.action] else [result.action]
            by_policy = result.actions[np.argsort(-result.policy)[:2]].tolist()
            ranked = [result.action, *(each.actions[0] for each in lines), *by_policy]
            self._found[_key(state)] = _Finding(value, line, ranked)

    def value_after(self, step: Step) -> float:
        """Where a length limit ends the game, the estimate before it stands."""
        value = self.of(step.after).value
        return self.of(step.before).value if math.isnan(value) else value

    def of(self, state: State) -> _Finding:
        if _key(state) in self._found:
            return self._found[_key(state)]
        value = sum(
            odds * (self._ending(leaf) if leaf.is_terminal() else self._found[_key(leaf)].value)
            for leaf, odds in self._leaves(state)
        )
        return _Finding(value, [], [])

    def _ending(self, end: State) -> float:
        if self._game.is_cut_off(end):
            return math.nan
        count = self._game.count(end)
        return count.value if count else self._game.utility(end, self._margin_weight)

    def _leaves(self, state: State) -> list[tuple[State, float]]:
        """The states that chance leads to, with their odds. Of very many it takes a sample."""
        if not state.is_chance_node():
            return [(played_on(self._game, state), 1.0)]
        rng, outcomes = np.random.default_rng(state.history()), state.chance_outcomes()
        if len(outcomes) > _OUTCOMES:
            outcomes = [(a, 1 / _OUTCOMES) for a in draw_outcomes(outcomes, _OUTCOMES, rng)]
        leaves = [(state.child(action), odds) for action, odds in outcomes]
        for leaf, _ in leaves:
            self._game.roll(leaf, rng)
        return leaves


def _key(state: State) -> object:
    return str(state), *state.history()


def steps_of(game: Game, game_tree: GameTree) -> dict[int, Step]:
    """The players' moves in the main line, by their nodes."""
    steps, last = {}, game_tree.main_line()[-1]
    state = game.initial_state(game_tree.nodes[0].start)
    for index in game_tree.main_line()[1:]:
        node = game_tree.nodes[index]
        state = game.initial_state(node.start) if node.start else state
        for action in node.actions:
            before = game.reopen(state) if state.is_terminal() else state
            state = before.child(action)
            if state.is_terminal() and index != last and can_reopen(game):
                state = game.reopen(state)
            if not before.is_chance_node():
                steps[index] = Step(before, action, state)
    return steps


def annotate(game: Game, game_tree: GameTree, verdicts: Sequence[Verdict]) -> None:
    """Adds the first moves' verdicts as comments, and the better lines as variations.

    A mark that the file has already stays, and the remark of an earlier review is replaced.
    """
    for (index, step), verdict in zip(steps_of(game, game_tree).items(), verdicts, strict=False):
        node = game_tree.nodes[index]
        remark = f"azero: played {verdict.move} {verdict.score:.0%}"
        if verdict.mark:
            remark += f", better {verdict.best} {verdict.best_score:.0%}"
            if len(node.actions) == 1 and not node.start:
                _add_line(game, game_tree, node.parent, step.before, verdict.actions)
        node.comment = f"{_REMARK.sub('', node.comment)} {remark}.".lstrip()
        node.mark = node.mark or verdict.mark


def _add_line(
    game: Game, game_tree: GameTree, at: int, state: State, actions: Sequence[int]
) -> None:
    nodes = game_tree.nodes
    for action in actions:
        if state.is_terminal() or action not in state.legal_actions():
            break
        same = (n for n, node in enumerate(nodes) if node.parent == at and node.actions == [action])
        if (child := next(same, len(nodes))) == len(nodes):
            nodes.append(Node.of_move(game, state, action, at))
        at, state = child, state.child(action)
