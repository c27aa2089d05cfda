"""The pages, in headless Chromium."""

from pathlib import Path

from rig import KNOWN, write_wav

HOSTILE = "<img src=x onerror=alert(1)>"


def show(page, name):
    page.goto(Path(name).absolute().as_uri())
    page.wait_for_function("[...document.querySelectorAll('.plot')].every(plot => plot.querySelector('.main-svg'))")
    return page.locator(".plot")


def test_one_recording_gets_its_verdict_and_zoomable_figures(cli, page, tmp_path):
    cli("diagnose", write_wav(tmp_path / "pump.wav", "outer_race"), *KNOWN, "--unit", "g", "--report", "a.html")
    plots = show(page, "a.html")
    assert page.inner_text("h2") == "Outer-race fault" and "What to do" in page.inner_text("section")
    assert plots.count() == 4 and "outer-race 107." in plots.first.text_content()
    box = plots.first.locator(".nsewdrag").bounding_box()
    span = "plot => plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]"
    before = plots.first.evaluate(span)
    page.mouse.move(box["x"] + 100, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 50, steps=3)
    page.mouse.up()
    assert plots.first.evaluate(span) < before / 2


def test_a_route_is_one_table_most_severe_first_and_names_stay_text(cli, page, tmp_path):
    write_wav(tmp_path / "a.wav", "healthy")
    write_wav(tmp_path / "b.wav", "outer_race", severity=8)
    lines = ["file,machine,point,rpm,bearing", "a.wav,Fan,DE,1797,6205", "gone.wav,Mill,DE,1797,6205"]
    Path("route.csv").write_text("\n".join([*lines, f"b.wav,{HOSTILE},</script>,1797,6205"]))
    assert cli("diagnose", "--route", "route.csv", "--report", "a.html").status == 1
    show(page, "a.html")
    assert page.locator("#summary td:first-child").all_inner_texts() == [HOSTILE, "Mill", "Fan"]
    assert page.locator("img").count() == 0


def test_a_trend_is_plotted(cli, page, tmp_path):
    for number in range(8):
        write_wav(tmp_path / f"{number}.wav", "healthy", number, 1 + 4 * (number == 7), seconds=1)
    cli("trend", ".", "--report", "a.html")
    assert show(page, "a.html").locator(".scatterlayer .point").count() == 8 and "alarm" in page.inner_text("h2")


def test_training_gets_curves_and_a_matrix(cli, page, tmp_path):
    for seed, (name, label) in enumerate(((HOSTILE, "ball"), ("<b>good", "healthy"))):
        write_wav(tmp_path / "data" / name / "a.wav", label, seed)
    cli("train", "data", "--arch", "cnn-large", "--epochs", 2, "--report", "a.html")
    plots = show(page, "a.html")
    assert plots.count() == 3 and "split by time" in page.inner_text("h2")
    assert set(plots.first.locator(".ytick").all_text_contents()) >= {HOSTILE, "<b>good"}
