"""The `match`, `rate` and `suite` commands."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import azero
from azero.base.durations import clock
from azero.base.points import points
from azero.cli import options
from azero.cli.output import counting, only_results_on_stdout, print_json, print_table, printable

if TYPE_CHECKING:
    from azero.api.matches import MatchResult
    from azero.api.tournaments import RateResult


def match(
    game: options.Game,
    first: options.Player,
    second: Annotated[str | None, Argument(help="Its opponent, unless it is a puzzle.")] = None,
    others: Annotated[list[str] | None, Argument(help="One for each further seat.")] = None,
    games: Annotated[int, Option(help="Each opening is played once from each seat.")] = 100,
    seed: options.Seed = 0,
    opening: options.Opening = None,
    sprt: Annotated[
        str | None,
        Option(metavar="ELO0,ELO1", help="Stop once a test tells these Elo differences apart."),
    ] = None,
    save: Annotated[
        Path | None, Option(help="A new file for the games, in the game's own record format.")
    ] = None,
    workers: options.Workers = None,
    address: options.Address = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Play a match, and report it from the first player's side."""
    from azero.api.matches import MatchStopped

    show = print_json if as_json else _print_match
    try:
        with only_results_on_stdout(), counting("games") as report:
            result = azero.match(
                game,
                first,
                second,
                *others or [],
                games=games,
                seed=seed,
                opening=opening,
                sprt=sprt,
                save=save,
                workers=workers,
                address=address,
                report=report,
            )
    except MatchStopped as stop:
        show(stop.result)
        raise
    show(result)
    if result.interrupted:
        raise typer.Exit(130)


def rate(
    game: options.Game,
    players: Annotated[
        list[str], Argument(help=f"{options.PLAYER_HELP} A run stands for its checkpoints.")
    ],
    games: Annotated[int, Option(help="For each pairing. Stored games count.")] = 20,
    seed: options.Seed = 0,
    opening: options.Opening = None,
    anchor: Annotated[str | None, Option(help="The player rated 0.")] = None,
    ladder: Annotated[
        bool | None, Option(help="Add the game's ladder.  [default: if only models are named]")
    ] = None,
    clusters: Annotated[
        bool, Option("--clusters", help="Group players by their win rates, and draw the map.")
    ] = False,
    save: Annotated[
        bool, Option("--save", help="Also write the games in the game's own record format.")
    ] = False,
    out: Annotated[
        Path | None, Option(help="The results' folder.  [default: RUN/ratings or ratings/GAME]")
    ] = None,
    workers: options.Workers = None,
    address: options.Address = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Play a tournament, and fit Elo ratings. Finished games are kept, and never replayed."""
    with only_results_on_stdout(), counting("games") as report:
        result = azero.rate(
            game,
            players,
            games=games,
            seed=seed,
            opening=opening,
            anchor=anchor,
            ladder=ladder,
            clusters=clusters,
            save=save,
            out=out,
            workers=workers,
            address=address,
            report=report,
        )
    if as_json:
        return print_json(result)
    _print_ratings(result)
    for number, names in enumerate(result.clusters or [], 1):
        print(f"cluster {number}: {', '.join(names)}")
    _print_forfeits(result.forfeits)
    print(f"\nPlayed {result.new_games:,} new games.")
    for kind, path in result.files.items():
        print(f"{kind:<8} {path}")
    return None


def suite(
    name: Annotated[str, Argument(help="A suite that ships with a game, or a file of positions.")],
    player: options.Player,
    failures: Annotated[
        bool, Option("--failures", help="Draw each failed position, with the good moves.")
    ] = False,
    seed: options.Seed = 0,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Test a player on positions whose good moves are known. Those of a small suite are drawn."""
    with counting("positions") as report:
        result = azero.suite(name, player, seed=seed, report=report)
    if as_json:
        return print_json(result)
    from azero.api.suites import SMALL_SUITE

    small = result.total <= SMALL_SUITE
    for answer in result.positions:
        if (failures and not answer.solved) or (small and not failures):
            verdict = "solved" if answer.solved else "FAILED"
            print(f"{printable(answer.id)}: {verdict}\n{answer.board}")
            print(f"played {printable(answer.move)}; good: {', '.join(answer.good)}\n")
    tallies = [*result.groups.items(), ("total", result)]
    rows = [(k, t.total, t.solved, f"{t.share:.1%}", f"{1 - t.share:.1%}") for k, t in tallies]
    print_table(["group", "positions", "solved", "share", "mistakes"], rows)
    if unanswered := [answer for answer in result.positions if answer.action is None]:
        print(f"{len(unanswered)} got no move; the first got {printable(unanswered[0].move)}")
    return None


def _print_ratings(result: "RateResult") -> None:
    rows = []
    for r in result.ratings:
        trained = "" if r.seconds is None else clock(r.seconds)
        if r.mean_return is None:
            low, high = r.elo_interval
            interval = "anchor" if r.player == result.anchor else f"{low:.0f} to {high:.0f}"
            rows.append([r.player, f"{r.elo:.0f}", interval, r.games, f"{r.score:.1%}", trained])
        else:
            interval = _between(r.mean_return_interval)
            rows.append([r.player, points(r.mean_return), interval, r.games, trained])
    if result.ratings[0].mean_return is None:
        print_table(["player", "Elo", "95% interval", "games", "score", "trained"], rows)
    else:
        print_table(["player", "mean return", "95% interval", "games", "trained"], rows)


def _print_match(result: "MatchResult") -> None:
    first, *others = result.players
    print(f"{first}{' against ' * bool(others)}{' and '.join(others)} at {result.game}")
    _print_standing(result)
    means = zip(result.players, result.mean_returns, result.mean_return_intervals, strict=True)
    for number, (name, mean, interval) in enumerate(means):
        whose = f" for {name}" * bool(others)
        print(f"{'return' * (not number):<6} {points(mean)}{_between(interval, ' ({})')}{whose}")
    if test := result.sprt:
        verdicts = {"H1": f"accepts {test.elo1:+g} Elo", "H0": f"accepts {test.elo0:+g} Elo"}
        verdict = verdicts.get(test.verdict or "", "undecided")
        print(f"SPRT   {verdict} (LLR {test.llr:.2f}, bounds ±{test.bound:.2f})")
    few = ": try a longer --opening" if others and result.distinct_games < result.games / 2 else ""
    print(f"{result.distinct_games} of the games are distinct{few}.")
    if result.cut_off:
        counted = "as draws" if others else "with their scores so far"
        print(f"{result.cut_off} were cut off at the length limit, and count {counted}.")
    if result.ahead_when_cut_off is not None:
        print(f"{first} was ahead in {result.ahead_when_cut_off} of those.")
    _print_forfeits(result.forfeits)


def _print_standing(result: "MatchResult") -> None:
    if result.score is None or not result.score_interval or not result.elo_interval:
        return print(f"games  {result.games}")
    low, high = result.score_interval
    elos = zip((result.elo, *result.elo_interval), (result.score, low, high), strict=True)
    elo, elo_low, elo_high = (_elo(elo, score) for elo, score in elos)
    print(f"games  {result.games}: {result.wins} won, {result.draws} drawn, {result.losses} lost")
    for side in result.by_side:
        counts = f"{side.wins} won, {side.draws} drawn, {side.losses} lost"
        print(f"       as {printable(side.side)}: {counts}")
    even = f", where {1 / seats:.1%} is even" if (seats := len(result.players)) > 2 else ""
    print(f"score  {result.score:.1%} (95% interval {low:.1%} to {high:.1%}){even}")
    return print(f"Elo    {elo} ({elo_low} to {elo_high})")


def _between(interval: tuple[float, float] | None, form: str = "{}") -> str:
    return form.format(" to ".join(map(points, interval))) if interval else ""


def _elo(elo: float | None, score: float) -> str:
    return f"{elo:+.0f}" if elo is not None else "+inf" if score > 0.5 else "-inf"


def _print_forfeits(forfeits: list[dict[str, object]]) -> None:
    for (player, reason), count in Counter((f["player"], f["reason"]) for f in forfeits).items():
        print(printable(f"{player} forfeited {count} game{'s' * (count != 1)}: {reason}"))
