import os
import re
import signal
import socket
import stat
import subprocess

import httpx
import psutil
import pytest

from rota.service_names import SERVICES
from rota_cli.embedded.ports import HOST, free_port
from tests.support.client import Client
from tests.support.stack import ROTA, Stack, clean_environment
from tests.support.waiting import eventually

API_ONLY = dict.fromkeys(SERVICES, 0) | {"api": 1}


def living(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]


def refused(*arguments, **env):
    """What `rota up` prints when it will not start, which must be one line."""
    done = subprocess.run(
        [*ROTA, "up", *map(str, arguments)],
        env=clean_environment() | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    return line


def test_each_service_is_a_process_of_its_own_and_is_ready(stack):
    info = stack.info

    assert stat.S_IMODE((stack.data_dir / "rota.json").stat().st_mode) == 0o600
    assert set(info["pids"]) == {"postgres", "nats", *SERVICES} or "ROTA_NATS_URL" in stack.env
    for name in SERVICES:
        assert psutil.Process(info["pids"][name][0]).cmdline()[-2:] == ["serve", name]
        assert httpx.get(f"{info['admin_urls'][name][0]}/readyz", trust_env=False).is_success


def test_the_next_step_that_it_prints_works_as_pasted(stack):
    step = re.search(r"another terminal:\s+(.+)", stack.output)[1]

    done = subprocess.run(
        step, shell=True, env={"PATH": os.defpath}, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert "succeeded" in done.stderr and "plan my day" in done.stdout.lower()


def test_a_second_up_on_the_same_data_is_refused_and_disturbs_nothing(stack):
    line = refused("--data-dir", stack.data_dir, "--port", free_port(span=2))

    assert f"Another `rota up` (process {stack.process.pid})" in line
    assert stack.info["api_url"]


@pytest.mark.parametrize("offset", [0, 1])
def test_a_port_in_use_is_named(tmp_path, offset):
    port = free_port(span=2)
    with socket.create_server((HOST, port + offset), reuse_port=True):
        assert f"port {port + offset}" in refused("--data-dir", tmp_path, "--port", port)


@pytest.mark.parametrize("scale", ["runner", "runners=2", "runner=-1", "runner=1000"])
def test_a_bad_scale_is_explained(tmp_path, scale):
    assert "NAME=N" in refused("--data-dir", tmp_path, "--scale", scale)


def test_a_bad_setting_or_an_unreachable_server_is_named(tmp_path, database_url, nats_url):
    place = ("--data-dir", tmp_path, "--port", free_port(span=2))
    servers = {"ROTA_DATABASE_URL": database_url, "ROTA_NATS_URL": nats_url}
    nowhere = f"rota:hush@{HOST}:{free_port()}"

    setting = refused(*place, **servers, ROTA_LEASE_SECONDS="soon")
    postgres = refused(*place, **servers | {"ROTA_DATABASE_URL": f"postgresql://{nowhere}/rota"})
    bus = refused(*place, **servers | {"ROTA_NATS_URL": f"nats://{nowhere}"})

    assert "ROTA_LEASE_SECONDS" in setting and "Postgres" in postgres and "NATS" in bus
    assert "hush" not in postgres + bus


def test_dead_children_are_replaced_and_a_stop_of_any_kind_leaves_only_the_data():
    with Stack(scale=API_ONLY) as stack, Client(stack.info["api_url"], stack.info["token"]) as api:
        before = stack.info
        routine = api.routine(api.items("/v1/agents")[0])

        def answers():
            try:
                return api.get(f"/v1/routines/{routine['id']}")
            except httpx.TransportError:
                return None

        for name in ("postgres", "nats", "api"):
            stack.kill(name)
            eventually(answers, f"an answer after {name} was killed")

        for how in (signal.SIGKILL, signal.SIGINT):
            family = psutil.Process(stack.process.pid).children(recursive=True)
            os.kill(stack.pids("api")[0], signal.SIGSTOP)
            stack.stop(how)
            eventually(lambda family=family: not living(family), "every process to end")
            assert not (stack.data_dir / "rota.json").exists()
            if how == signal.SIGKILL:
                stack.start()
                for kept in ("token", "operator_token", "database_url", "nats_url"):
                    assert stack.info[kept] == before[kept]
                assert eventually(answers)["webhook_url"] == routine["webhook_url"]
                assert len(api.items("/v1/agents")) == 1

        assert stack.process.returncode == 0 and "Traceback" not in stack.output
