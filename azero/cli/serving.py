"""The `ui`, `report` and `serve` commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import azero
from azero import wire
from azero.cli import options
from azero.cli.output import print_json, printable

if TYPE_CHECKING:
    from azero.api.serving import Listening

Sources = Annotated[list[Path] | None, Argument(help="Runs, folders of runs, or model files.")]
Host = Annotated[str, Option(help="The address to listen on. Any but loopback needs --token.")]
Port = Annotated[int, Option(help="0 takes any that is free.")]
Token = Annotated[
    str | None,
    Option(help=f"The secret of every request.  [default: {wire.TOKEN_VARIABLE}, or a new one]"),
]


def ui(
    runs: Sources = None,
    suites: Annotated[
        list[Path] | None, Option("--suite", help="Offer this suite file too. Repeatable.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Play, analyse and watch runs in a web page. By default it shows those in runs/."""

    def ready(page: "Listening") -> None:
        _announce(page, as_json, f"Open {page.address} in a browser.")

    azero.ui(runs or [], suites=suites or [], host=host, port=port, token=token, ready=ready)


def report(
    runs: Annotated[list[Path], Argument(help="Runs, or folders of runs.")],
    out: Annotated[Path, Option(help="The file to write.")] = Path("report.html"),
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Write the charts of runs to one HTML file."""
    result = azero.report(runs, out)
    if as_json:
        return print_json(result)
    return print(printable(f"Wrote {result.file}, with {', '.join(result.runs)}."))


def serve(
    models: Sources = None,
    host: Host = "127.0.0.1",
    port: Port = wire.PORT,
    token: Token = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Serve models to other programs, as Protobuf over ZeroMQ. A run is followed as it trains."""

    def ready(server: "Listening") -> None:
        names = ", ".join(name for name in server.models if "@" not in name)
        _announce(server, as_json, f"Serving {names} at {server.address}.")

    azero.serve(models or [], host=host, port=port, token=token, ready=ready)


def _announce(listening: "Listening", as_json: bool, text: str) -> None:
    print_json(listening) if as_json else print(printable(text), "Ctrl-C stops it.")
    sys.stdout.flush()
