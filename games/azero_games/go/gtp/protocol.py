"""GTP's lines and replies, apart from what any command means."""

import inspect
import queue
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import IO

from azero.base.errors import RunError, UserError
from azero_games.console import bounded_lines

MAX_LINE = 8192  # bytes

UNTIL_INPUT = "until input"
"""What a streamed reply yields for a chance to be ended by the next command."""

Command = Callable[..., str | Iterator[str] | None]
"""Takes the arguments as text. It raises `UserError` to fail, before it changes anything."""


def serve(commands: Mapping[str, Command], source: IO[bytes], out: IO[str]) -> None:
    """Until `quit`, or the end of the input."""
    lines: queue.SimpleQueue[list[str] | None] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(source, lines), daemon=True).start()
    known: dict[str, Command] = {
        "protocol_version": lambda: "2",
        "known_command": lambda name: str(name in known).lower(),
        "list_commands": lambda: "\n".join(known),
        "quit": lambda: None,
        "stop": lambda: None,
        **commands,
    }

    def send(text: str) -> None:
        out.write(text.encode("ascii", "backslashreplace").decode())
        out.flush()

    while (words := lines.get()) is not None:
        if not words:  # an empty line, which has ended any streamed reply
            continue
        number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
        name, *arguments = words or [""]
        try:
            reply = _call(known, name, arguments)
        except (UserError, RunError) as error:
            send(f"?{number} {' '.join(str(error).split())}\n\n")
            continue
        if reply is None or isinstance(reply, str):
            send(f"={number} {reply or ''}\n\n")
        else:
            send(f"={number}\n")
            for line in reply:
                if line != UNTIL_INPUT:
                    send(f"{line}\n")
                elif not lines.empty():
                    break
            send("\n")
        if name == "quit":
            return


def _call(
    known: Mapping[str, Command], name: str, arguments: list[str]
) -> str | Iterator[str] | None:
    if name == "#":
        raise UserError(f"the line is over the limit of {MAX_LINE} bytes")
    if name not in known:
        raise UserError("unknown command")
    try:
        inspect.signature(known[name]).bind(*arguments)
    except TypeError:
        raise UserError("syntax error: wrong number of arguments") from None
    return known[name](*arguments)


def _read(source: IO[bytes], lines: "queue.SimpleQueue[list[str] | None]") -> None:
    """The words of each command, and then None. A line that is too long becomes the command #."""
    for line, whole in bounded_lines(source, MAX_LINE):
        text = re.sub(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]", "", line)
        words = text.partition("#")[0].split()
        if not whole:
            words = [word for word in words[:1] if re.fullmatch("[0-9]{1,20}", word)] + ["#"]
        if words or not text.strip():
            lines.put(words)
    lines.put(None)
