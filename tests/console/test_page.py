"""The page, as a user drives it."""

import json
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from harness import Serve, Server, eventually
from harness.events import QUEUE, api_destination, rule
from harness.receiver import Receiver

Console = Callable[[Server], Page]

MARKUP = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"
RULES = """
rules:
  - name: big
    pattern: {source: [shop], detail: {total: [{numeric: [">", 100]}]}}
    targets:
      - {id: log, to: "file:out/big.jsonl"}
      - id: note
        to: file:out/notes.txt
        input_transformer: {paths: {total: $.detail.total}, template: '"worth <total>"'}
  - {name: refunds, pattern: {detail-type: [Refund]}}
  - {name: pass-on, pattern: {source: [eu]}, targets: [to: "bus:europe"]}
  - {name: everything, bus: europe, all_events: true}
  - name: blocked
    pattern: {source: [blocked]}
    targets: [{id: disk, to: "file:wall/out.jsonl"}]
"""


def shop(serve: Serve, folder: Path, *flags: str, **env: str) -> Server:
    """A server with RULES. Targets in wall/ fail until that file is removed."""
    (folder / "rules.yaml").write_text(RULES)
    (folder / "wall").touch()
    return serve("-r", "rules.yaml", *flags, **env)


def event(kind: str, source: str = "shop", **detail: object) -> str:
    return json.dumps({"source": source, "detail-type": kind, "detail": detail})


def ingest(server: Server, *events: str) -> None:
    reply = server.http("POST", "/buses/default/events", "\n".join(events).encode())
    assert reply.json()["accepted"] == len(events)


def rows(page: Page) -> Locator:
    return page.get_by_role("listbox").get_by_role("option")


def titles(page: Page) -> Locator:
    return rows(page).locator("b")


def detail(page: Page) -> Locator:
    return page.get_by_role("region", name="Selected")


def go(page: Page, view: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.get_by_role("main", name=view)).to_be_visible()


def press(page: Page, button: str) -> None:
    page.get_by_role("button", name=button).click()


def test_tail_shows_rules_payloads_and_outcomes(
    serve: Serve, tmp_path: Path, console: Console
) -> None:
    server = shop(serve, tmp_path, "--capture")
    events = server.client()
    events.put_rule(Name="queued", EventPattern='{"source":["shop"]}')
    events.put_targets(Rule="queued", Targets=[{"Id": "q", "Arn": QUEUE, "InputPath": "$.detail"}])
    page = console(server)
    expect(page.get_by_text("Waiting for events")).to_be_visible()

    order = '{"total":250.50,"9":12345678901234567890}'
    events.put_events(Entries=[{"Source": "shop", "DetailType": "Order", "Detail": order}])
    expect(rows(page).locator(".chip")).to_have_text(["✓big", "◆queued"])
    log, note, queue = detail(page).locator(".delivery").all()
    expect(log).to_contain_text("the payload is the event, unchanged")
    expect(note.locator("pre")).to_have_text('"worth 250.50"')
    expect(queue).to_contain_text(f"{QUEUE}◆captured")
    expect(queue.locator("pre")).to_have_text('{ "total": 250.50, "9": 12345678901234567890 }')

    # The selection follows the newest event only until the user picks one.
    ingest(server, event("Refund"))
    expect(detail(page).locator("h2")).to_have_text("Refund")
    rows(page).last.click()
    ingest(server, event("Refund"))
    expect(rows(page)).to_have_count(3)
    expect(detail(page).locator("h2")).to_have_text("Order")


def test_tail_follows_retries(serve: Serve, receiver: Receiver, console: Console) -> None:
    server = serve("--allow-private-targets")
    events = server.client()
    rule(events, "hook", api_destination(events, receiver.url))
    page = console(server)
    receiver.status = 503
    ingest(server, event("Order"))
    expect(rows(page)).to_contain_text("hook: retrying")
    expect(detail(page)).to_contain_text("HTTP 503")
    receiver.status = 200
    expect(detail(page)).to_contain_text("delivered")
    expect(detail(page)).to_contain_text(f"{len(receiver.requests)} attempts")
    expect(detail(page)).not_to_contain_text("HTTP 503")


def test_tail_filters_pauses_and_reconnects(serve: Serve, tmp_path: Path, console: Console) -> None:
    server = shop(serve, tmp_path)
    page = console(server)
    ingest(server, event("Refund"), event("Stray"), event("Abroad", "eu"))
    expect(titles(page)).to_have_text(["Abroad", "Abroad", "Stray", "Refund"])

    page.get_by_label("Only unmatched").check()
    expect(titles(page)).to_have_text(["Stray"])
    ingest(server, event("Refund"), event("Lost"))
    expect(titles(page)).to_have_text(["Lost", "Stray"])
    page.get_by_role("combobox", name="Bus").select_option("europe")
    expect(page.get_by_text("No event passes the filter yet")).to_be_visible()
    page.get_by_label("Only unmatched").uncheck()
    expect(detail(page)).to_contain_text("europe, forwarded from another bus")
    page.get_by_role("combobox", name="Bus").select_option("")

    page.get_by_label("Filter").fill('{"detail-type":"L"}')
    expect(page.locator("#tail-fault")).to_contain_text('write ["L"]')
    page.get_by_label("Filter").fill('{"detail-type":[{"prefix":"L"}]}')
    expect(titles(page)).to_have_text(["Lost"])
    press(page, "Pause")
    ingest(server, event("Other"), event("Later"))
    expect(page.get_by_role("button", name="Resume (1 new)")).to_be_visible()
    expect(titles(page)).to_have_text(["Lost"])
    press(page, "Resume")
    expect(titles(page)).to_have_text(["Later", "Lost"])

    assert server.stop() == 0
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    server.start()
    expect(page.locator("#connection")).to_have_text("Connected")
    ingest(server, event("Other"), event("Last"))
    expect(titles(page)).to_have_text(["Last", "Later", "Lost"])
    press(page, "Clear")
    press(page, "Show all events")
    expect(page.get_by_text("Waiting for events")).to_be_visible()


def test_tail_says_when_it_samples(serve: Serve, tmp_path: Path, console: Console) -> None:
    server = shop(serve, tmp_path)
    page = console(server)
    ingest(server, *[event("Flood")] * 5000)
    expect(page.locator("#tail-sampling")).to_contain_text("some events from before then")
    expect(rows(page)).to_have_count(500)


def test_from_a_miss_to_a_match_by_keyboard(serve: Serve, tmp_path: Path, console: Console) -> None:
    server = shop(serve, tmp_path)
    page = console(server)
    ingest(server, event("Refund"), event("Order", total="250"), event("Refund"))
    expect(rows(page)).to_have_count(3)

    def tab_to(wanted: Locator) -> None:
        expect(wanted).to_be_visible()
        for _ in range(20):
            page.keyboard.press("Tab")
            if wanted.and_(page.locator(":focus")).count():
                return
        raise AssertionError(f"Tab never reaches {wanted}")

    tab_to(page.get_by_role("listbox"))
    page.keyboard.press("Home")
    page.keyboard.press("ArrowDown")
    tab_to(page.get_by_role("button", name="Why did no rule match?"))
    page.keyboard.press("Enter")
    nearest = detail(page).locator(".card").first
    expect(nearest).to_contain_text("big 1 of 2 conditions not met")
    expect(nearest).to_contain_text("the value is a string, and the pattern wants it without")
    tab_to(nearest.get_by_role("button"))
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("No match")

    tab_to(page.get_by_role("textbox", name="Event"))
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text('{\n"source": "shop",\n"detail": {"total": 250.0, "to": "a b"}}')
    expect(page.locator("#verdict")).to_have_text("Match 2 conditions met")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("link", name="See it in the live tail"))
    page.keyboard.press("Enter")
    expect(rows(page).first).to_contain_text("✓big")
    written = (tmp_path / "out/big.jsonl").read_text()
    assert written == '{"source":"shop","detail":{"total":250.0,"to":"a b"}}\n'


def test_playground_shows_faults_and_lint(server: Server, console: Console) -> None:
    page = console(server)
    go(page, "Playground")
    expect(page.locator("#verdict")).to_have_text("Match 3 conditions met")
    pattern, text = (page.get_by_role("textbox", name=name) for name in ("Pattern", "Event"))

    pattern.fill('{\n  "é": "shop"\n}')
    expect(page.locator("#pattern-fault")).to_contain_text("Line 2, column 8: é: a value needs [ ]")
    pattern.fill('{"detail_type": ["Order Placed"]}')
    expect(page.get_by_role("list", name="Lint findings")).to_contain_text("misspelt-key")
    expect(page.get_by_role("table")).to_contain_text('the event spells it "detail-type"')
    text.fill('{"a": }')
    expect(page.locator("#event-fault")).to_contain_text("Line 1, column 7")
    expect(page.get_by_role("button", name="Put on bus")).to_be_disabled()
    expect(page.get_by_role("list", name="Lint findings")).to_contain_text("misspelt-key")


def test_dead_letters_are_paged_and_redriven(
    serve: Serve, tmp_path: Path, console: Console
) -> None:
    server = shop(serve, tmp_path)
    page = console(server)
    go(page, "Dead letters")
    expect(page.get_by_text("No dead letters")).to_be_visible()
    go(page, "Live tail")
    ingest(server, *[event("Order", "blocked", n=n) for n in range(60)])
    expect(rows(page).locator(".chip.bad")).to_have_count(60)
    eventually(lambda: len(server.dead_letters()) == 60)

    go(page, "Dead letters")
    expect(rows(page)).to_have_count(50)
    expect(detail(page)).to_contain_text("Not a directory")
    expect(detail(page)).to_contain_text('"n": 59')
    press(page, "Older")
    expect(rows(page)).to_have_count(10)
    expect(detail(page)).to_contain_text('"n": 9')

    (tmp_path / "wall").unlink()
    press(page, "Redrive this letter")
    expect(page.get_by_role("button", name="Redrive all 59 letters")).to_be_visible()
    assert sorted(letter["event"]["detail"]["n"] for letter in server.dead_letters()) == [
        n for n in range(60) if n != 9
    ]
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Redrive all")
    expect(page.get_by_text("No dead letters")).to_be_visible()
    go(page, "Live tail")
    expect(rows(page).locator(".chip.good")).to_have_count(60)
    assert len((tmp_path / "wall/out.jsonl").read_text().splitlines()) == 60


def test_markup_stays_text(server: Server, console: Console) -> None:
    events = server.client()
    events.put_rule(Name="hit", EventPattern='{"source":[{"exists":true}]}')
    events.put_rule(Name="miss", EventPattern=json.dumps({MARKUP: [MARKUP]}))
    # Once nothing captures it, this target fails with an error that quotes its service.
    target = {"Id": "t", "Arn": f"arn:aws:{MARKUP}:us-east-1:000000000000:x"}
    assert events.put_targets(Rule="hit", Targets=[target])["FailedEntryCount"] == 0
    server.stop()
    to_file = {"to": "file:out", "input_path": "$.source"}
    copy = {"name": "copy", "all_events": True, "targets": [to_file]}
    (server.folder / "rules.jsonl").write_text(json.dumps(copy))
    server.start("-r", "rules.jsonl")
    page = console(server)
    dialogs: list[str] = []
    page.on("dialog", lambda dialog: dialogs.append(dialog.message))

    def check(*places: Locator) -> None:
        for place in places:
            expect(place).to_contain_text(MARKUP)
        expect(page.locator("main img, main script")).to_have_count(0)

    ingest(server, event(MARKUP, MARKUP, **{MARKUP: MARKUP}))
    press(page, "Why did other rules miss?")
    shown = detail(page)
    check(titles(page), shown.locator("h2"), shown.locator("table"), shown.locator("pre").last)
    failed = shown.locator(".delivery", has_text="dead letter")
    check(failed.locator("code"), failed.locator(".cause"), shown.locator(".delivery pre"))
    press(page, "Try in playground")
    check(page.locator("#conditions"))
    page.get_by_role("textbox", name="Pattern").fill(json.dumps({"a": [{MARKUP[:30]: 1}]}))
    expect(page.locator("#pattern-fault")).to_contain_text(MARKUP[:30])
    eventually(server.dead_letters)
    go(page, "Dead letters")
    check(rows(page), detail(page).locator(".notice"), detail(page).locator("pre"))
    assert dialogs == []

    # Were a script to try, the policy would stop it.
    other = page.context.new_page()
    other.goto(page.url)
    attempt = "try { document.body.innerHTML = '<b>' } catch (error) { error.message }"
    assert "TrustedHTML" in other.evaluate(attempt)


def test_token_is_asked_for(serve: Serve, page: Page) -> None:
    server = serve(SHIWAKE_KEYS="id:secret", SHIWAKE_TOKEN="sesame")
    page.goto(f"{server.url}/console/#playground")
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The server refused that token.")
    page.get_by_label("Token", exact=True).fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#connection")).to_have_text("Connected")
    page.reload()
    press(page, "Put on bus")
    expect(page.locator("#put-result")).to_contain_text("Put on default")


def test_it_follows_the_colour_scheme(server: Server, console: Console) -> None:
    page = console(server)
    page.emulate_media(color_scheme="light")
    expect(page.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("header")).to_have_css("background-color", "rgb(25, 28, 35)")


def test_many_rules(serve: Serve, tmp_path: Path, console: Console) -> None:
    def line(n: int) -> str:
        return json.dumps({"name": f"r{n}", "pattern": {"source": [f"tenant-{n}", "all"]}})

    (tmp_path / "rules.jsonl").write_text("\n".join(map(line, range(100_000))))
    server = serve("-r", "rules.jsonl")
    page = console(server)
    expect(page.get_by_role("combobox", name="Bus")).to_contain_text("default (100,000 rules)")
    ingest(server, event("One", "tenant-7 "), event("All", "all"))
    expect(rows(page).first).to_contain_text("+99,997")
    expect(detail(page).locator(".card")).to_have_count(50)

    rows(page).last.click()
    press(page, "Why did no rule match?")
    expect(detail(page)).to_contain_text("99,990 more rules not shown")
    page.get_by_role("searchbox").fill("r7777")
    expect(detail(page)).to_contain_text("1 more rule not shown")
    expect(detail(page).locator("h4").first).to_contain_text("r7777 1 of 1")
