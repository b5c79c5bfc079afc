"""What each client's process runs. It imports no JAX."""

from typing import Any

import azero


def ask(address: str, load: dict[str, Any], histories: list[list[int]]) -> list[bytes]:
    """One position at a time, each after the answer to the last."""
    with azero.Client(address) as client:
        search = {"simulations": load["simulations"]} if "simulations" in load else {}
        call = client.search if search else client.evaluate
        answers = [call("pretrained", [h], game=load["game"], **search)[0] for h in histories]
    return [answer.SerializeToString() for answer in answers]
