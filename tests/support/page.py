"""Using the page as a person does. Boards are clicked where a person would click them."""

from pathlib import Path

from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}
AWAITING = ".spot.live, .offboard button:enabled, .status strong:text-matches('win|lose|Draw')"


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


def type_move(page, move):
    page.get_by_label("Type a move").fill(move)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Type a move")).to_be_empty()


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
