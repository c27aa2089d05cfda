"""The reports, in headless Chromium: on a desk, on a phone and on paper."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from machinery import running
from playwright.sync_api import expect
from rig import KNOWN, record, write_wav

from bearingdx import Facts, __version__
from bearingdx.diagnosis.answer import answer
from bearingdx.diagnosis.fleet import Outcome
from bearingdx.diagnosis.result import SpeedCurve
from bearingdx.diagnosis.sources import Source
from bearingdx.diagnosis.views import Peaks, Wave, points_for
from bearingdx.report import trends
from bearingdx.report.diagnoses import diagnosis_page

HOSTILE = "<img src=x onerror=alert(1)>"
SPAN = "plot => plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]"


def show(page, name="a.html"):
    page.goto(Path(name).absolute().as_uri())
    return drawn(page)


def drawn(page):
    is_drawn = "plot => !plot.checkVisibility() || plot.querySelector('[viewBox].main-svg')"
    page.wait_for_function(f"[...document.querySelectorAll('.plot')].every({is_drawn})")
    return page.locator(".plot:visible")


def traces(page, title):
    return page.locator(f".plot[aria-label^='{title}']:visible").first.evaluate("plot => plot.data")


@pytest.fixture
def route(cli, tmp_path):
    """Fourteen faults, a sound machine and a lost file."""
    write_wav(tmp_path / "sound.wav", "healthy", seconds=1)
    write_wav(tmp_path / "bad.wav", "outer_race", seconds=1, severity=8)
    lines = ["file,machine,point,time", "sound.wav,Fan,DE,", "gone.wav,Mill,DE,", f"bad.wav,{HOSTILE},</script>,"]
    Path("north.csv").write_text("\n".join([*lines, *(f"bad.wav,Pump {n},DE,14.03.2026" for n in range(13))]))
    assert cli("diagnose", "--route", "north.csv", *KNOWN, "--report", "a.html").status == 1


def test_one_report_stands_alone_zooms_and_prints_whole(cli, page, tmp_path):
    path = write_wav(tmp_path / "pump.wav", "inner_race", seconds=4)
    cli("diagnose", path, *KNOWN, "--unit", "g", "--group", 2, "--support", "rigid", "--report", "a.html")
    plots, text = show(page), page.inner_text("main")
    assert page.inner_text("h2") == "Inner-race fault" and page.title().startswith(
        f"Bearing diagnosis: pump.wav, {date.today()}"
    )
    for part in ("What to do", __version__, "9 elements, BPFO 3.585, BPFI 5.415", "group 2, rigid", "D from 4.5"):
        assert part in text

    low, high = traces(page, "Waveform")
    assert high["fill"] == "tonexty" and (np.array(low["y"]) <= np.array(high["y"]) + np.ptp(high["y"]) / 100).all()

    box, before = plots.first.locator(".nsewdrag").first.bounding_box(), plots.first.evaluate(SPAN)
    page.mouse.move(box["x"] + 100, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 50, steps=3)
    page.mouse.up()
    assert plots.first.evaluate(SPAN) < before / 2

    page.evaluate(
        """addEventListener("beforeprint", () => window.onPaper =
            [...document.querySelectorAll(".main-svg")].map(svg => +svg.getAttribute("width")))"""
    )
    assert page.pdf(format="A4").startswith(b"%PDF") and max(page.evaluate("onPaper")) <= (210 - 2 * 14) / 25.4 * 96
    page.emulate_media(media="print")
    page.add_style_tag(content="main { width: 500px; margin: 0 }")  # narrower paper, before any redrawing
    assert max(svg.bounding_box()["width"] for svg in page.locator(".main-svg").all()) <= 500


def test_cursors_stand_on_the_lines_found_and_velocity_reads_true(page, tmp_path):
    facts, fault = Facts(rpm=1797, bearing="6205"), record("inner_race", seconds=4)
    samples = fault.samples + running({1: 18}, rpm=1797, rate=12_000, seconds=4, hiss=0).samples
    found = answer(replace(fault, samples=samples), facts, points=points_for(1))
    seen = found.evidence["inner_race"]
    slipped = replace(seen, expected_hz=1.02 * seen.found_hz, sidebands_hz=[seen.found_hz - 29.95])
    curve = SpeedCurve(np.array([0.0, 4.0]), np.array([1700.0, 1900.0]))
    found = replace(found, evidence=found.evidence | {"inner_race": slipped}, speed_curve=curve)
    (tmp_path / "a.html").write_text(diagnosis_page([Outcome(Source(Path("a.wav"), facts), found)]), "utf-8")
    show(page, tmp_path / "a.html")

    *cursors, spectrum = traces(page, "Envelope")
    bold = next(trace for trace in cursors if trace.get("line", {}).get("width") == 5)
    hz, depth = np.array(spectrum["x"]), np.array(spectrum["y"])
    assert bold["x"][0] == pytest.approx(hz[(depth * (np.abs(hz - 162) < 10)).argmax()], abs=0.3)
    assert "inner-race sidebands" in page.locator(".plot[aria-label^=Envelope]").text_content()

    velocity = traces(page, "Velocity")[-1]
    peak, mm_s = int(np.argmax(velocity["y"])), found.levels.once_per_revolution
    assert (velocity["y"][peak], *velocity["customdata"][peak]) == pytest.approx(
        (mm_s, 1, mm_s * 2**0.5 / 25.4), rel=0.05
    )
    assert re.search("in/s peak", page.locator(".plot[aria-label^=Velocity]").text_content())
    assert traces(page, "Speed")[0]["y"][-1] == 1900


def test_thinning_keeps_every_peak_in_its_place():
    values = np.random.default_rng(0).random(10_007)
    values[[3, 5000, 10_006]] = 5
    peaks = Peaks.of(values, 0.5, 1000).thinned(300)
    assert len(peaks.hz) <= 300 and peaks.hz[peaks.values == 5].tolist() == [1.5, 2500, 5003]
    wave = Wave.of(values - 1, 100, 1000).thinned(300)
    assert (wave.high == 4).sum() == 3 and wave.low.min() == np.float32(values.min() - 1) and len(wave.low) <= 150


def test_a_route_opens_with_what_to_do_and_every_row_with_its_evidence(route, page):
    show(page)
    assert [int(count) for count in page.locator(".counts b").all_inner_texts()] == [14, 0, 0, 0, 1, 1]
    assert page.locator(".actions strong").all_inner_texts() == [HOSTILE, *(f"Pump {n}" for n in range(13))]
    assert page.locator(".row summary strong").all_inner_texts()[-2:] == ["Mill", "Fan"]
    assert page.inner_text("h1") == "Bearing diagnosis: north" and page.locator("img").count() == 0

    page.locator(".actions a").last.click()
    expect(page.locator("#r13 summary")).to_be_in_viewport()
    assert "outer-race 107." in drawn(page).first.text_content() and "14.03.2026" in page.inner_text("#r13")
    page.click("text=Close all")
    page.click("#r15 summary")
    assert "expected" in drawn(page).first.text_content() and page.locator("#r13 .plot").first.is_hidden()


def test_on_a_phone_verdicts_are_in_view_and_a_swipe_scrolls(route, phone):
    show(phone)
    for row in phone.locator(".row summary").all():
        assert row.bounding_box()["height"] < 110  # with a name that wraps
    phone.tap("#r1 summary")
    plot = drawn(phone).first
    plot.scroll_into_view_if_needed()
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    box, span, top = plot.bounding_box(), plot.evaluate(SPAN), phone.evaluate("scrollY")
    touch = phone.context.new_cdp_session(phone)
    for step in range(8):
        point = {"x": 200 + 4 * step, "y": box["y"] + 170 - 15 * step}
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    phone.wait_for_function(f"scrollY > {top + 50}")
    assert plot.evaluate(SPAN) == span


@pytest.mark.parametrize("rows", [600, 3 * 600])
def test_600_points_make_a_page_that_can_be_mailed(rows):
    facts = Facts(rpm=1797, bearing="6205")
    found = answer(record("inner_race", seconds=4), facts, points=points_for(600))
    html = diagnosis_page([Outcome(Source(Path(f"{n}.wav"), facts), found) for n in range(rows)])
    assert len(html.encode()) < 15e6 and html.count('aria-label="Envelope') == rows


@pytest.fixture
def plant(cli, tmp_path):
    """Eight visits to two machines. At the last one, the pump's outer race has failed."""
    lines = ["file,machine,time"]
    for day in range(8):
        for machine in ("Fan", HOSTILE):
            label, gain = ("outer_race", 3) if (machine, day) == (HOSTILE, 7) else ("healthy", 1)
            path = write_wav(tmp_path / f"{len(lines)}.wav", label, len(lines), gain, seconds=1)
            lines.append(f"{path.name},{machine},2026-03-{14 + day}")
    Path("plant.csv").write_text("\n".join(lines))
    return lambda: cli("trend", "--route", "plant.csv", *KNOWN, "--unit", "g", "--report", "a.html")


def test_a_trend_says_what_changed_and_a_point_opens_to_its_evidence(plant, page, phone):
    plant()
    plots = show(page)
    assert page.locator("#summary > .row > summary > :last-child").all_inner_texts()[1] == "No fault found"
    assert "Outer-race fault" in page.inner_text("#actions") and "Fan" not in page.inner_text("#overview")
    assert "From normal to alarm" in page.inner_text("#changes") and page.locator("img").count() == 0

    cited = plots.first.get_attribute("aria-label").lower()
    assert cited in page.inner_text("#h0 > div > p") and "alarm limit" in plots.first.text_content()
    waterfall = np.array(traces(page, "Spectra over time")[0]["z"])
    assert len(waterfall) == 8 and (waterfall[-1] - waterfall[0]).mean() > 6

    plots.first.scroll_into_view_if_needed()
    point = plots.first.locator(".point").nth(2).bounding_box()
    page.mouse.move(x := point["x"] + point["width"] / 2, y := point["y"] + point["height"] / 2)
    page.wait_for_selector(".hovertext")
    page.mouse.click(x, y)
    expect(page.locator("#h0-2 .main-svg").first).to_be_visible()
    assert "2026-03-16" in page.inner_text("#h0-2 .basis")

    show(phone)
    expect(phone.locator("#changes")).to_be_in_viewport()
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_a_long_trend_draws_the_snapshots_that_matter(plant, monkeypatch):
    monkeypatch.setattr(trends, "MOST_WITH_FIGURES", 5)
    plant()
    rows = re.findall(r'(?s)id="(h\d-\d)"(.*?)(?= id="h|$)', Path("a.html").read_text())
    assert len(rows) == 16 and [name for name, body in rows if "By itself" in body] == ["h0-7", "h0-6", "h0-5", "h1-7"]


def test_training_gets_curves_a_matrix_and_the_bearings_tested(cli, page, tmp_path):
    for seed, (name, label) in enumerate(((HOSTILE, "ball"), ("<b>good", "healthy"))):
        write_wav(tmp_path / "data" / name / "a.wav", label, seed)
    cli("train", "data", "--arch", "cnn-large", "--epochs", 2, "--report", "a.html")
    plots = show(page)
    assert plots.count() == 3 and "split by time" in page.inner_text("h2")
    assert set(plots.first.locator(".ytick").all_text_contents()) >= {HOSTILE, "<b>good"}
    assert "Tested on 2 pieces of signal" in page.inner_text("section")
    assert plots.last.evaluate("plot => plot.layout.yaxis.range[1]") == 100
