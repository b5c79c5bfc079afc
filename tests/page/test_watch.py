"""The Watch view, in a browser."""

import shutil
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import azero
from azero.frontends.web import turns
from azero.plugins.registry import load_game
from azero.storage.folder import RunFolder
from support import MARKUP, SAMPLES
from support.models import random_model
from support.page import PHONE, choose, fits, press
from support.runs import made_up_run, row


def test_runs_share_a_chart_and_a_live_one_grows(page, site, runs):
    def train(steps):
        return row("train", steps, time.time(), seconds=steps, policy_loss=1 / steps, workers=1)

    made_up_run(runs / MARKUP, train(1), train(2), train(3))
    live = made_up_run(runs / "live", row("start", 0, workers=2), train(1))
    live.config.write_text(f"game = '</script>{MARKUP}'")
    page.clock.install()
    page.goto(site)
    dots = page.locator(".chart", has_text="Policy loss").locator("circle")
    for name in ("live", MARKUP):
        page.get_by_label(name, exact=True).check()
    expect(dots).to_have_count(4)
    expect(page.locator(".runs .live")).to_have_count(0)  # though it has just written
    with live.writing():
        page.clock.fast_forward(5000)
        expect(page.locator(".runs tr", has_text="1 of 2")).to_contain_text("● live")
    with live.metrics.open("a") as file:
        file.write(train(2))
    page.route("**/runs?*", lambda route: route.abort(), times=1)
    page.clock.fast_forward(5000)
    expect(page.locator("#alert")).to_contain_text("Cannot reach")
    page.clock.fast_forward(5000)
    expect(dots).to_have_count(5)
    expect(page.locator("#alert")).to_be_hidden()
    page.get_by_label(MARKUP).uncheck()
    expect(dots).to_have_count(2)

    page.goto(azero.report(runs).file.absolute().as_uri())
    page.set_viewport_size(PHONE)
    expect(dots).to_have_count(5)
    expect(page.locator(".runs")).to_contain_text(MARKUP)
    assert fits(page)


def test_a_self_play_game_and_a_suite_position_open_for_analysis(page, site, runs):
    shutil.copytree(SAMPLES / "v1/run", runs / "sample")
    page.goto(site)
    press(page, "Self-play")
    expect(page.locator(".gallery > button")).to_have_count(8)
    page.locator(".gallery > button").first.click()
    expect(page.locator(".notes")).to_contain_text("sample, game 8")
    expect(page.locator(".comment")).to_contain_text("Stored from self-play")
    expect(page.locator(".opinion")).to_contain_text("Searched now")
    page.get_by_role("link", name="Watch").click()
    press(page, "Suites")
    choose(page, Suite="tic-tac-toe", Group="move-2 (9)")
    expect(page.locator(".pager")).to_contain_text("1 to 9 of 9: 9 solved")
    page.locator(".gallery > button").first.click()
    expect(page.locator(".comment")).to_have_text("Good: b2")


def trained(steps):
    return row("train", steps, time.time(), seconds=steps, policy_loss=1 / steps)


def checkpointed(path, seed):
    """A run with two checkpoints. All such runs share the first, as runs of one seed do."""
    run = made_up_run(path, trained(1), trained(5))
    for step in (0, 5):
        model = random_model(load_game("tic_tac_toe"), blocks=1, channels=4)
        weights = {name: array + step * seed / 50 for name, array in model.weights.items()}
        model = replace(model, weights=weights, provenance={"steps": step, "seconds": step})
        (run.checkpoints / str(step)).mkdir(parents=True)
        model.save(RunFolder(run.checkpoints / str(step)).model)
    model.save(run.model)
    return f"{run.path.parent.name}/{run.path.name}"


def test_a_tournament_has_the_runs_that_played_in_it_and_each_zero_has_a_chart(
    page, site, runs, monkeypatch
):
    a, b, c, absent = (checkpointed(runs / f"exp{n}/seed1", n) for n in range(1, 5))
    monkeypatch.chdir(runs)
    both = azero.rate("tic_tac_toe", [f"{a}:sims=0", f"{b}:sims=0", "random"], games=2)
    monkeypatch.chdir(runs / "exp3")
    azero.rate("tic_tac_toe", ["seed1:sims=0", "perfect"], games=2, anchor="perfect")

    def check():
        charts = page.locator(".chart", has_text="Elo in a tournament")
        expect(charts).to_have_count(2)
        for zero, names in [("random", [a, b]), ("perfect", [c])]:
            keys = charts.filter(has_text=f"above {zero}").locator(".legend span")
            expect(keys).to_have_text([f"{name}:sims=0" for name in names])

    page.goto(site)
    expect(page.locator(".runs tbody tr")).to_have_count(4)
    page.goto(f"{site.partition('#')[0]}#watch?run={a}&run={b}&run={c}&run={absent}")
    check()
    with page.expect_response("**/charts?*") as reply:
        page.get_by_label(a, exact=True).uncheck()  # the table of `b` lies in its folder
    curves = [k for each in reply.value.json()["charts"] if each["note"] for k in each["curves"]]
    elos = {r.steps: r.elo for r in both.ratings if r.run.startswith(b)}
    (values,) = [curve["values"] for curve in curves if curve["run"] == b]
    assert values == pytest.approx([elos[0], elos[5]], abs=0.06)
    page.goto(azero.report(runs, runs / "exp3/report.html").file.as_uri())
    check()


def test_a_refresh_keeps_the_focus_the_scroll_and_the_readout(page, site, runs):
    for number in range(30):
        newest = made_up_run(runs / f"run-{number}", trained(1), trained(2))
    page.clock.install()
    page.goto(site)
    dots = page.locator(".chart", has_text="Policy loss").locator("svg > circle")
    expect(dots).to_have_count(6)
    page.get_by_label("run-3", exact=True).focus()
    scrolled = page.locator(".runs").evaluate("runs => runs.scrollTop")
    page.locator(".chart > svg").hover()
    with newest.metrics.open("a") as file:
        file.write(trained(3))
    page.clock.fast_forward(5000)
    expect(dots).to_have_count(7)
    expect(page.get_by_label("run-3", exact=True)).to_be_focused()
    expect(page.locator(".readout")).to_contain_text("run-29 at")
    assert page.locator(".runs").evaluate("runs => runs.scrollTop") == scrolled > 0


def test_a_readout_shows_a_small_score_s_interval(page, site, runs):
    scored = row("evaluation", 1, mean_return=0.5, mean_return_low=0.25, mean_return_high=0.75)
    made_up_run(runs / "puzzle", trained(1), scored)
    page.goto(site)
    chart = page.locator(".chart", has_text="the mean of a few games")
    expect(chart.locator("svg > circle")).to_have_count(1)
    chart.locator("> svg").hover()
    expect(chart.locator(".readout")).to_contain_text("0.25 to 0.75, puzzle")


def test_a_reload_keeps_the_ticked_runs_and_a_phone_shows_every_figure(page, site, runs):
    for name in "ab":
        made_up_run(runs / name, row("train", 77, seconds=90, games=1234, policy_loss=1))
    page.set_viewport_size(PHONE)
    page.goto(site)
    page.get_by_label("a", exact=True).uncheck()
    press(page, "By step")
    page.reload()
    expect(page.locator(".legend span")).to_have_text(["b"])
    expect(page.get_by_role("button", name="By step")).to_have_attribute("aria-pressed", "true")
    for figure in ("tic_tac_toe", "1m 30s", "1,234", "77", "one process"):
        expect(page.get_by_text(figure, exact=True).first).to_be_in_viewport(ratio=1)
    assert fits(page)


def test_self_play_follows_a_live_run(page, site, runs):
    run = RunFolder(shutil.copytree(SAMPLES / "v1/run", runs / "sample"))
    page.clock.install()
    page.goto(site)
    press(page, "Self-play")
    page.reload()
    expect(page.locator(".gallery > button")).to_have_count(8)
    shutil.copy(next(run.games.iterdir()), run.games / "0000000016-000000000024.npz")
    page.clock.fast_forward(5000)
    expect(page.locator(".pager")).to_contain_text("16 to 1 of 16")


def test_a_suite_has_the_totals_and_the_misses_of_the_command(page, site, runs, monkeypatch):
    monkeypatch.setattr(turns, "MAX_SECONDS", 0)  # which must not cut a suite's searches short
    name = checkpointed(runs / "exp/weak", 1)
    truth = azero.suite("tic-tac-toe", f"{runs / name}:sims=8")
    misses = [answer for answer in truth.positions if not answer.solved]
    page.goto(site)
    press(page, "Suites")
    choose(page, Suite="tic-tac-toe", Strength="8 simulations")
    choose(page, Model=f"{name} (newest, step 5)")
    page.get_by_label("Misses only").check()
    page.reload()
    tallies = [truth, *truth.groups.values()]
    solved = page.locator(".tally td[data-title=Solved]")
    expect(solved).to_have_text([f"{tally.solved:,}" for tally in tallies])
    expect(page.locator(".pager")).to_contain_text(f"Misses 1 to 20 of {len(misses):,}")
    expect(page.locator(".gallery strong:first-child")).to_have_text([m.id for m in misses[:20]])
    page.locator(".gallery > button").first.click()
    expect(page.get_by_label("Strength")).to_have_value("8")
    expect(page.locator(".candidates strong").first).to_have_text(misses[0].move)


def test_a_cluster_shows_its_nodes_and_its_limit(page, site, runs):
    def node(name, workers, gpus, rate, busy):
        counts = {"name": name, "workers": workers, "gpus": gpus}
        return counts | {"simulations_per_second": rate, "gpu_busy": busy}

    nodes = [node("gpu-1", 15, 1, 812345.6, 0.97), node(MARKUP, 16, 0, 9100, None)]
    run = made_up_run(
        runs / "spot",
        row("start", 0, workers=31),
        row("cluster", 1, limit="self-play", nodes=nodes[:1]),
        row("cluster", 2, limit="inference", nodes=nodes),
        row("cluster", 3, limit="intake", nodes=[{"name": "damaged"}]),
    )
    with run.writing():
        page.goto(site)
        expect(page.locator(".cluster p")).to_contain_text("spot: the limit is inference.")
    cells = ["gpu-1", "15", "812,346", "1", "97%", MARKUP, "16", "9,100", "0", ""]
    expect(page.locator(".cluster td")).to_have_text(cells)
    page.goto(azero.report(runs).file.absolute().as_uri())
    page.set_viewport_size(PHONE)
    expect(page.locator(".cluster p")).to_contain_text("the limit was inference")
    assert fits(page)


def test_a_run_s_current_warnings_are_shown(page, site, runs):
    warnings = (row("warnings", 1, warnings=[text]) for text in ("An old one.", MARKUP))
    made_up_run(runs / "odd", trained(1), *warnings)
    page.goto(site)
    expect(page.locator(".warning")).to_have_text([f"odd: {MARKUP}"])
