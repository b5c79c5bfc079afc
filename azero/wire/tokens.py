"""The token that a loopback server makes up, in a file that only its own user can read.

Each server has a new one. So whoever takes over its port later learns nothing from a client.
"""

import contextlib
import ipaddress
import socket
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from azero import wire
from azero.base.errors import UserError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


@contextlib.contextmanager
def published(token: str, port: int) -> Iterator[None]:
    """For this user's clients, while the server runs."""
    path = _file(port)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        path.write_text(token)
    except OSError as error:
        raise UserError(
            f"cannot write the token to {path}: {error.strerror}. "
            f"Set {wire.TOKEN_VARIABLE} for the server and its clients."
        ) from None
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def local_token(address: str) -> str:
    """That of this user's server at HOST:PORT, if it is on this machine and has published one."""
    host, _, port = address.rpartition(":")
    try:
        return _file(int(port)).read_text() if is_loopback(host) else ""
    except OSError:
        return ""


def _file(port: int) -> Path:
    """Machines may share a home folder."""
    return platformdirs.user_state_path("azero") / f"token-{socket.gethostname()}-{port}"
