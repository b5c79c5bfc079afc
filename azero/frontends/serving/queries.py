"""From the protocol's messages to jobs, and back."""

from collections.abc import Callable

from azero import wire
from azero.base.errors import UserError
from azero.frontends.serving.access import MAX_ASKED_SIMULATIONS, MAX_START
from azero.frontends.serving.batcher import Job
from azero.frontends.serving.shelf import Shelf
from azero.inference.evaluator import Loaded
from azero.rules.game import Game, State
from azero.search import SearchResult
from azero.wire import v1_pb2 as v1

_MAX_MOVE = 100  # characters


def list_models(shelf: Shelf) -> v1.Models:
    shelf.refresh()
    return v1.Models(
        models=[
            v1.Model(
                name=entry.name,
                game=entry.game,
                description=entry.description,
                steps=entry.steps,
                follows=entry.kind == "run",
            )
            for entry in shelf.entries.values()
        ]
    )


def job_of(query: v1.Query, search: bool, load: Callable[[str, str], Loaded]) -> Job:
    """The limits come first, so that a request past one costs nothing."""
    _check("positions", len(query.positions), wire.MAX_POSITIONS)
    _check("moves", sum(len(p.actions) + len(p.moves) for p in query.positions), wire.MAX_MOVES)
    _check("simulations", query.simulations, MAX_ASKED_SIMULATIONS)
    loaded, states = load(query.model, query.game), []
    for number, position in enumerate(query.positions, 1):
        try:
            states.append(_state_of(position, loaded.game))
        except UserError as error:
            raise UserError(f"position {number}: {error}") from None
    own = min(loaded.model.play.simulations, MAX_ASKED_SIMULATIONS)
    simulations = query.simulations if query.HasField("simulations") else own
    return Job(loaded, states, simulations if search else None)


def answers_of(job: Job, notation: bool) -> v1.Answers:
    game, steps = job.loaded.game, job.loaded.model.provenance.get("steps", 0)
    answers = [_answer(game, s, job.results[n], notation) for n, s in enumerate(job.states)]
    return v1.Answers(answers=answers, steps=steps)


def _check(things: str, count: int, limit: int) -> None:
    if count > limit:
        raise UserError(f"{count:,} {things} are over the limit of {limit:,} for a request")


def _state_of(position: v1.Position, game: Game) -> State:
    _check("characters of a set-up position", len(position.start), MAX_START)
    state = game.replay(position.actions, position.start)
    for move in position.moves:
        if state.is_terminal():
            raise UserError(f"the game is over before {move[:_MAX_MOVE]!r}")
        state.apply_action(game.parse_action(state, move[:_MAX_MOVE]))
    if state.is_terminal() or state.is_chance_node():
        raise UserError("the game is over" if state.is_terminal() else "chance is to move")
    return state


def _answer(game: Game, state: State, result: SearchResult, notation: bool) -> v1.Answer:
    actions = result.actions.tolist()
    return v1.Answer(
        action=result.action,
        move=game.format_action(state, result.action),
        value=result.value,
        actions=actions,
        policy=result.policy.tolist(),
        visits=result.visits.tolist(),
        moves=[game.format_action(state, action) for action in actions] if notation else None,
        proven=result.proven,
    )
