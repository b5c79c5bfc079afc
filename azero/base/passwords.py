"""Keeping the passwords in URLs out of messages."""

import re

# Up to the last @, since a password may have any character. A path drops one of the slashes.
_LOGIN = re.compile(r"(?<=\w:/)(/?)([^/]*:.*|[^/]*)@", re.DOTALL)
_QUERY = re.compile(r"\?(.*=.*)", re.DOTALL)  # as with a signature


def without_password(url: str) -> str:
    return _QUERY.sub("", _LOGIN.sub(r"\1", url))


def censored(message: str, url: str) -> str:
    """A library's message about `url`, which may quote the whole password or any part of it."""
    login = found[2] if (found := _LOGIN.search(url)) else ""
    query = found[1] if (found := _QUERY.search(_LOGIN.sub("", url))) else ""
    secrets = [login.partition(":")[2] or login, *re.findall("=([^&]+)", query)]
    parts = {*secrets, *re.findall(r"\w+", " ".join(secrets))} - {""}
    for part in sorted(parts, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", message, flags=re.IGNORECASE)
    return message
