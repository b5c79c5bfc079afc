"""The page's start, and the Play view, in a browser."""

import json

import chess
import chess.pgn
import numpy as np
from playwright.sync_api import expect
from sgfmill import sgf, sgf_moves

from azero.plugins.registry import load_game
from support.models import random_model
from support.page import PHONE, choose, click, fits, moves, pixel, press, saved, start
from support.runs import made_up_run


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

    choose(page, You_play="O", Opponent="random")  # which is for the next game
    page.reload()
    expect(page.locator(".status")).to_have_text("O wins. You lose.")
    assert json.loads(saved(page).read_text())["players"] == ["You", "perfect"]
    press(page, "New game")
    expect(page.locator(".moves .heading")).to_have_text(["random", "You"])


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


def test_another_game_has_its_text_board_and_dice(page, site):
    start(page, site, Game="Pig", Opponent="random")
    expect(page.locator(".board pre")).to_contain_text("Scores")
    press(page, "roll")
    assert moves(page)[0] == "roll"
    assert moves(page)[1].startswith("Roll ")
    page.get_by_label("Type a move").fill("fold")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text("not a legal move")


def test_a_move_is_typed_in_any_of_the_game_s_notations(page, site):
    start(page, site, Game="Chess", Opponent="random")
    moves(page)
    page.get_by_label("Type a move").fill("g1f3")
    page.keyboard.press("Enter")
    expect(page.locator(".moves .move").first).to_have_text("Nf3")


def test_without_the_token_the_page_says_so(page, site):
    page.goto(site.partition("#")[0])
    expect(page.locator("#alert")).to_contain_text("token is missing")


def test_a_new_tab_needs_no_token_in_its_address(browser, site):
    with browser.new_context() as context:
        for address in (site, site.partition("#")[0]):
            (tab := context.new_page()).goto(address)
            expect(tab.locator("main > *")).to_be_visible(timeout=120_000)


def test_a_roll_is_listed_under_the_player_who_rolled(page, site):
    start(page, site, Game="Pig", Opponent="random")
    press(page, "roll")
    expect(page.locator(".turn").first.locator(".move").nth(1)).to_contain_text("Roll ")


def test_the_game_menu_loses_no_game(page, site):
    start(page, site, Game="Tic Tac Toe", Opponent="perfect")
    moves(page)
    click(page, (0, 0))
    assert moves(page) == ["a1", "b2"]
    page.get_by_label("Game", exact=True).focus()
    page.keyboard.press("ArrowUp")
    expect(page.locator(".moves")).to_contain_text("No moves yet")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".moves .move")).to_have_text(["a1", "b2"])


def test_a_run_opens_on_its_own_board(page, site, runs):
    run = made_up_run(runs / "short")
    run.config.write_text('game = "pig(winscore=20)"\n')
    random_model(load_game("pig(winscore=20)"), blocks=1).save(run.model)
    page.goto(site)
    page.get_by_role("link", name="Play").click()
    expect(page.get_by_label("Size")).to_have_value("pig(winscore=20)")
    choose(page, Size="3 players")  # where it cannot play
    expect(page.get_by_label("Opponent")).to_have_value("fixed mcts:sims=100")
    choose(page, Opponent="short (newest, step 0)")
    expect(page.get_by_label("Size")).to_have_value("pig(winscore=20)")
    choose(page, Strength="policy alone")
    press(page, "stop")
    expect(page.locator(".turn").nth(1)).to_be_visible()


def test_the_opponent_s_pass_is_announced(page, site):
    page.route("**/move?*", lambda route: route.fulfill(json={"action": 81}))
    start(page, site, Game="Go", Size="9x9", Opponent="random")
    moves(page)
    click(page, (4, 4))
    expect(page.locator(".status")).to_have_text("White passes. Your move")
    press(page, "pass")
    expect(page.locator(".status")).to_have_text("Black wins. You win.")
    assert sgf.Sgf_game.from_bytes(saved(page).read_bytes()).get_root().get("RE") == "B+73.5"


def test_the_server_answers_while_an_mcts_opponent_thinks(page, site):
    page.goto(site)
    script = """async () => {
        const { post } = await import("./api.js");
        let [thinking, answers] = [true, 0];
        const asked = { game: "go(board_size=13)", opponent: "mcts:sims=1000" };
        await post("move", { ...asked, opponent: "mcts:sims=20" });
        post("move", asked).finally(() => (thinking = false));
        for (; thinking; answers++) await fetch("base.css");
        return answers;
    }"""
    assert page.evaluate(script) > 5  # a search that held the interpreter would let in one or two


def test_a_game_without_a_board_of_its_own_gets_one_to_click(page, site):
    start(page, site, Game="Othello", Opponent="random")
    expect(page.locator(".spot.live")).to_have_count(4)
    expect(page.locator(".picture circle")).to_have_count(4)
    page.locator(".spot.live").first.click()
    assert moves(page)[0] == "d3"
    choose(page, Game="Shogi")
    expect(page.locator(".picture circle")).to_have_count(40)
    moves(page)
    click(page, (2, 6), (2, 5))
    assert moves(page)[0] == "7g7f"


def test_a_puzzle_is_played_alone_for_a_score(page, site):
    start(page, site, Game="2048")
    for number in range(1, 13):
        page.locator(".offboard button:enabled").first.click()
        expect(page.locator(".moves .move")).to_have_count(2 + 2 * number)
    expect(page.get_by_label("Opponent")).to_have_count(0)
    state = load_game("2048").replay(json.loads(saved(page).read_text())["actions"])
    tiles = [tile for tile in str(state).split() if tile != "0"]
    expect(page.locator(".board > svg text")).to_have_text(tiles)
    expect(page.get_by_text(f"Score: {state.returns()[0]:.0f}")).to_be_visible()


def test_the_opponent_has_all_the_other_seats(page, site):
    start(page, site, Game="Pig", Size="3 players", Opponent="hold", You_play="Player 1")
    expect(page.locator(".moves .heading")).to_have_text(["hold", "You", "hold"])
    expect(page.locator(".status")).to_have_text("Your move")
    game = json.loads(saved(page).read_text())
    assert load_game(game["game"]).replay(game["actions"]).current_player() == 1
