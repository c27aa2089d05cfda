"""The diagnosis beside its peer, beside release 0.1.0, and beside itself when it must search."""

import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from common import alone, as_released, compared, data, side_by_side
from plant_conditions import swept
from simulated import random_housing

import bearingdx
from bearingdx.physics.simulator import simulate

RECORDS = (105, 131, 185, 234)
PEER = "predictive-maintenance-mcp==0.13.0"
PEER_LOOP = """
import sys, numpy as np
from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set
x = np.load(sys.argv[1])
hz = {"BPFO": 107.36, "BPFI": 162.19, "BSF": 70.58, "FTF": 11.93}
for line in sys.stdin:
    check_frequency_set(x, 12000.0, hz, 1797.0)
    print(flush=True)
"""


def _record(number):
    return bearingdx.read(data() / f"cwru/{number}.mat", channel="DE", rate=12_000, unit="g").cut(0, 120_000)


def beside_peer(folder):
    home = Path("build/peer")
    if not (home / "installed").exists():
        venv.create(home, with_pip=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", PEER], check=True, stdout=sys.stderr)
        (home / "installed").touch()
    for number in RECORDS:
        recording = _record(number)
        np.save(folder / "peer.npy", recording.samples)
        command = [home / "bin/python", "-c", PEER_LOOP, folder / "peer.npy"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as peer:

            def theirs(peer=peer):
                peer.stdin.write(b"\n")
                assert peer.stdout.readline()

            ours, other = side_by_side(partial(bearingdx.diagnose, recording, "6205"), theirs, rounds=25)
        yield compared(f"`diagnose`, 10 s of CWRU {number}", ours, "predictive-maintenance-mcp 0.13.0", other)
    for rate, length in ((8000, 8009), (25_600, 100_003), (48_828, 1_464_841)):
        recording = simulate("ball", rate=rate, seconds=length / rate)
        (ours,) = side_by_side(partial(bearingdx.diagnose, recording, "6205"))
        yield alone(f"`diagnose`, {length} samples at {rate} Hz", ours)


def searching(folder):
    steady, bearing = _record(131), bearingdx.Bearing.from_name("6205")
    ((moving, in_range),), ((_, by_pulses),) = (swept(tachometer)(steady, bearing) for tachometer in (False, True))
    searches = {
        "a designation": partial(bearingdx.diagnose, steady, "NU 316"),
        "no bearing": partial(bearingdx.diagnose, steady),
        "a speed range": partial(bearingdx.diagnose, steady, bearing, rpm="1000-2000"),
        "a sweep and a tachometer": partial(bearingdx.diagnose, moving, **by_pulses),
        "a sweep and a range": partial(bearingdx.diagnose, moving, **in_range),
        "a sweep, a range and no bearing": partial(bearingdx.diagnose, moving, rpm=in_range["rpm"]),
    }
    plain, *ours = side_by_side(partial(bearingdx.diagnose, steady, bearing), *searches.values(), rounds=15)
    for name, seconds in zip(searches, ours, strict=True):
        yield compared(f"`diagnose`, 10 s with {name}", seconds, "known speed and geometry", plain)


def beside_release(folder):
    (folder / "captures").mkdir()
    for seed in range(1500):
        soundfile.write(folder / f"captures/{seed}.wav", random_housing(seed)[2].samples[:8192], 12_800, "FLOAT")
    stream = simulate(None, seconds=300).samples.astype("<f4").tobytes()
    known = ("--rpm", 1797, "--bearing", "SKF 6205-2RS JEM")
    for name, arguments, content in (
        ("`diagnose`, 10 s of MAT", ("diagnose", data() / "cwru/105.mat", "--rate", 12_000), None),
        ("`diagnose`, 1500 captures of 8192 samples", ("diagnose", folder / "captures", "--json"), None),
        ("`watch`, 5 min of raw samples", ("watch", "--rate", 12_000, "--dtype", "float32"), stream),
    ):
        command = [sys.executable, "-m", "bearingdx", *map(str, (*arguments, *known))]
        run = partial(subprocess.run, command, input=content, check=True, capture_output=True)
        released = partial(run, env=as_released(folder))
        ours, theirs = side_by_side(run, released, rounds=3)
        yield compared(f"Command {name}", ours, "release 0.1.0", theirs)
