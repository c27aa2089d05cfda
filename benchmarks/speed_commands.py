"""Files, the command line with its start-up, and the server."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil
import soundfile
from common import alone, compared, data, duration, side_by_side
from playwright.sync_api import sync_playwright

import bearingdx
from bearingdx.physics.simulator import simulate

KNOWN = ("--rpm", 1797, "--bearing", 6205)
PROGRAM = Path(sys.executable).with_name("bearingdx")
# The peak is read in a fresh, small process, since a child starts with its parent's.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*arguments, **options):
    subprocess.run([PROGRAM, *map(str, arguments)], check=True, capture_output=True, **options)


def seconds_and_peak(*arguments, program=(PROGRAM,), env=None):
    began = time.perf_counter()
    kibibytes = int(subprocess.check_output([sys.executable, "-c", PEAK, *program, *map(str, arguments)], env=env))
    return time.perf_counter() - began, f"{kibibytes * 1024 / 1e9:.2f} GB"


def write_csv(path, samples, rate):
    pl.DataFrame({"time (s)": np.arange(len(samples)) / rate, "accel (g)": samples}).write_csv(path, float_precision=7)
    return path


def files(folder):
    path = write_csv(folder / "million.csv", np.random.default_rng(0).standard_normal(1_000_000), 25_600)
    ours, theirs = side_by_side(partial(bearingdx.read, path), partial(pl.read_csv, path), rounds=15)
    yield compared("`read`, a CSV of a million rows", ours, "Polars alone", theirs)


def commands(folder):
    samples = simulate("outer_race", seconds=10).samples
    table, wav = write_csv(folder / "one.csv", samples, 12_000), folder / "one.wav"
    soundfile.write(wav, samples, 12_000, "FLOAT")
    lines = {
        "`--help`": ["--help"],
        "`inspect`, 10 s of CSV": ["inspect", table],
        "`diagnose`, 10 s of CSV": ["diagnose", table, *KNOWN],
        "`diagnose`, 10 s of WAV": ["diagnose", wav, *KNOWN],
        "`diagnose`, 10 s of MAT, three channels": ["diagnose", data() / "cwru/105.mat", "--rate", 12_000, *KNOWN],
        "`diagnose --report`, 10 s of CSV": ["diagnose", table, *KNOWN, "--report", folder / "one.html"],
    }
    yardstick = partial(subprocess.run, [sys.executable, "-c", "import scipy.signal"], check=True)
    theirs, *ours = side_by_side(yardstick, *(partial(run, *line) for line in lines.values()), rounds=5)
    for name, seconds in zip(lines, ours, strict=True):
        yield compared(f"Command {name}", seconds, "`import scipy.signal`", theirs)
    (folder / "fleet").mkdir()
    for number in range(2000):
        soundfile.write(folder / f"fleet/{number}.wav", samples[number * 40 :][:12_007], 12_000)
    seconds, _ = seconds_and_peak("diagnose", folder / "fleet", *KNOWN, "--csv", folder / "fleet.csv")
    yield alone("Command `diagnose`, 2000 files of 1 s", seconds)
    seconds, _ = seconds_and_peak("trend", data() / "ims", "--rate", 20_000, "--rpm", 2000, "--bearing", "ZA-2115")
    yield alone("Command `trend`, 73 snapshots of four channels", seconds)
    for name, content, more in (
        ("raw", np.tile(samples, 30).astype("<f4").tobytes(), ["--dtype", "float32"]),
        ("text", pl.DataFrame(np.tile(samples, 30)).write_csv(include_header=False).encode(), []),
    ):
        (seconds,) = side_by_side(partial(run, "watch", "--rate", 12_000, *KNOWN, *more, input=content), rounds=1)
        yield alone(f"Command `watch`, 5 min of {name} samples, no model", f"{300 / seconds:.0f} × real time")


def route_report(folder):
    lines = ["file,machine,point"]
    for number in range(600):
        fault = None if number % 5 else ("outer_race", "inner_race", "ball")[number % 3]
        soundfile.write(folder / f"p{number}.wav", simulate(fault, seconds=2, seed=number).samples, 12_000, "FLOAT")
        lines.append(f"p{number}.wav,Machine {number // 4},{('motor DE', 'motor NDE', 'DE', 'NDE')[number % 4]}")
    (folder / "route.csv").write_text("\n".join(lines))
    page = folder / "route.html"
    seconds, peak = seconds_and_peak(
        "diagnose", "--route", folder / "route.csv", *KNOWN, "--unit", "g", "--report", page
    )
    size = f"{page.stat().st_size / 1e6:.1f} MB"
    yield alone("Command `diagnose --report`, a route of 600 points", f"{duration(seconds)}, {peak}; a page of {size}")
    if chromium := shutil.which("chromium"):
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]).new_page()
            began = time.perf_counter()
            tab.goto(page.as_uri())
            opened = time.perf_counter()
            tab.click("#r599 summary")
            tab.wait_for_selector("#r599 .main-svg")
            drawn = time.perf_counter()
        yield alone(
            "Opening that page in Chromium, and then a row", f"{duration(opened - began)}, {duration(drawn - opened)}"
        )


def long_input(folder):
    minute = simulate("outer_race", rate=25_600, seconds=60).samples
    for minutes in (6, 60):
        soundfile.write(folder / "long.wav", np.tile(minute, minutes), 25_600, "FLOAT")
        seconds, peak = seconds_and_peak("diagnose", folder / "long.wav", *KNOWN, "--unit", "g")
        yield alone(f"Command `diagnose`, {minutes} min of WAV at 25.6 kHz", f"{duration(seconds)}, {peak}")
    pl.DataFrame({"accel (g)": np.tile(minute, 60)}).write_csv(folder / "long.csv", float_precision=5)
    seconds, peak = seconds_and_peak("diagnose", folder / "long.csv", "--rate", 25_600, *KNOWN)
    yield alone("Command `diagnose`, 60 min of CSV at 25.6 kHz", f"{duration(seconds)}, {peak}")


def server(folder):
    soundfile.write(folder / "upload.wav", simulate("inner_race").samples, 12_000)
    good, facts = (folder / "upload.wav").read_bytes(), {"rpm": "1797", "bearing": "6205"}
    bad = [
        {"files": {"file": ("a.mat", good)}},
        {"files": {"file": ("a.wav", good[:9000])}},
        {"files": {"file": ("a.wav", good)}, "data": {"rpm": "fast"}},
        {"json": {"samples": [1, 2], "rate": 12_000}},
    ]
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if name != "BEARINGDX_TOKEN"}
    process = psutil.Popen([PROGRAM, "serve", "--port", str(port)], stderr=subprocess.PIPE, env=environment)
    try:
        next(line for line in process.stderr if b"running on" in line)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:

            def ask(number):
                request = (
                    bad[number // 10 % 4] if number % 10 == 0 else {"files": {"file": ("a.wav", good)}, "data": facts}
                )
                return client.post("/diagnose", **request).status_code, process.memory_info().rss

            began = time.perf_counter()
            with ThreadPoolExecutor(16) as clients:
                statuses, memory = zip(*clients.map(ask, range(2000)), strict=True)
            seconds = time.perf_counter() - began
    finally:
        process.terminate()
    counts = ", ".join(f"{count} × {status}" for status, count in sorted(Counter(statuses).items()))
    yield alone("Server, 2000 uploads of 2 s from 16 clients", f"{2000 / seconds:.0f} a second; {counts}")
    yield alone(
        "Server memory after 500, 1000 and 2000",
        ", ".join(f"{memory[n - 1] / 1e6:.0f}" for n in (500, 1000, 2000)) + " MB",
    )
