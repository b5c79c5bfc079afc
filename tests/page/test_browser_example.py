"""examples/browser, served as a static folder with only the files that its README lists."""

import functools
import http.server
import json
import re
import shutil
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

import azero
from support import ROOT

EXAMPLE = ROOT / "examples" / "browser"
RUNTIME = "node_modules/onnxruntime-web/dist"
pytestmark = pytest.mark.skipif(
    not (EXAMPLE / RUNTIME).is_dir(), reason="run npm install in examples/browser"
)

EVALUATE = """async (games) => {
  const { Network } = await import("./network.js");
  const { encode, slot } = await import("./encoder.js");
  const network = await Network.load("model"), { rules } = network, found = [];
  for (const columns of games) {
    const position = columns.reduce((before, column) => rules.play(before, column), rules.start());
    const { logits, value } = await network.run(position);
    const slots = rules.moves(position).map((column) => slot(rules, position, column));
    found.push({ planes: [...encode(rules, position)], logits: [...logits], value, slots });
  }
  return found;
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    (folder / RUNTIME).mkdir(parents=True)
    for name in re.findall(
        r"`([\w.-]+\.(?:js|html|mjs|wasm))`", (EXAMPLE / "README.md").read_text()
    ):
        name = f"{RUNTIME}/{name}" if name.startswith("ort") else name
        shutil.copy(EXAMPLE / name, folder / name)
    azero.export_model("pretrained", "connect_four", out=folder / "model")
    return folder


@pytest.fixture(scope="module")
def example(browser, folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        errors, page = [], browser.new_page(viewport={"width": 600, "height": 720})
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        expect(page.get_by_role("status")).to_have_text("Your move.")
        yield page
        page.close()
        server.shutdown()
    assert not errors


def test_its_encoder_and_network_reproduce_the_vectors(example, folder):
    samples = json.loads((folder / "model" / "model.json").read_text())["vectors"]
    found = example.evaluate(EVALUATE, [sample["actions"] for sample in samples])
    assert [each["slots"] for each in found] == [sample["legal_slots"] for sample in samples]
    for name, wanted in np.load(folder / "model" / "vectors.npz").items():
        own = np.reshape([each[name] for each in found], wanted.shape)
        np.testing.assert_allclose(own, wanted, atol=1e-4, rtol=0)


def test_it_wins_a_whole_game_by_azeros_rules(example):
    example.get_by_role("combobox").select_option("20")
    position, status = azero.Position("connect_four"), example.get_by_role("status")
    columns = example.locator("#board button")
    while position.result is None:
        position = position.reply("random", seed=len(position.actions))
        stones = [columns.nth(n).locator(".yellow").count() for n in range(7)]
        columns.nth(position.actions[-1]).click()
        expect(example.locator("#board .yellow")).to_have_count(sum(stones) + 1)
        (column,) = (n for n in range(7) if columns.nth(n).locator(".yellow").count() > stones[n])
        position = position.play(str(column + 1))
        expect(status).to_have_text("Your move." if position.result is None else "The model wins.")
    assert position.result == -1
    expect(example.locator("#board .yellow.marked")).to_have_count(4)
    example.get_by_role("button", name="The model starts").click()
    expect(columns.nth(3).locator(".red")).to_have_count(1)
