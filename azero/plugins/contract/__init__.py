"""What azero needs of a game and its encoder, tested by random play."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from azero.base.errors import UserError
from azero.plugins.blame import describe, location
from azero.plugins.contract import encoding, equivalence, rules
from azero.plugins.contract.trial import Broken, Doubtful, Trial
from azero.rules.game import Game, quiet_openspiel

Check = Callable[[Trial], str]  # returns what it found, or raises what to fix

CHECKS: dict[str, tuple[Check, str]] = {  # each with the check that must pass before it can run
    "rules": (rules.check_rules, ""),
    "length": (rules.check_length, "rules"),
    "repeated turns": (rules.check_turns, "rules"),
    "notation": (rules.check_notation, "rules"),
    "inputs": (encoding.check_inputs, "rules"),
    "action slots": (encoding.check_slots, "inputs"),
    "mover's view": (equivalence.check_view, "action slots"),
    "symmetries": (equivalence.check_symmetries, "action slots"),
}


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str


def findings(trial: Trial) -> Iterator[Finding]:
    usable = {""}
    for name, (check, needs) in CHECKS.items():
        if needs not in usable:
            yield Finding(name, "skipped", "mend what failed first")
            continue
        finding = attempt(name, check, trial)
        if finding.status != "failed":
            usable.add(name)
        yield finding


def attempt(name: str, check: Check, trial: Trial) -> Finding:
    try:
        with quiet_openspiel():
            return Finding(name, "ok", check(trial))
    except Doubtful as doubt:
        return Finding(name, "warning", str(doubt))
    except Broken as fault:
        return Finding(name, "failed", str(fault))
    except (Exception, SystemExit) as error:
        return Finding(name, "failed", ": ".join(filter(None, [location(error), describe(error)])))


def refusal(game: Game, finding: Finding) -> UserError:
    subject = f"{game.origin}: " if game.origin and game.origin not in finding.detail else ""
    return UserError(f"{subject}{game.name} fails the check of {finding.check}: {finding.detail}")


def enforce(game: Game, last: str = "") -> None:
    """A brief form of the checks, with each encoder; or of those up to the one named."""
    for encoder in [cls.name for cls in game.encoders] or [""]:
        for finding in findings(Trial(game, encoder, seed=0, moves=100)):
            if finding.status == "failed":
                raise refusal(game, finding)
            if finding.check == last:
                return
