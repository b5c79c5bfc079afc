"""The page's charts as one HTML file, which needs no server."""

import base64
import hashlib
import html
import json
import re
import time
from collections.abc import Mapping

from azero.frontends.web import STATIC, charts
from azero.storage.history import History

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="azero report">
"""

# Each imports only earlier ones.
_SCRIPTS = "dom.js", "chart.js", "cluster.js", "dashboard.js", "report.js"
_STYLES = "base.css", "charts.css"


def report_page(histories: Mapping[str, History]) -> str:
    data = {
        "written": time.time(),
        "runs": [charts.summary(name, history) for name, history in histories.items()],
        "charts": charts.charts(histories, [history.run for history in histories.values()]),
    }
    # A file cannot import modules from itself, so they are joined into one.
    script = re.sub(r"^import .*\n|^export ", "", _joined(_SCRIPTS), flags=re.MULTILINE)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    inert = json.dumps(data).replace("<", "\\u003c")
    return (
        f'{HEAD}<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(', '.join(histories))} - azero</title>\n"
        f"<style>{_joined(_STYLES)}</style>\n<main></main>\n"
        f'<script type="application/json" id="data">{inert}</script>\n'
        f'<script type="module">{script}</script>\n'
    )


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)
