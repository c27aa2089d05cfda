"""Every feature through every interface, beside its peer where it has one: python benchmarks/speed.py [SECTION...]

Run nothing else meanwhile. A ratio is the peer's time over ours, both measured in this run.
"""

import sys
import tempfile
from pathlib import Path

import speed_commands
import speed_diagnosis
import speed_models
import speed_signals
from common import chosen, hardware, print_table

SECTIONS = {
    "morse": speed_signals.morse,
    "images": speed_signals.images,
    "vmd": speed_signals.decomposition,
    "diagnose": speed_diagnosis.beside_peer,
    "search": speed_diagnosis.searching,
    "release": speed_diagnosis.beside_release,
    "files": speed_commands.files,
    "text": speed_signals.text_tables,
    "commands": speed_commands.commands,
    "route": speed_commands.route_report,
    "long": speed_commands.long_input,
    "server": speed_commands.server,
    "phdn": speed_models.phdn,
    "training": speed_models.training,
    "live": speed_models.live,
    "epoch": speed_models.epoch,
}

if __name__ == "__main__":
    print(hardware(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for name in chosen(SECTIONS, sys.argv[1:]) for row in SECTIONS[name](Path(folder)))
        print_table(("Work", "Ours", "Compared with", "Its time", "Ratio"), rows)
