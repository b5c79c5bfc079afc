"""One headless Chromium and one server for each module."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import azero
from support.servers import running

expect.set_options(timeout=120_000)  # it only keeps a broken test from hanging

QUIET = "no-first-run disable-background-networking disable-component-update disable-sync"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    flags = [f"--{flag}" for flag in f"{QUIET} disable-quic disable-gpu".split()]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def site(runs):
    with running(azero.ui, runs) as listening:
        yield listening.address


@pytest.fixture
def page(browser, runs):
    """One that must meet no error of its own, and run no script of a user's."""
    errors, page = [], browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda note: "Security Policy" in note.text and errors.append(note.text))
    yield page
    assert page.evaluate("() => window.ran") is None
    page.close()
    for run in runs.iterdir():
        shutil.rmtree(run)
    assert not errors
