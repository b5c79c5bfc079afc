"""One browser and one server for each module. AZERO_BROWSER=firefox takes Firefox for Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import azero
from support.servers import running

expect.set_options(timeout=120_000)  # it only keeps a broken test from hanging

QUIET = "no-first-run disable-background-networking disable-component-update disable-sync"
# Playwright sets these by default, with a command that Debian's Firefox does not know.
UNEMULATED = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")


def installed(*programs):
    found = next(filter(None, map(shutil.which, programs)), None)
    return found or pytest.skip(f"{programs[0]} is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if os.environ.get("AZERO_BROWSER") == "firefox":
            program = installed("firefox", "firefox-esr")
            yield playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        else:
            flags = [f"--{flag}" for flag in f"{QUIET} disable-quic disable-gpu".split()]
            program = installed("chromium", "chromium-browser")
            yield playwright.chromium.launch(executable_path=program, args=flags)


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
    errors, page = [], browser.new_page(viewport={"width": 1280, "height": 720}, **UNEMULATED)
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda note: "Security Policy" in note.text and errors.append(note.text))
    yield page
    assert page.evaluate("() => window.ran") is None
    page.close()
    for run in runs.iterdir():
        shutil.rmtree(run)
    assert not errors
