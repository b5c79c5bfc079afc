"""The Analyse view, in a browser."""

import json
from pathlib import Path

from playwright.sync_api import expect

from support import MARKUP
from support.page import PHONE, choose, click, fits, moves, open_text, press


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
