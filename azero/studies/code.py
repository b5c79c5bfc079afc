"""Notices when the user's code behind a variant has been edited."""

import ast
import hashlib
import sys
from pathlib import Path

from azero.base.parts import users_parts
from azero.training.settings import Config


def digest_of_code(config: Config) -> str:
    """Of the user's parts that the config names. Empty if there are none."""
    chosen = {config.network.architecture, config.learner.optimizer, *config.learner.losses}
    chosen |= {config.search.algorithm, config.play.algorithm}
    code = sorted(_code_of(part) for part in users_parts() if vars(part)["name"] in chosen)
    return hashlib.sha256("".join(code).encode()).hexdigest() if code else ""


def _code_of(part: type) -> str:
    """The class and all that it uses of its file, without comments."""
    file = getattr(sys.modules.get(part.__module__), "__file__", None)
    statements = ast.parse(Path(file).read_bytes()).body if file else []
    wanted, used = {part.__name__}, list[ast.stmt]()
    while found := [s for s in statements if s not in used and _defines(s) & wanted]:
        used += found
        wanted |= {node.id for s in found for node in ast.walk(s) if isinstance(node, ast.Name)}
    return "".join(map(ast.unparse, used))


def _defines(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return {statement.name}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
