"""Checks that states which an encoder treats as one are one: by playing on from both."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from azero.base.ragged import Ragged
from azero.plugins.contract.trial import Broken, Doubtful, Trial, after, require
from azero.rules.encoder import Symmetries
from azero.rules.game import State

_PAIRS = 40
_OUTCOMES = 64  # of a chance node, tried as the image of one
_OTHER_RESULT = "the same moves then give the mover another result"


def check_view(trial: Trial) -> str:
    positions, movers, name = trial.positions, trial.movers, trial.name
    same = Symmetries.none(positions.shape[1], trial.encoder.layout.slots)
    doubt = ""
    for first, second in _twins(trial):
        (g, n), other = trial.turns[first], trial.states[second]
        if problem := _diverges(trial, trial.games[g][n:], other, same.sources[0], same.slots[0]):
            twins = f"the same position {after(trial.states[first])} and {after(other)}"
            if problem == _OTHER_RESULT and movers[first] != movers[second]:
                raise Broken(
                    f"{name}.observe must show the game from the mover's side, or show who moves: "
                    f"it gives {twins}, but {problem}"
                )
            doubt = doubt or (
                f"{name}.observe leaves out something that the rules use, such as a count of "
                f"moves: it gives {twins}, but they do not play on alike"
            )
    if doubt:
        raise Doubtful(doubt)
    if trial.game.payoffs.players != 2:
        return "states with the same position play on alike"

    # Whatever follows the mover changes with the turn, and changes back with the next.
    games = np.array([g for g, _ in trial.turns])
    rows = np.flatnonzero(np.append(True, (np.diff(movers) != 0) | (np.diff(games) != 0)))
    rounds = [r for r in zip(rows, rows[1:], rows[2:], strict=False) if games[r[0]] == games[r[2]]]
    if not rounds:
        return "the games are too short to tell"
    before, between, again = positions[np.transpose(rounds)]
    flips = (before == again) & (before != between)
    # Where pieces come late, as boxes do, few rounds hold any. But each turn swaps their signs.
    passing = np.flatnonzero((np.diff(movers) != 0) & (np.diff(games) == 0))
    theirs = positions[passing] < 0
    swapped = theirs.any() and (positions[passing + 1][theirs] > 0).all()
    if flips.any(1).mean() < 0.02 and not swapped:
        raise Doubtful(
            f"nothing in {name}.observe changes with the mover. Unless both players have the same "
            "pieces and goal, swap the sides for player 1, or add who moves."
        )
    if flips.all(0).any():
        return "the position shows who moves"
    return "the position changes sides with the mover"


def _twins(trial: Trial) -> list[tuple[int, int]]:
    """Rows with the same position after different moves; first those whose movers differ."""
    groups: dict[bytes, dict[tuple[int, ...], int]] = defaultdict(dict)
    for row, state in enumerate(trial.states):
        groups[trial.positions[row].tobytes()][tuple(state.history())] = row
    rows = [list(group.values()) for group in groups.values()]
    pairs = [(group[0], other) for group in rows for other in group[1:]]
    pairs.sort(key=lambda pair: trial.movers[pair[0]] == trial.movers[pair[1]])
    return pairs[: min(_PAIRS, trial.moves // 20)]


def check_symmetries(trial: Trial) -> str:
    encoder, name = trial.encoder, trial.name
    require(isinstance(encoder.symmetries, Symmetries), f"{name}.symmetries must be a Symmetries")
    sources, slots = encoder.symmetries
    sizes = {"sources": trial.positions.shape[1], "slots": encoder.layout.slots}
    for (key, size), table in zip(sizes.items(), (sources, slots), strict=True):
        rule = f"{name}.symmetries.{key} must be an array of integers [symmetries, {size}]"
        require(isinstance(table, np.ndarray) and table.dtype.kind in "iu", rule)
        require(table.shape == (len(sources), size) and len(table), rule)
        rule = f"{name}.symmetries.{key} must hold permutations, with the identity first"
        require((np.sort(table) == np.arange(size)).all(), rule)
        require((table[0] == np.arange(size)).all(), rule)

    untested, start = [], trial.games[0][0]
    for s in range(1, len(sources)):
        if not start.is_chance_node() and not _mirrors(trial, start, start, sources[s]):
            untested.append(s)
            continue
        for index in range(max(1, min(len(trial.games), trial.moves // (8 * len(sources))) // 4)):
            states = trial.games[(s + index) % len(trial.games)]
            problem = _diverges(trial, states, start, sources[s], slots[s])
            require(not problem, f"symmetry {s} of {name} must keep the rules, but {problem}")
    if untested:
        raise Doubtful(
            f"symmetries {untested} of {name} change the first position, so play cannot test "
            "them: make sure that they keep the rules"
        )
    if len(sources) == 1:
        return "none declared; each one would multiply what a game teaches"
    return f"all {len(sources)} commute with the moves"


def _diverges(
    trial: Trial, states: Sequence[State], image: State, sources: np.ndarray, slots: np.ndarray
) -> str:
    """Repeats a game from the image of its first state. Returns what goes wrong, if anything."""
    game, first_image, problem = trial.game, image, ""

    def gains(start: State, end: State) -> np.ndarray:
        """From the mover's on."""
        return np.roll(game.returns(end) - game.paid([start])[0], -start.current_player())

    def is_cut_off(state: State) -> bool:  # a length limit is none of the rules
        return state.is_terminal() and game.is_cut_off(state)

    for state, child in itertools.pairwise(states):
        if is_cut_off(image):
            return problem
        if image.is_terminal() or image.is_chance_node() != state.is_chance_node():
            return problem or f"the game goes on differently {after(state)}"
        action = child.history()[-1]
        if state.is_chance_node():
            outcomes = sorted(image.legal_actions(), key=lambda outcome: outcome != action)
            images = map(image.child, outcomes[:_OUTCOMES])
            image = next((i for i in images if _mirrors(trial, child, i, sources)), None)
            if image is None or image.is_terminal():
                return problem
            continue
        if not _mirrors(trial, state, image, sources):
            problem = problem or f"the positions no longer match {after(state)}"
        own = {a: int(slots[slot]) for a, slot in _slots_of(trial, state).items()}
        theirs = {slot: a for a, slot in _slots_of(trial, image).items()}
        if set(own.values()) != set(theirs):
            return problem or f"the legal moves differ {after(state)}"
        image = image.child(theirs[own[action]])
    if is_cut_off(states[-1]) or is_cut_off(image):
        return problem
    if states[-1].is_terminal() != image.is_terminal():
        return problem or f"only one of the games is over {after(states[-1])}"
    if not image.is_terminal():
        return problem
    results = gains(states[0], states[-1]), gains(first_image, image)
    return problem if np.allclose(*results, rtol=1e-4, atol=1e-4) else _OTHER_RESULT


def _mirrors(trial: Trial, state: State, image: State, sources: np.ndarray) -> bool:
    if min(state.current_player(), image.current_player()) < 0:
        return bool(state.current_player() == image.current_player())
    position, turned = trial.encoder.observe([state, image])
    return np.array_equal(position[sources], turned)


def _slots_of(trial: Trial, state: State) -> dict[int, int]:
    actions = trial.game.legal_actions(state)
    slots = trial.encoder.slots(trial.encoder.observe([state]), Ragged.of([actions]))
    return dict(zip(actions, slots.tolist(), strict=True))
