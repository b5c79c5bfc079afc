"""The Analyse view, in a browser."""

import io
import json
from pathlib import Path

import chess.pgn
import pytest
from playwright.sync_api import expect

from support import MARKUP
from support.page import (
    PHONE,
    choose,
    click,
    fits,
    moves,
    open_text,
    pixel,
    press,
    saved,
    type_move,
)

CURRENT = ".move[aria-current]"


def settled(page, status):
    expect(page.locator(".status")).to_contain_text(status)
    expect(page.locator(".opinion:not(.busy)")).to_be_visible()


def go_to(page, ply):
    expect(page.get_by_label("Move", exact=True)).to_be_enabled()
    page.get_by_label("Move", exact=True).fill(str(ply))
    settled(page, f"after {ply} of")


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


def test_a_promotion_is_chosen_and_mates(page, site):
    page.goto(site)
    open_text(page, "6nb/5Ppk/6pp/8/8/8/8/K7 w - - 0 1")
    expect(page.locator(".status")).to_have_text("White to move")
    moves(page)
    click(page, (5, 1), (5, 0))
    expect(page.locator(".choice button")).to_have_count(4)
    press(page, "f8=N#")
    expect(page.locator(".status strong")).to_have_text("White wins")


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
    expect(page.locator(".moves .variation .move")).to_have_text(["A5"])
    press(page, "Back to the game")
    expect(page.locator(CURRENT)).to_have_text("C3")
    expect(page.locator(".moves .move")).to_have_text(["C3", "D2", "A5", "B4"])


def test_a_variation_may_start_where_a_file_goes_on_past_a_draw(page, site):
    page.goto(site)
    open_text(page, "1. Nf3 Nf6 2. Ng1 Ng8 3. Nf3 Nf6 4. Ng1 Ng8 5. e4 e5")
    expect(page.locator(".moves .move")).to_have_count(10)
    page.get_by_label("Move", exact=True).fill("8")
    expect(page.locator(".status")).to_contain_text("after 8")
    expect(page.locator(".opinion:not(.busy) table")).to_be_visible()
    click(page, (3, 6), (3, 4))
    expect(page.locator(".variation .move")).to_have_text("d4")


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


def test_variations_survive_the_game_s_own_move_a_reload_clear_and_saving(page, site):
    head = '[Event "Club"]\n[Date "2020.01.02"]\n[Result "0-1"]\n[Termination "time forfeit"]\n\n'
    page.goto(site)
    open_text(page, head + "1. e4 {King's pawn} e5 (1... c5 2. Nf3 (2. c3) d6) 2. Nf3 Nc6 0-1")
    go_to(page, 2)
    type_move(page, "f4")
    settled(page, "after 3 of 3")
    press(page, "Comment")
    page.get_by_label("Comment").fill("Mine")
    page.get_by_role("button", name="Back", exact=True).click()
    settled(page, "after 2 of")
    type_move(page, "Nf3")
    settled(page, "after 3 of 4")
    page.keyboard.press("End")
    settled(page, "0-1, after 4 of 4")
    type_move(page, "Bb5")  # after the game's end, so it is no move of the game
    settled(page, "after 5 of 5")
    tree = ["e4", "e5", "c5", "Nf3", "c3", "d6", "Nf3", "f4", "Nc6", "Nc6", "Bb5"]
    page.reload()
    expect(page.locator(".moves .move")).to_have_text(tree)
    expect(page.locator(CURRENT)).to_have_text("Bb5")
    numbers = page.locator(".move").evaluate_all("all => all.map(move => move.dataset.number)")
    assert numbers[:6] == ["1.", "", "1...", "2.", "2.", "2..."]
    press(page, "Clear")
    expect(page.locator(".moves")).to_contain_text("No moves yet")
    choose(page, Open_games="Club, 2020.01.02, 0-1")
    expect(page.locator(".moves .move")).to_have_text(tree)

    game = chess.pgn.read_game(io.StringIO(text := saved(page).read_text()))
    assert text.startswith(head)
    assert game.accept(chess.pgn.StringExporter(columns=None, headers=False)) == (
        "1. e4 { King's pawn } 1... e5 ( 1... c5 2. Nf3 ( 2. c3 ) 2... d6 ) "
        "2. Nf3 ( 2. f4 { Mine } ) 2... Nc6 ( 2... Nc6 3. Bb5 ) 0-1"
    )


def test_a_file_in_the_browser_s_store_opens(page, site):
    nodes = [{"parent": -1}, {"parent": 0, "actions": [4], "name": "b2", "player": 0}]
    file = {"id": 1, "name": "", "skipped": [], "edited": True, "number": 0, "node": 1}
    store = """(file) => new Promise((resolve) => {
        indexedDB.open("azero").onsuccess = ({ target }) => {
            const transaction = target.result.transaction("files", "readwrite");
            transaction.objectStore("files").put(file);
            transaction.oncomplete = () => resolve();
        };
    })"""
    page.goto(site)
    expect(page.locator("main > .table")).to_be_visible()
    page.evaluate(store, file | {"studies": [{"game": "tic_tac_toe", "nodes": nodes}]})
    page.goto(f"{site.partition('#')[0]}?reloaded#analyse?file=1")
    expect(page.locator(CURRENT)).to_have_text("b2")


def test_a_review_finds_the_move_that_lost_and_shows_the_better_line(page, site):
    page.goto(site)
    game = {"format": 1, "game": "tic_tac_toe", "start": "", "actions": [0, 8, 2, 4, 1]}
    open_text(page, json.dumps(game | {"players": "ab", "returns": [1, -1], "ending": "finished"}))
    settled(page, "after 0 of 5")
    choose(page, Strength="2,048 simulations")
    press(page, "Review the game")
    expect(page.locator(".review")).to_contain_text("2,048 simulations")
    page.reload()
    # Only the centre holds a draw against a corner, and after that O has nothing left to lose.
    expect(page.locator(".worst button")).to_have_count(1)
    marks = page.locator(".move").evaluate_all("all => all.map(move => move.dataset.mark)")
    assert marks == ["", "??", "", "", ""]
    page.locator(".values circle").click()
    expect(page.locator(".verdict")).to_contain_text("Played c3?? (0%), better b2")
    page.locator(".review .line").click()
    expect(page.locator(f".variation {CURRENT}")).to_have_text("b2")
    page.keyboard.press("ArrowUp")
    expect(page.locator(CURRENT)).to_have_text("c3")
    (blunder,) = [node for node in json.loads(saved(page).read_text())["tree"] if "mark" in node]
    assert "better b2" in blunder["comment"]


def test_with_the_policy_alone_values_are_values_and_the_played_move_has_one(page, site):
    page.goto(site)
    open_text(page, "1. f3 e5 2. g4 Qh4#")
    go_to(page, 3)
    choose(page, Strength="policy alone")
    press(page, "Value")
    played = page.locator(".candidates tr", has=page.locator(".played"))
    expect(played.locator("td[data-title=Visits]")).to_have_text("0")
    expect(played.locator("td[data-title=Value]")).to_have_text("100%")
    expect(page.locator(".badge", has_text="100")).to_have_count(1)
    frame = page.locator(".marks .played")
    assert [frame.get_attribute(key) for key in "xy"] == ["6.53", "3.53"]  # around h4

    page.get_by_label("Strength").focus()
    page.keyboard.press("ArrowRight")  # which steps, and leaves the menu alone
    settled(page, "Black wins")
    expect(page.get_by_label("Strength")).to_have_value("0")
    check = page.locator(".check")
    assert [check.get_attribute(key) for key in ("cx", "cy")] == ["4", "7"]


def test_a_counted_game_of_go_is_scored_without_its_dead_stones(page, site):
    """Black has three columns of seven, and one dead stone in White's four."""
    page.goto(site)
    open_text(page, "(;SZ[7]KM[0.5]AB[ca:cg][ab:bb][af:bf][fd]AW[da:dg][eb:gb][ef:gf];B[];W[])")
    go_to(page, 2)
    expect(page.locator(".status strong")).to_have_text("White wins")
    expect(page.locator(".opinion")).to_contain_text("without 1 dead stone, White leads by 7.5")
    expect(page.locator(".dead circle")).to_have_count(1)
    assert "RE[" not in saved(page).read_text()  # a file's root stays as it was


def test_a_game_of_go_goes_on_past_two_moves_for_each_point(page, site):
    page.goto(site)
    open_text(page, "(;SZ[2]KM[0];B[aa];W[];B[ab];W[];B[ba];W[bb];B[aa];W[])")
    go_to(page, 8)
    expect(page.locator(".status strong")).to_have_text("Black to move")
    expect(page.get_by_role("button", name="pass", exact=True).first).to_be_enabled()


def test_null_moves_epd_and_faults_in_pasted_text(page, site):
    page.goto(site)
    open_text(page, "1. e4 -- 2. d4 Ke4 3. c4")
    go_to(page, 3)
    expect(page.locator(".moves button.move")).to_have_text(["e4", "--", "d4"])
    expect(page.locator(".notes")).to_contain_text("'Ke4' is not a legal move")
    open_text(page, '4k3/8/8/8/8/8/8/R3K3 w Q - bm Ra8+; id "rook";')
    expect(page.locator(".notes h3")).to_have_text("rook")
    press(page, "Open")
    page.get_by_label("Text to open").fill("(;SZ[9];B[cc")
    press(page, "Open the text")
    expect(page.locator("dialog .bad")).to_contain_text("As .sgf: game 1: it is cut short")
    expect(page.locator("dialog .bad")).not_to_contain_text("FEN")


@pytest.mark.parametrize(
    ("fen", "move", "reason"),
    [
        ("4k3/8/8/8/8/8/4r3/4K3 w - - 0 1", "Kxe2", "enough material"),
        ("4k3/8/8/8/8/8/8/R3K3 w - - 99 80", "Ra2", "fifty-move rule"),
    ],
)
def test_a_draw_has_its_reason(page, site, fen, move, reason):
    page.goto(site)
    open_text(page, fen)
    settled(page, "White to move")
    type_move(page, move)
    expect(page.locator(".opinion")).to_contain_text(reason)


def test_a_double_click_makes_one_move(page, site):
    page.goto(site)
    page.get_by_role("link", name="Analyse").click()
    choose(page, Game="Connect Four")
    expect(page.locator(".spot.live")).to_have_count(7)
    page.mouse.move(*pixel(page, 3, 0))
    for count in (1, 2):  # the second comes after the board is ready for it
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settled(page, "after 1 of 1")
    click(page, (0, 0))
    expect(page.locator(".moves .move")).to_have_text(["4", "1"])


def test_a_finger_drags_a_piece(browser, site):
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        (page := context.new_page()).goto(site)
        open_text(page, "1. e4")
        settled(page, "after 0 of 1")
        finger = context.new_cdp_session(page)
        for kind, y in [("touchStart", 6), ("touchMove", 5), ("touchMove", 4), ("touchEnd", None)]:
            points = [dict(zip("xy", pixel(page, 3, y), strict=True))] if y else []
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        expect(page.locator(CURRENT)).to_have_text("d4")


def test_a_variation_is_promoted_and_a_move_deleted_in_an_sgf_file(page, site):
    page.goto(site)
    open_text(page, "(;SZ[5]BR[2k];B[cc]TR[cc](;W[dd];B[bb])(;W[aa]C[odd]))")
    go_to(page, 1)
    type_move(page, "B2")
    settled(page, "after 2 of 2")
    press(page, "Promote")
    expect(page.locator(".variation .move")).to_have_text(["D2", "B4", "A5"])
    page.locator(".move", has_text="B4").click()
    settled(page, "after 3 of 3")
    press(page, "Delete move")
    expect(page.locator(CURRENT)).to_have_text("D2")
    text = "".join(saved(page).read_text().split())
    assert text == "(;SZ[5]BR[2k]CA[UTF-8];B[cc]TR[cc](;W[bd])(;W[dd])(;W[aa]C[odd]))"
    page.on("dialog", lambda question: question.accept())
    press(page, "Clear")
    expect(page.locator(".moves")).to_contain_text("No moves yet")
    page.get_by_label("Open games").select_option(index=1)
    expect(page.locator(CURRENT)).to_have_text("D2")
    press(page, "Close")
    expect(page.get_by_label("Open games")).to_have_count(0)
