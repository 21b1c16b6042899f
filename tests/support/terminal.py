"""The `rota` command, run in this process since a new one for each call would be slow."""

import io
import json
import sys
from dataclasses import dataclass

import pytest

from rota_cli.client import api
from rota_cli.main import main


@dataclass
class Printed:
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


@pytest.fixture
def terminal(monkeypatch, capsys, tmp_path):
    """Runs a command in a folder of its own, asserts its exit status, and returns its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROTA_DATA_DIR", str(tmp_path))
    for name in ("ROTA_URL", "ROTA_TOKEN", "ROTA_DATABASE_URL", "ROTA_MODEL", "ROTA_SMTP_URL"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments, status=0, stdin=""):
        __tracebackhide__ = True
        api.cache_clear()
        monkeypatch.setattr(sys, "argv", ["rota", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            main()
        printed = Printed(*capsys.readouterr())
        assert ended.value.code == status, printed.err or printed.out
        return printed

    return run


@pytest.fixture
def rota(terminal, account, monkeypatch):
    """`terminal`, as the admin of a new account on the shared stack."""
    monkeypatch.setenv("ROTA_URL", account.api_url)
    monkeypatch.setenv("ROTA_TOKEN", account.token)
    return terminal
