"""The page in headless Chromium. Boards are clicked where a person would click them."""

import json
import shutil
import time
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from sgfmill import sgf, sgf_moves

import azero
from support import MARKUP, SAMPLES
from support.runs import made_up_run, row
from support.servers import running

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
expect.set_options(timeout=120_000)  # it only keeps a broken test from hanging

QUIET = "no-first-run disable-background-networking disable-component-update disable-sync"
PHONE = {"width": 360, "height": 740}
AWAITING = ".spot.live, .offboard button:enabled, .status strong:text-matches('win|lose|Draw')"


@pytest.fixture(scope="module")
def browser():
    flags = [f"--{flag}" for flag in f"{QUIET} disable-quic disable-gpu".split()]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture(scope="module")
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


def choose(page, **menus):
    for label, option in menus.items():
        page.get_by_label(label.replace("_", " "), exact=True).select_option(label=option)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pixel(page, x, y):
    script = """([x, y]) => {
        const board = document.querySelector(".board > svg");
        board.scrollIntoView({block: "nearest"});
        const point = new DOMPoint(x, y).matrixTransform(board.getScreenCTM());
        return [point.x, point.y];
    }"""
    return page.evaluate(script, [x, y])


def click(page, *points):
    for point in points:
        page.mouse.click(*pixel(page, *point))


def moves(page):
    """So far, once the page waits for the person."""
    page.wait_for_selector(AWAITING)
    return page.locator(".moves .move").all_inner_texts()


def saved(page):
    with page.expect_download() as download:
        press(page, "Save")
    return Path(download.value.path())


def start(page, site, **menus):
    page.goto(site)
    choose(page, **menus)


def open_text(page, text):
    page.get_by_role("link", name="Analyse").click()
    press(page, "Open")
    page.get_by_label("Text to open").fill(text)
    press(page, "Open the text")
    expect(page.locator("dialog")).to_be_hidden()


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def test_without_runs_it_opens_on_a_pretrained_model_that_beats_bad_play(page, site):
    page.goto(site)
    expect(page.get_by_label("Opponent").locator(":checked")).to_contain_text("pretrained")
    assert "token" not in page.url
    choose(page, Game="Connect Four", Strength="8 simulations")
    clicked = []
    while (played := moves(page), page.locator(".spot.live").count())[1]:
        clicked.append(next(n for n in "1726354" if played.count(n) < 2))
        click(page, (int(clicked[-1]) - 1, 0))
    assert played[::2] == clicked
    expect(page.locator(".status")).to_have_text("Yellow wins. You lose.")


def test_tic_tac_toe_on_a_phone_with_undo_and_a_reload(page, site):
    page.set_viewport_size(PHONE)
    start(page, site, Game="Tic Tac Toe", Opponent="perfect")
    moves(page)
    click(page, (0, 0))
    assert moves(page) == ["a1", "b2"]  # the only reply to a corner that draws
    click(page, (1, 1), (1, 0))  # the first is taken
    assert moves(page) == ["a1", "b2", "b1", "c1"]
    press(page, "Undo")
    assert moves(page) == ["a1", "b2"]
    page.reload()
    assert moves(page) == ["a1", "b2"]
    click(page, (1, 0))
    moves(page)
    click(page, (2, 2))  # which fails to block
    expect(page.locator(".status")).to_have_text("O wins. You lose.")
    assert fits(page)


def test_dots_and_boxes_as_the_second_player(page, site):
    start(page, site, Game="Dots and Boxes", Size="2x2", Opponent="easy", You_play="Red")
    across = {f"{'ab'[x]}{y + 1}-{'bc'[x]}{y + 1}": (x + 0.5, y) for x in (0, 1) for y in range(3)}
    down = {f"{'abc'[x]}{y + 1}-{'abc'[x]}{y + 2}": (x, y + 0.5) for x in range(3) for y in (0, 1)}
    assert len(moves(page)) == 1
    while len(played := moves(page)) < 12:
        name, centre = next(line for line in (across | down).items() if line[0] not in played)
        click(page, centre)
        assert moves(page)[len(played)] == name
    record = json.loads(saved(page).read_text())
    blue, red = (page.locator(".picture text", has_text=mark).count() for mark in "BR")
    blue -= 1  # the column b
    assert (blue + red, record["players"]) == (4, ["easy", "You"])
    assert record["returns"][0] == np.sign(blue - red)


def test_go_with_a_pass_is_saved_as_sgf(page, site):
    start(page, site, Game="Go", Size="13x13", Opponent="random")
    moves(page)
    click(page, (3, 9))
    assert moves(page)[0] == "D4"
    press(page, "pass")
    assert moves(page)[2] == "pass"
    board, plays = sgf_moves.get_setup_and_moves(sgf.Sgf_game.from_bytes(saved(page).read_bytes()))
    assert (board.side, plays[0], plays[2]) == (13, ("b", (3, 3)), ("b", None))


def test_go_is_played_to_its_end(page, site):
    page.goto(site)
    open_text(page, "(;SZ[3]KM[0.5])")
    expect(page.locator(".spot.live")).to_have_count(9)
    for point in [(1, 1), (1, 0), (0, 0), None, (2, 0), None, None]:  # White's stone is captured
        moves(page)
        click(page, point) if point else press(page, "pass")
    expect(page.locator(".status strong")).to_have_text("Black wins")
    expect(page.locator(".opinion")).to_contain_text("Black leads by 8.5")
    page.get_by_label("Ownership").check()
    expect(page.locator(".owner[width='0.5']")).to_have_count(9)


def test_chess_as_black_is_saved_as_pgn(page, site):
    start(page, site, Game="Chess", Opponent="random", You_play="Black")
    board = chess.Board()
    for turn in range(4):
        for name in moves(page)[len(board.move_stack) :]:
            board.push_san(name)
        if board.is_game_over():
            break
        board.push(move := next(iter(board.legal_moves)))
        ends = [(7 - square % 8, square // 8) for square in (move.from_square, move.to_square)]
        if turn % 2:
            click(page, *ends)
        else:  # by dragging
            for end, button in zip(ends, (page.mouse.down, page.mouse.up), strict=True):
                page.mouse.move(*pixel(page, *end))
                button()
    moves(page)
    with saved(page).open() as file:
        game = chess.pgn.read_game(file)
    assert list(game.mainline_moves())[: len(board.move_stack)] == board.move_stack
    assert (game.headers["White"], game.headers["Black"]) == ("random", "You")


def test_a_promotion_is_chosen_and_mates(page, site):
    page.goto(site)
    open_text(page, "6nb/5Ppk/6pp/8/8/8/8/K7 w - - 0 1")
    expect(page.locator(".status")).to_have_text("White to move")
    moves(page)
    click(page, (5, 1), (5, 0))
    expect(page.locator(".choice button")).to_have_count(4)
    press(page, "f8=N#")
    expect(page.locator(".status strong")).to_have_text("White wins")


def test_another_game_has_its_text_board_and_dice(page, site):
    start(page, site, Game="Pig", Opponent="random")
    expect(page.locator(".board pre")).to_contain_text("Scores")
    press(page, "roll")
    assert moves(page)[0] == "roll"
    assert moves(page)[1].startswith("Roll ")
    page.get_by_label("Type a move").fill("fold")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text("not a legal move")


def test_a_file_is_stepped_through_and_its_words_stay_text(page, site):
    words = f"{MARKUP} &amp; <b>bold</b>"
    Path("a.sgf").write_text(f"(;SZ[5]PB[{words}]GN[{words}];B[cc]C[{words}];W[dd];B[bb])")
    page.set_viewport_size(PHONE)
    page.goto(site)
    page.get_by_role("link", name="Analyse").click()
    choose(page, Game="Tic Tac Toe", Model="search alone")
    page.locator("input[type=file]").set_input_files("a.sgf")
    expect(page.locator(".notes h3")).to_have_text(words)
    expect(page.locator(".moves .heading").first).to_have_text(words)
    stones = page.locator(".picture circle[fill^='url(#go-']")
    for key, count in [("End", 3), ("Home", 0), ("ArrowRight", 1)]:
        page.keyboard.press(key)
        expect(stones).to_have_count(count)
    expect(page.locator(".comment")).to_have_text(words)
    assert fits(page)

    click(page, (0, 0))
    expect(page.locator(".moves .move")).to_have_text(["C3", "A5"])
    press(page, "Back to the game")
    expect(page.locator(".moves .move")).to_have_text(["C3", "D2", "B4"])


def test_a_variation_may_start_where_a_file_goes_on_past_a_draw(page, site):
    page.goto(site)
    open_text(page, "1. Nf3 Nf6 2. Ng1 Ng8 3. Nf3 Nf6 4. Ng1 Ng8 5. e4 e5")
    expect(page.locator(".moves .move")).to_have_count(10)
    page.get_by_label("Move", exact=True).fill("8")
    expect(page.locator(".status")).to_contain_text("after 8")
    expect(page.locator(".opinion:not(.busy) table")).to_be_visible()
    click(page, (3, 6), (3, 4))
    expect(page.locator(".moves .move").last).to_have_text("d4")


def test_a_move_is_typed_in_any_of_the_game_s_notations(page, site):
    start(page, site, Game="Chess", Opponent="random")
    moves(page)
    page.get_by_label("Type a move").fill("g1f3")
    page.keyboard.press("Enter")
    expect(page.locator(".moves .move").first).to_have_text("Nf3")


def test_analysis_is_drawn_on_the_board(page, site):
    page.goto(site)
    saved_game = {"format": 1, "game": "tic_tac_toe", "start": "", "actions": [0, 3, 1, 4]}
    open_text(page, json.dumps(saved_game | {"players": "ab", "returns": None, "ending": ""}))
    expect(page.locator(".moves .move")).to_have_count(4)
    page.keyboard.press("End")
    expect(page.locator(".opinion")).to_contain_text("X 100%")
    for reading, text in [("Value", "100"), ("Best line", "1")]:
        press(page, reading)
        badge = page.locator(".badge").last
        expect(badge).to_have_text(text)
        assert [badge.locator("circle").get_attribute(key) for key in ("cx", "cy")] == ["2", "0"]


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
    expect(page.locator(".runs tr", has_text="1 of 2")).to_contain_text("live")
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
    page.get_by_role("link", name="Watch").click()
    press(page, "Suites")
    choose(page, Suite="tic-tac-toe", Group="move-2 (9)")
    expect(page.locator(".pager")).to_contain_text("1 to 9 of 9: 9 solved")
    page.locator(".gallery > button").first.click()
    expect(page.locator(".comment")).to_have_text("Good: b2")


def test_without_the_token_the_page_says_so(page, site):
    page.goto(site.partition("#")[0])
    expect(page.locator("#alert")).to_contain_text("token is missing")


def test_a_new_tab_needs_no_token_in_its_address(browser, site):
    with browser.new_context() as context:
        for address in (site, site.partition("#")[0]):
            (tab := context.new_page()).goto(address)
            expect(tab.locator("main > *")).to_be_visible(timeout=120_000)
