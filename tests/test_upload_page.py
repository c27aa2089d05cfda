"""The upload page, used more than once, in headless Chromium."""

import socket
import threading
import time

import numpy as np
import pytest
import uvicorn
from playwright.sync_api import expect
from rig import record, write_wav

from bearingdx.server.app import create_app


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = uvicorn.Server(uvicorn.Config(create_app(), log_level="error"))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        while not running.started and thread.is_alive():
            time.sleep(0.01)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        running.should_exit = True
        thread.join()


@pytest.fixture
def files(tmp_path):
    return {label: write_wav(tmp_path / f"{label}.wav", label, seconds=1) for label in ("inner_race", "healthy")}


def start(page, address, paths):
    expect.set_options(timeout=30_000)
    page.goto(address)
    page.set_input_files("[name=file]", paths)
    page.fill("[name=rpm]", "1797,5")
    page.fill("[name=bearing]", "6205")
    return page.frame_locator("iframe")


def test_one_file_after_another_each_gets_its_own_report(address, page, files):
    report = start(page, address, files["inner_race"])
    page.click("[type=submit]")
    expect(report.locator("h2")).to_have_text("Inner-race fault")

    page.set_input_files("[name=file]", files["healthy"])
    expect(page.locator("#files")).to_have_text("healthy.wav: 1 s at 12000 Hz, no unit")
    expect(page.locator("#result")).to_be_hidden()
    page.click("[type=submit]")
    expect(report.locator("h2")).to_have_text("No fault found")
    expect(report.locator(".main-svg").first).to_be_visible()

    report.locator(".plot").first.hover()
    with page.expect_download() as picture:
        report.locator(".modebar-btn").first.click()
    assert picture.value.path().read_bytes().startswith(b"\x89PNG")
    with page.expect_download() as saved:
        page.click("#save")
    assert saved.value.suggested_filename.startswith("healthy-2") and "No fault found" in saved.value.path().read_text()


def test_a_slow_earlier_answer_never_shows(address, page, files):
    held = []
    page.route("**/report", lambda route: held.append(route), times=1)
    report = start(page, address, files["healthy"])
    page.click("[type=submit]")
    page.set_input_files("[name=file]", files["inner_race"])
    page.click("[type=submit]")
    expect(report.locator("h2")).to_have_text("Inner-race fault")
    held[0].fulfill(body="<h2>No fault found</h2>", content_type="text/html")
    page.wait_for_timeout(200)
    expect(report.locator("h2")).to_have_text("Inner-race fault")


def test_it_asks_for_what_the_file_lacks_and_marks_the_field_at_fault(address, page, files, tmp_path):
    report = start(page, address, files["healthy"])
    expect(page.locator("[name=rate]")).to_be_hidden()
    np.save(tmp_path / "bare.npy", record("outer_race", seconds=1).samples)
    page.set_input_files("[name=file]", tmp_path / "bare.npy")
    expect(page.locator("#files")).to_contain_text("no rate")
    page.click("[type=submit]")
    expect(page.locator("[aria-invalid=true]")).to_have_attribute("name", "rate")
    assert "--" not in page.inner_text("#status") and "`" not in page.inner_text("#status")

    page.fill("[name=rate]", "12 kHz")
    page.click("#more summary")
    page.fill("[name=geometry]", "balls=9")
    page.click("#more summary")
    page.click("[type=submit]")
    expect(page.locator("[name=geometry][aria-invalid=true]")).to_be_focused()
    page.fill("[name=geometry]", "balls=9,ball=7.94,pitch=39.04")

    page.route("**/report", lambda route: route.abort(), times=1)
    page.click("[type=submit]")
    expect(page.locator("#status.warning")).to_contain_text("No answer came from the server")
    page.click("[type=submit]")
    expect(report.locator("h2")).to_have_text("Outer-race fault")


def test_several_files_on_a_phone_and_a_link_keeps_the_report(address, phone, files, tmp_path):
    (tmp_path / "broken.mat").write_bytes(b"broken")
    report = start(
        phone, address, [*files.values(), write_wav(tmp_path / "a.wav", "healthy", 3), tmp_path / "broken.mat"]
    )
    expect(phone.locator("#files .warning")).to_contain_text("broken.mat")
    phone.tap("[type=submit]")
    expect(report.locator(".row")).to_have_count(4)
    report.locator(".actions a").tap()
    expect(report.locator("#r0 .main-svg").first).to_be_visible()
    expect(report.locator("#r0 summary")).to_be_in_viewport()
    assert report.locator("form").count() == 0 and phone.evaluate("document.documentElement.scrollWidth") == 390
