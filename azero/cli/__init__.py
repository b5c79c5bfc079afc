"""The command line. Heavy imports wait until a command runs, so that `--help` is quick."""

import gc
import logging
import os
import signal
import sys
from importlib.metadata import entry_points, version
from typing import Annotated, NoReturn

import typer

from azero.base.errors import RunError, UserError
from azero.base.passwords import censored
from azero.cli import (
    bench,
    data,
    evaluate,
    fitting,
    games,
    models,
    play,
    review,
    serving,
    study,
    train,
    tuning,
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    train.train,
    fitting.fit,
    fitting.validate,
    tuning.tune,
    study.study,
    evaluate.match,
    evaluate.rate,
    evaluate.suite,
    play.play,
    review.review,
    serving.ui,
    serving.report,
    serving.serve,
    bench.bench,
):
    app.command()(command)
app.add_typer(data.app, name="data")
app.add_typer(models.app, name="models")
app.add_typer(games.app, name="games")


@app.callback(invoke_without_command=True)
def _azero(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """AlphaZero self-play on Ray, JAX and OpenSpiel. Start with: azero train GAME"""
    if context.invoked_subcommand is None:
        print(f"azero {version('azero')}" if show_version else context.get_help())


def main() -> NoReturn:
    """Exits with 2 for a user's mistake, 1 for a failed run, and 130 if it was interrupted."""
    gc.set_threshold(100_000)  # or it would spend a second searching new modules for garbage
    warnings = logging.StreamHandler()
    warnings.setFormatter(logging.Formatter("warning: %(message)s"))
    logging.getLogger("azero").addHandler(warnings)
    logging.getLogger("azero").propagate = False
    logging.getLogger("absl").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that clean-up runs
    try:
        sys.exit(_run())
    except (UserError, RunError) as error:
        _fail(str(error), 2 if isinstance(error, UserError) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(str(error), 1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export its usage errors
            raise
        _fail(f"{error.format_message().rstrip('.')} (see --help)", 2)


def _add_games_commands() -> None:
    """A package registers a Typer command, such as an engine protocol, under `azero.commands`."""
    taken = {c.name or getattr(c.callback, "__name__", "") for c in app.registered_commands}
    taken |= {group.name or "" for group in app.registered_groups}
    for entry in entry_points(group="azero.commands"):
        try:
            if entry.name not in taken:
                app.command(entry.name)(entry.load())
        except Exception as error:
            logging.getLogger("azero").warning("cannot load the command %s: %s", entry.name, error)


def _run() -> int | None:
    try:
        _add_games_commands()
        return app(prog_name="azero", standalone_mode=False)
    except (Exception, SystemExit) as error:
        blame = sys.modules.get("azero.plugins.blame")  # if it is not there, no plug-in has run
        if not blame or isinstance(error, typer.Abort):
            raise
        with blame.blaming():
            raise


def _fail(message: str, status: int) -> NoReturn:
    for url in (argument for argument in sys.argv if "://" in argument):
        message = censored(message, url)
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
