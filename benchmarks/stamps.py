"""A job's first line notes the time, in a file that the benchmark reads."""

import os
import struct
import time
from pathlib import Path

_path = os.environ.get("BENCH_STAMPS")
_file = os.open(_path, os.O_WRONLY | os.O_APPEND) if _path else None


def stamp():
    if _file is not None:
        os.write(_file, struct.pack("d", time.time()))


def read(path: Path):
    return [each for (each,) in struct.iter_unpack("d", path.read_bytes())]
