"""The notebooks, each in a real Jupyter kernel."""

import nbclient
import nbformat
import pytest

from support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
TOKEN_SIZE = "STEPS, GAMES, SIMULATIONS, CPU_SECONDS, SEEDS = 4, 2, 2, 0.2, 1"

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum(
        any(kind.startswith("image/") for kind in output.get("data", {}))
        for output in outputs(notebook)
    )


@each_notebook
def test_it_is_stored_with_the_outputs_of_one_clean_run(path):
    notebook = nbformat.read(path, 4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert pictures(notebook)
    assert not any("traceback" in o or o.get("name") == "stderr" for o in outputs(notebook))


@pytest.mark.slow
@each_notebook
def test_it_runs_at_token_size(path):
    notebook = nbformat.read(path, 4)
    stored = pictures(notebook)
    (sizes,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    sizes.source = TOKEN_SIZE
    nbclient.execute(notebook, timeout=900)
    assert pictures(notebook) == stored


@pytest.mark.slow
def test_the_page_can_be_served_from_a_notebook():
    source = """
import threading, urllib.request, azero
stop, direct = threading.Event(), urllib.request.build_opener(urllib.request.ProxyHandler({}))
statuses = []
def visit(address):
    try:
        statuses.append(direct.open(address).status)
    finally:
        stop.set()
def ready(page):
    threading.Thread(target=visit, args=[page.address]).start()
azero.ui(port=0, stop=stop, ready=ready)
statuses
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    nbclient.execute(notebook, timeout=300)
    assert outputs(notebook)[-1].data["text/plain"] == "[200]"
