import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from rota_cli.app import app
from rota_cli.embedded.ports import free_port
from tests.support.sink import Reply
from tests.support.stack import ROTA, clean_environment

DOCS = (Path(__file__).parents[2] / "docs/command-line.md").read_text()


def environment(account, **more):
    return clean_environment() | {"ROTA_URL": account.api_url, "ROTA_TOKEN": account.token, **more}


def test_help_loads_nothing_slow():
    script = (
        "import sys; from rota_cli.app import app; app(['--help'], standalone_mode=False);"
        "print({'sqlalchemy', 'rich', 'httpx', 'pydantic', 'yaml', 'psutil'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_the_docs_list_every_command():
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`rota {name}" in DOCS
        if hasattr(command, "commands"):
            row = re.search(rf"^\| `rota {name}` \| (.*) \|$", DOCS, re.MULTILINE)[1]
            assert set(re.findall("`(.*?)`", row)) == set(command.commands)


def test_with_no_rota_to_talk_to_it_says_what_to_do(terminal, monkeypatch, sink):
    assert "`rota up`" in terminal("routines", status=1).err
    monkeypatch.setenv("ROTA_URL", f"http://127.0.0.1:{free_port()}")
    assert "ROTA_TOKEN" in terminal("routines", status=1).err
    monkeypatch.setenv("ROTA_TOKEN", "rota_x")
    assert "Cannot reach Rota" in terminal("routines", status=1).err
    monkeypatch.setenv("ROTA_URL", sink.url)
    sink.script(Reply(body="<html>Welcome</html>"))
    assert "Check ROTA_URL" in terminal("routines", status=1).err


def test_a_revoked_token_is_named_as_the_cause(rota, monkeypatch):
    made = rota("tokens", "create", "laptop", "--expires", "30d", "--json").json()
    assert "laptop" in rota("tokens").out
    rota("tokens", "revoke", made["id"])
    monkeypatch.setenv("ROTA_TOKEN", made["token"])

    assert "Check ROTA_TOKEN" in rota("routines", status=1).err


@pytest.mark.parametrize("typed", ["yesterday", "25:00", "01/02/2027", "999999999w"])
def test_a_time_that_is_unclear_is_refused_with_examples(rota, typed):
    assert "2027-03-01" in rota("runs", "--since", typed, status=1).err


def test_agents_skills_connections_and_members_are_managed_by_name(rota, account):
    Path("key").write_text("sk-from-a-file\n")
    where = ("--set", "base_url=http://127.0.0.1:9/v1", "--set", "api_key@=key")
    rota("connections", "create", "model", "local", *where)
    rota("agents", "create", "Maya", "--model", "local:m")
    rota("agents", "edit", "maya", "--name", "Mia", "--role", "Support")
    rota("skills", "create", "Tone", "--instructions", "Be kind.")
    rota("members", "add", "Kim@example.com", "--role", "viewer")

    assert re.search(r"Mia +active +Support +local:m", rota("agents").out)
    assert "Be kind." in rota("skills", "show", "tone").out
    assert "sk-from" not in rota("connections", "show", "local").out
    assert "kim@example.com" in rota("members").out
    assert rota("api", "get", "v1/me").json()["email"] == account.email
    rota("members", "remove", "kim@example.com", "--yes")
    rota("skills", "delete", "Tone", "--yes")
    assert len(account.items("/v1/members")) == 1 and account.items("/v1/skills") == []


def test_a_template_is_installed_as_an_active_routine(rota, account):
    account.agent()
    template = rota("templates", "--json").json()[0]

    routine = rota("templates", "install", template["name"], "--json").json()

    assert (routine["name"], routine["state"]) == (template["name"], "active")


def test_completion_knows_the_routines_names(account):
    account.routine(name="Orders")
    asked = {"_ROTA_COMPLETE": "complete_bash", "COMP_WORDS": "rota run Or", "COMP_CWORD": "2"}

    assert subprocess.check_output(ROTA, env=environment(account, **asked)) == b"Orders\n"


def test_events_are_followed_as_they_happen(account):
    routine = account.routine()
    command = [*ROTA, "events", "--json", "--type", "run.finished"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(account), **pipes) as follower:
        try:
            assert b"Following" in follower.stderr.readline()
            run = account.run_of(account.send(routine))
            assert json.loads(follower.stdout.readline())["data"]["run_id"] == run["id"]
        finally:
            follower.terminate()
