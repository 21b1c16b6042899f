"""Rota as people install it: outside the checkout, with only what it declares.

Dependencies are linked from this environment, which saves downloading them for each install.
"""

import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.client import Client
from tests.support.programs import require
from tests.support.stack import Stack

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

IMPORT_EVERY_MODULE = """
import importlib, importlib.metadata, sys
for file in importlib.metadata.files("rota"):
    if file.suffix == ".py" and file.stem not in ("__main__", "env"):
        module = importlib.import_module(".".join(file.with_suffix("").parts))
        assert module.__file__.startswith(sys.prefix), module
"""


def run(*command, cwd="/"):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needed_by(requirements):
    """The names of these requirements, and of all that they require in turn."""
    seen, waiting = set(), [(text, "") for text in requirements]
    while waiting:
        text, extra = waiting.pop()
        wanted = Requirement(text)
        if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            continue
        name = canonicalize_name(wanted.name)
        for chosen in {"", *wanted.extras} - {each for known, each in seen if known == name}:
            seen.add((name, chosen))
            waiting += [(more, chosen) for more in distribution(name).requires or []]
    return {name for name, _ in seen}


def install(target, folder, name="rota"):
    """Install into a new environment, and return its `bin`."""
    venv.create(folder, symlinks=True)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    run(*pip, "--ignore-installed", "--prefix", folder, target)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    [installed] = distributions(name=name, path=[str(site)])
    for dependency in map(distribution, needed_by(installed.requires)):
        for top in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(dependency.locate_file(top))
    return folder / "bin"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """An sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return folder


def assert_a_webhook_becomes_a_finished_run(bin_folder):
    with (
        Stack(command=[bin_folder / "python", bin_folder / "rota"]) as stack,
        Client(stack.info["api_url"], stack.info["token"]) as api,
    ):
        finished = api.run_of(api.send(api.routine(), {"order": "A-17"}), "succeeded")
        assert "A-17" in finished["result"]
        assert "<html" in api.http.get("/", follow_redirects=True).text


def test_the_wheel_runs_a_webhook_to_a_finished_run(dist, tmp_path):
    bin_folder = install(next(dist.glob("*.whl")), tmp_path)

    run(bin_folder / "python", "-c", IMPORT_EVERY_MODULE)
    assert_a_webhook_becomes_a_finished_run(bin_folder)


def test_so_does_an_install_from_a_git_url(dist, tmp_path):
    git = [require("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        sdist.extractall(tmp_path / "source", filter="data")
    [source] = (tmp_path / "source").iterdir()
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Release"]):
        run(*git, *step, cwd=source)

    bin_folder = install(f"git+{source.as_uri()}", tmp_path / "venv")
    shutil.rmtree(source)

    assert_a_webhook_becomes_a_finished_run(bin_folder)


def test_the_contracts_install_alone_and_need_only_pydantic(tmp_path):
    python = install(ROOT / "contracts", tmp_path, "rota-contracts") / "python"
    script = (
        "import importlib.util, rota_contracts;"
        "print(rota_contracts.RunFinished.subject('acc_1'));"
        "print([importlib.util.find_spec(name) for name in ('rota', 'nats', 'sqlalchemy')])"
    )

    assert run(python, "-c", script).splitlines() == ["rota.run.finished.acc_1", str([None] * 3)]


def test_every_dependency_is_pinned_by_version_alone():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    wanted = needed_by(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"])

    assert all(not pin.url and str(pin.specifier).startswith("==") for pin in pins)
    unpinned = wanted - {canonicalize_name(pin.name) for pin in pins} - {"pip", "setuptools"}
    assert not unpinned, "Run `make constraints`."
