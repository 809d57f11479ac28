"""The page in Debian's Chromium. Every test also fails on a console error or a request."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from bulkhead.logs.importing import import_log
from bulkhead.paths import DATASETS
from bulkhead.results.report import write_report

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "Debian's chromium is not installed"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        no_names = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(executable_path=chromium, args=[no_names])


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    path, faults, requests = tmp_path / "report.html", [], []
    page = browser.new_page(offline=True)
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def opened(runs, *, figures=False):
        if not figures:  # they take most of the time, and have no behaviour
            monkeypatch.setattr("bulkhead.results.report.figures._draw", lambda *_: iter(()))
        write_report(runs, path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert faults == []
    assert requests == [path.as_uri()]


def listed(page):
    return [
        int(text.split()[1]) for text in page.locator("#index td.name:visible").all_inner_texts()
    ]


def aircraft(page):
    """(east, north) of each, from where it is drawn."""
    places = (each.get_attribute("transform") for each in page.locator(".aircraft").all())
    found = (re.findall(r"-?[\d.]+", each) for each in places)
    return [(float(x), -float(y)) for x, y in found]


def readings(page, name):
    return page.locator(f"[data-reading={name}]").all_inner_texts()


def bars(page, reel, lane, kind):
    """Where each bar starts, in thousandths of the window."""
    row = page.locator(".reel").nth(reel).locator(".lane", has_text=lane)
    return [float(x) for x in re.findall(r"M([\d.]+)", row.locator(kind).get_attribute("d"))]


def scrub(page, time_s):
    page.get_by_label("Guest time", exact=True).fill(str(time_s))


def test_filters_filter_and_combine(visit, make_pair, make_run):
    page = visit([*make_pair(), *make_pair("flight", name="crash"), make_run(complete=False)])
    form = page.locator("#filters")
    assert listed(page) == list(range(1, 10))
    assert not form.get_by_label("Clock").is_visible()  # they all have the same
    form.get_by_label("Verdict").select_option("breached")
    assert listed(page) == [1, 5]
    form.get_by_label("Attack").select_option("crash")
    assert listed(page) == [5]
    assert form.locator("output").inner_text() == "1 of 9"
    form.get_by_role("button", name="Clear").click()
    expect(form.locator("output")).to_have_text("9 of 9")

    form.get_by_label("Search").focus()
    page.keyboard.type("DRAIN baseline\n")
    assert listed(page) == [3, 4]
    form.get_by_label("Search").fill("")
    page.keyboard.press("Tab")
    page.keyboard.type("f")  # the kind
    assert listed(page) == [5, 6, 7, 8]
    page.get_by_role("link", name="run 7", exact=True).first.press("Enter")
    expect(page.locator(":target h3")).to_contain_text("crash")


def test_scrubbing_moves_the_aircraft_and_the_timeline(visit, make_pair):
    page = visit(make_pair("flight"))
    assert page.locator(".now").inner_text() == "2.00 s"  # it opens at the attack
    scrub(page, 0.41)  # between two samples of the truth
    assert aircraft(page) == [pytest.approx(m, abs=0.011) for m in ((0, 1.845), (2.46, 4.1))]
    assert readings(page, "up") == ["8.2 m", "8.2 m"]
    assert page.locator(".axis").first.inner_text().split()[::2] == ["0.160", "0.410", "0.660"]
    assert bars(page, 0, "pulse", ".turns") == [80, 280, 480, 680, 880]
    assert bars(page, 0, "pulse", ".misses") == []

    scrub(page, 3.02)
    assert readings(page, "north") == ["13.6 m", "30.2 m"]
    assert readings(page, "mode") == ["LAND", "LAND"]
    assert readings(page, "missed") == ["10", "0"]
    assert bars(page, 0, "pulse", ".turns") == []
    assert bars(page, 0, "pulse", ".misses") == [160, 360, 560, 760, 960]
    assert bars(page, 1, "pulse", ".turns") == [60, 260, 460, 660, 860]
    assert page.locator(".lane.running span").all_inner_texts() == ["all of Linux"] * 2
    page.get_by_label("Window").select_option("0.1")
    assert bars(page, 0, "pulse", ".misses") == [800]

    page.get_by_role("button", name="first critical miss").click()
    assert (page.locator(".now").inner_text(), readings(page, "missed")) == ("2.05 s", ["1", "0"])


def test_playing_follows_the_clock_and_the_keyboard(visit, make_pair):
    page = visit(make_pair("flight"))
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.get_by_label("Speed").select_option("1")
    slider, button = page.get_by_label("Guest time", exact=True), page.locator("[name=play]")
    for key, now in (("Home", 0), ("Shift+ArrowRight", 1), ("ArrowLeft", 0.95)):
        slider.press(key)
        assert slider.get_attribute("aria-valuetext") == f"{now:.2f} seconds"

    slider.press("Space")
    page.clock.run_for(1000)
    assert button.inner_text() == "Pause"
    assert aircraft(page)[1] == pytest.approx((6, 19.5), abs=0.2)  # to within a frame
    button.press("Enter")
    paused = aircraft(page)
    page.clock.run_for(500)
    assert aircraft(page) == paused

    page.get_by_label("Speed").select_option("20")
    button.click()
    page.clock.run_for(200)
    assert (button.inner_text(), aircraft(page)) == ("Play", [(0, 18), (0, 40)])


def test_hostile_names_stay_text_and_nothing_overflows(visit, make_run, make_attack):
    name = "</script><xmp id=x>'\"&amp;,\n=1"
    runs = [make_run("flight", victim=name, attacks=(make_attack(name),), commit=name), make_run()]
    page = visit(runs, figures=True)
    assert page.locator("#x, xmp").count() == 0
    assert page.locator(".lane span").first.text_content() == name
    page.locator("#filters").get_by_label("Attack").select_option(value=name)
    assert listed(page) == [1]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_spread_and_a_log_fit_a_phone_and_keep_names_as_text(visit, make_drawn, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    log = shutil.copy(DATASETS / "arducopter/3_disarm_in_flight.tlog", tmp_path / name)
    runs = [make_drawn(seed, 3.0 + seed, attack=name) for seed in range(6)]
    runs += [make_drawn(2, 0.0, "linux", name, breached=True), import_log(log, tmp_path / "runs")]
    page = visit(runs)
    assert page.locator("h2").first.text_content() == "Random worlds"
    assert page.locator("#by-attack td").first.text_content() == name
    assert page.locator("#logs h3").text_content().startswith(name)
    assert page.locator("figure:visible").count() == 4
    page.get_by_text("The 1 seed that both systems flew").click()
    expect(page.locator("#by-seed")).to_contain_text("5.00 m")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
