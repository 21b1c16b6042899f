"""Downloads one server into a prefix. Progress goes to stderr, and a failure's cause to stdout."""

import asyncio
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler

from rota_cli.embedded.binaries import POSTGRES_MAJOR
from rota_cli.failure import Failure


def download_postgres(prefix: Path, scratch: Path) -> None:
    try:
        asyncio.run(_from_conda_forge(f"postgresql {POSTGRES_MAJOR}.*", prefix, scratch))
    except Exception as error:  # rattler's errors share no base class.
        raise Failure(
            f"Could not download Postgres from conda-forge: {_gist(str(error))}. "
            "Check the network, or set ROTA_DATABASE_URL to a server of your own."
        ) from error


def download_nats(prefix: Path, scratch: Path) -> None:
    try:
        asyncio.run(_from_conda_forge("nats-server", prefix, scratch))
    except Exception as conda_error:
        try:
            _from_debian("nats-server", prefix, scratch)
        except (OSError, subprocess.CalledProcessError, Failure) as debian_error:
            raise Failure(
                f"Could not download NATS from conda-forge ({_gist(str(conda_error))}) or as a "
                f"Debian package ({_gist(str(debian_error))}). Put nats-server on your PATH, or "
                "set ROTA_NATS_URL to a server of your own."
            ) from debian_error


async def _from_conda_forge(spec: str, prefix: Path, scratch: Path) -> None:
    _say(f"Looking up {spec.split()[0]} on conda-forge")
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    _say(f"Downloading {len(records)} packages ({megabytes:.0f} MB) into {prefix}, once")
    await rattler.install(records, prefix, cache_dir=scratch / "packages")
    if sys.stderr.isatty():
        _say("")  # The progress bars leave the cursor on their last line.


def _from_debian(package: str, prefix: Path, scratch: Path) -> None:
    """Unpack the package without installing it. With lists of its own, apt needs no root."""
    if not shutil.which("apt-get"):
        raise Failure("this system has no apt-get")
    _say(f"Downloading Debian's {package} into {prefix}, once")
    for folder in ("lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    apt = [
        "apt-get",
        "-o",
        f"Dir::State::lists={scratch}/lists",
        "-o",
        f"Dir::Cache={scratch}/cache",
    ]
    _run([*apt, "update"], scratch)
    _run([*apt, "download", package], scratch)
    [archive] = scratch.glob("*.deb")
    _run(["dpkg", "-x", archive.name, "unpacked"], scratch)
    (prefix / "bin").mkdir(parents=True, exist_ok=True)
    for program in scratch.glob(f"unpacked/usr/*bin/{package}"):
        program.rename(prefix / "bin" / package)


def _run(command: list[str], cwd: Path) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr.strip().rpartition("\n")[2])


def _gist(message: str) -> str:
    return " ".join(message.split()).rstrip(".")[:300]


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main(server: str, prefix: Path) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for abandoned in prefix.parent.glob(f".{prefix.name}-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=f".{prefix.name}-") as scratch:
        try:
            {"postgres": download_postgres, "nats": download_nats}[server](prefix, Path(scratch))
        except Failure as failure:
            print(failure)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
