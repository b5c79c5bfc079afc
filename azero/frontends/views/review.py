"""What each move of a game cost its player.

The position after the move that was played and the one after the search's best other move are
searched alike, and the loss is the gap between them. So a move has a value even if the search would
never have tried it, and the luck of a roll that follows it is not counted.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from azero.frontends.views.analysis import LINE_MOVES, named
from azero.frontends.views.endings import can_reopen, played_on
from azero.rules.game import Game, State, draw_outcomes
from azero.rules.game_trees import GameTree, Mark, Node
from azero.rules.payoffs import zero_sum
from azero.search import Search

MARKS: dict[Mark, float] = {"??": 0.2, "?": 0.1, "?!": 0.05}  # the least loss, of `_stakes`
_SURPRISE = 0.1  # a smaller difference between two searches' values may be noise
_OUTCOMES = 21  # of chance, that are searched; as many as two dice have
_REMARK = re.compile(r"\s*azero: \w[^%]{0,200}%(, better .{1,200}? \d+%)?\.$")
_SCORED_REMARK = re.compile(r"\s*azero: played .{1,400}\d\.$")

Searcher = Callable[[Sequence[State]], Search]  # which searches state n in tree n


class Step(NamedTuple):
    before: State
    action: int
    after: State


@dataclass(frozen=True)
class Verdict:
    """Scores are the mover's expected ones, from 0 for a loss to 1 for a win; or in points."""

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
    values: np.ndarray  # by player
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
        mover = step.before.current_player()
        values = max(map(findings.values_after, (step, rival)), key=lambda values: values[mover])
        change = values[mover] - findings.of(step.before).values[mover]
        if abs(change) >= _SURPRISE * _stakes(game, findings, step.before):
            hindsight[_key(step.before)] = values
    return [
        _verdict(game, findings, step, rival, hindsight.get(_key(step.after)))
        for step, rival in zip(steps[:count], rivals, strict=False)
    ]


def _stakes(game: Game, findings: "_Findings", state: State) -> float:
    """What a loss is a share of: a win, or else the points that the mover can still expect."""
    if not game.payoffs.is_scored:
        return 1.0
    to_come = findings.of(state).values - game.paid([state])[0]
    return max(abs(to_come[state.current_player()]), float(game.random_scores.std()) or 1.0)


def _rival(step: Step, ranked: list[int]) -> Step:
    """The step itself, if there is no other, or if the search too would end the game with it."""
    others = [action for action in ranked if action != step.action]
    if not others or (ranked[0] == step.action and step.after.is_terminal()):
        return step
    return Step(step.before, others[0], step.before.child(others[0]))


def _verdict(
    game: Game, findings: "_Findings", step: Step, rival: Step, hindsight: np.ndarray | None
) -> Verdict:
    before, player = step.before, step.before.current_player()
    value = (findings.values_after(step) if hindsight is None else hindsight).item(player)
    lead = findings.values_after(rival).item(player) - value
    stakes = _stakes(game, findings, before)
    doubt = _SURPRISE * stakes if findings.of(before).ranked[0] == step.action else 0
    best = rival if rival is not step and lead > doubt else step
    score = game.payoffs.score(value)
    loss = round(game.payoffs.score(value + lead) - score, 4) if best is not step else 0.0
    score = round(score, 4)
    sequel = [] if before.child(best.action).is_terminal() else findings.of(best.after).line
    actions = [best.action, *sequel][:LINE_MOVES]
    move, line = game.format_action(before, step.action), list(named(game, before, actions))
    mark: Mark = next((mark for mark, least in MARKS.items() if loss >= least * stakes), "")
    return Verdict(move, line[0], loss, mark, player, score, round(score + loss, 4), line, actions)


def values_after(
    game: Game, search: Searcher, state: State, actions: Sequence[int]
) -> list[float | None]:
    """For the mover, from a search of the position after each action."""
    findings, children = _Findings(game, search), [state.child(action) for action in actions]
    findings.add(children)
    values = (findings.of(child).values.item(state.current_player()) for child in children)
    return [None if np.isnan(value) else value for value in values]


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
            values = result.values
            # The search ends a game by its own rules, and people may count it otherwise.
            if (end := state.child(result.action)).is_terminal() and self._game.count(end):
                values = self._ending(end)
            line = line if line[:1] == [result.action] else [result.action]
            by_policy = result.actions[np.argsort(-result.policy)[:2]].tolist()
            ranked = [result.action, *(each.actions[0] for each in lines), *by_policy]
            self._found[_key(state)] = _Finding(values, line, ranked)

    def values_after(self, step: Step) -> np.ndarray:
        """Where a length limit ends the game, the estimate before it stands."""
        values = self.of(step.after).values
        return self.of(step.before).values if np.isnan(values).any() else values

    def of(self, state: State) -> _Finding:
        if _key(state) in self._found:
            return self._found[_key(state)]
        shares = [
            odds * (self._ending(leaf) if leaf.is_terminal() else self._found[_key(leaf)].values)
            for leaf, odds in self._leaves(state)
        ]
        return _Finding(np.sum(shares, 0), [], [])

    def _ending(self, end: State) -> np.ndarray:
        if self._game.is_cut_off(end):
            return np.full(self._game.payoffs.players, np.nan)
        count = self._game.count(end)
        return np.array(
            zero_sum(count.value) if count else self._game.returns(end, self._margin_weight)
        )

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
    steps, main_line = {}, game_tree.main_line()
    state = game.initial_state(game_tree.nodes[0].start)
    for index in main_line[1:]:
        node = game_tree.nodes[index]
        state = game.initial_state(node.start) if node.start else state
        for action in node.actions:
            before = game.reopen(state) if state.is_terminal() else state
            state = before.child(action)
            if state.is_terminal() and index != main_line[-1] and can_reopen(game):
                state = game.reopen(state)
            if not before.is_chance_node():
                steps[index] = Step(before, action, state)
    return steps


def annotate(game: Game, game_tree: GameTree, verdicts: Sequence[Verdict]) -> None:
    """Adds the first moves' verdicts as comments, and the better lines as variations.

    A mark that the file has already stays, and the remark of an earlier review is replaced.
    """
    written, earlier = game.payoffs.written, _SCORED_REMARK if game.payoffs.is_scored else _REMARK
    for (index, step), verdict in zip(steps_of(game, game_tree).items(), verdicts, strict=False):
        node = game_tree.nodes[index]
        remark = f"azero: played {verdict.move} {written(verdict.score)}"
        if verdict.mark:
            remark += f", better {verdict.best} {written(verdict.best_score)}"
            if len(node.actions) == 1 and not node.start:
                _add_line(game, game_tree, node.parent, step.before, verdict.actions)
        node.comment = f"{earlier.sub('', node.comment)} {remark}.".lstrip()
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
