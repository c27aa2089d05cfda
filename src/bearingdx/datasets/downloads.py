"""Verified downloads of the named sets."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

from ..errors import InputError, first_line
from ..outputs import atomic

CHECKSUMS = Path(__file__).with_name("checksums.txt")


def data_home() -> Path:
    import pooch

    return Path(os.environ.get("BEARINGDX_DATA") or pooch.os_cache("bearingdx"))


def fetch(name: str) -> Path:
    """The path of a file such as 'cwru/97.mat', downloaded if missing. One that is there is left alone."""
    import pooch

    path = data_home() / name
    if path.exists():
        return path
    _, checksum, url = next(line.split() for line in CHECKSUMS.read_text().splitlines() if line.startswith(name + " "))
    print(f"Downloading {url} to {path}", file=sys.stderr)
    pooch.get_logger().setLevel("WARNING")
    try:
        # pooch downloads to a scratch file, and moves it into place only once the checksum agrees.
        pooch.retrieve(url, f"sha256:{checksum}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else first_line(error)
        raise InputError(f"{path}: download failed ({cause}); try again, or save {url} there") from error
    return path


def fetch_member(archive_name: str, member: str) -> Path:
    """One file of a zip download, unpacked beside it on first use."""
    path = (data_home() / archive_name).with_name(member)
    if not path.exists():
        source = fetch(archive_name)
        try:
            with zipfile.ZipFile(source) as archive:
                inside = {Path(name).name: name for name in archive.namelist()}[member]
                with atomic(path) as scratch, archive.open(inside) as packed, scratch.open("wb") as file:
                    shutil.copyfileobj(packed, file)
        except (zipfile.BadZipFile, KeyError) as error:
            raise InputError(f"{source}: is damaged or lacks {member}; delete it to download it again") from error
    return path
