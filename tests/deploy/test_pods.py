"""Each container's own command and environment, run as a process. Only addresses are changed."""

import base64
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
import yaml

from rota_cli.embedded.binaries import nats_server
from rota_cli.embedded.nats import Nats
from rota_cli.embedded.ports import HOST, free_port
from rota_cli.embedded.postgres import Postgres
from tests.support.client import Account
from tests.support.servers import embedded
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(600)

DEPLOY = Path(__file__).parents[2] / "deploy"
TOKEN = "an-operator-token-for-tests"


class PostgresWithTls(Postgres):
    """It refuses a connection that is not encrypted."""

    def _create(self):
        super()._create()
        owner = self.folder.stat()
        for name in ("crt", "key"):
            path = shutil.copy(self.settings.pop(f"test_{name}"), self.folder / f"server.{name}")
            os.chown(path, owner.st_uid, owner.st_gid)
        (self.folder / "pg_hba.conf").write_text(f"hostssl all all {HOST}/32 scram-sha-256\n")


def as_a_mere_owner(url):
    """A managed Postgres gives nobody a superuser."""
    with psycopg.connect(url, autocommit=True) as server:
        server.execute("CREATE ROLE tenant LOGIN PASSWORD 'tenant'")
        server.execute("CREATE DATABASE tenant OWNER tenant")
    return f"postgresql://tenant:tenant@{HOST}:{urlsplit(url).port}/tenant"


def environment_of(container, objects, folder):
    """What the kubelet would give it. Its ConfigMaps' files are put under `folder`."""
    data = {}
    for each in objects:
        if each["kind"] == "ConfigMap":
            data["configMap", each["metadata"]["name"]] = each["data"]
        elif each["kind"] == "Secret":
            decoded = {k: base64.b64decode(v).decode() for k, v in each["data"].items()}
            data["secret", each["metadata"]["name"]] = decoded
    variables = {}
    for source in container.get("envFrom", ()):
        [(kind, reference)] = source.items()
        variables |= data[kind.removesuffix("Ref"), reference["name"]]
    for variable in container.get("env", ()):
        if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
            value = data["secret", reference["name"]][reference["key"]]
        else:
            value = variable.get("value", "from-a-field")
        variables[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda m: variables[m[1]], value)
    for (kind, name), files in data.items():
        if kind == "configMap" and "ROTA_HOST" not in files and name in container["volumes"]:
            for file_name, text in files.items():
                (folder / file_name).write_text(text)
            mounted = container["volumes"][name]
            variables = {k: v.replace(mounted, str(folder)) for k, v in variables.items()}
    return variables


def containers_of(objects, kind):
    for each in objects:
        if each["kind"] == kind:
            pod = each["spec"]["template"]["spec"]
            [container] = pod["containers"]
            paths = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
            maps = [volume for volume in pod["volumes"] if "configMap" in volume]
            yield container | {"volumes": {v["configMap"]["name"]: paths[v["name"]] for v in maps}}


@contextmanager
def started(arguments, variables):
    [entry] = re.findall(r'^ENTRYPOINT \["(\w+)"\]', (DEPLOY / "Dockerfile").read_text(), re.M)
    process = subprocess.Popen([Path(sys.executable).with_name(entry), *arguments], env=variables)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def run_a_webhook(migration, services):
    """Each is its arguments and its environment."""
    with started(*migration) as process:
        assert process.wait() == 0
    ports = {"api": free_port(), "ingress": free_port()}
    with ExitStack() as held:
        probes, processes = [], []
        for arguments, variables in services:
            assert (variables["ROTA_HOST"], variables["ROTA_ADMIN_PORT"]) == ("0.0.0.0", "9090")
            admin_port = free_port()
            addresses = {
                "ROTA_HOST": HOST,
                "ROTA_ADMIN_PORT": str(admin_port),
                "ROTA_PORT": str(ports.get(arguments[1], 0)),
                "ROTA_HOOKS_URL": f"http://{HOST}:{ports['ingress']}",
            }
            processes.append(held.enter_context(started(arguments, variables | addresses)))
            probes += [f"http://{HOST}:{admin_port}{path}" for path in ("/healthz", "/readyz")]
        assert len(processes) == 6
        eventually(lambda: all(map(answers, probes)), "every probe to pass")
        with Account(f"http://{HOST}:{ports['api']}", TOKEN) as account:
            account.run_of(account.send(account.routine()), "succeeded")
        for process in processes:
            process.terminate()
        assert [process.wait(30) for process in processes] == [0] * 6


def pods(objects, folder, **addresses):
    def pod(container):
        variables = environment_of(container, objects, folder)
        for name, there in addresses.items():
            variables = {k: re.sub(rf"@{name}:\d+", f"@{there}", v) for k, v in variables.items()}
        return container["args"], variables

    [migration] = map(pod, containers_of(objects, "Job"))
    return migration, list(map(pod, containers_of(objects, "Deployment")))


def test_the_external_overlay_runs_on_servers_that_demand_tls(build, certificate, tmp_path):
    crt, key = certificate / "tls.crt", certificate / "tls.key"
    with (
        embedded(
            PostgresWithTls, settings={"ssl": "on", "test_crt": crt, "test_key": key}
        ) as postgres,
        embedded(Nats, more_config=f'tls {{ cert_file: "{crt}", key_file: "{key}" }}') as nats,
    ):
        urls = {
            "ROTA_DATABASE_URL": as_a_mere_owner(postgres.url),
            "ROTA_NATS_REPLICAS": "1",
            "ROTA_NATS_URL": nats.url.replace("nats:", "tls:"),
        }
        objects = build("external", ROTA_OPERATOR_TOKEN=TOKEN, **urls)

        run_a_webhook(*pods(objects, tmp_path))


@contextmanager
def bundled_nats(objects, folder):
    """The StatefulSet's nodes, each on ports of its own. Yields the first one's address."""
    [node] = [each for each in containers_of(objects, "StatefulSet") if each["name"] == "nats"]
    variables = environment_of(node, objects, folder)
    nodes = [{given: free_port() for given in ("4222", "6222", "8222")} for _ in range(3)]
    config = re.sub(
        r"nats-(\d)\.nats:6222",
        lambda route: f"{HOST}:{nodes[int(route[1])]['6222']}",
        (folder / "nats.conf").read_text(),
    )
    config = config.replace("cluster {", f"host: {HOST}\ncluster {{\n  host: {HOST}")
    with ExitStack() as held:
        for n, ports in enumerate(nodes):
            own = re.sub(r"port: (\d+)", lambda m, ports=ports: f"port: {ports[m[1]]}", config)
            path = folder / f"nats-{n}.conf"
            path.write_text(own.replace('"/data"', f'"{folder}/data-{n}"'))
            server = subprocess.Popen(
                [nats_server(), "--config", path], env=variables | {"POD_NAME": f"nats-{n}"}
            )
            held.enter_context(server)
            held.callback(server.kill)
        probes = [f"http://{HOST}:{ports['8222']}/healthz" for ports in nodes]
        eventually(lambda: all(map(answers, probes)), "the nodes to elect a leader")
        yield f"{HOST}:{nodes[0]['4222']}"


def test_the_bundled_overlay_runs_on_its_three_nats_nodes(build, tmp_path):
    with embedded(Postgres) as postgres:
        # The password starts with a digit, as most that the example's command makes do.
        passwords = {"POSTGRES_PASSWORD": postgres.password, "NATS_PASSWORD": "1e2f3a"}
        objects = build("bundled", ROTA_OPERATOR_TOKEN=TOKEN, **passwords)
        with bundled_nats(objects, tmp_path) as nats:
            run_a_webhook(*pods(objects, tmp_path, postgres=f"{HOST}:{postgres.port}", nats=nats))


def test_the_compose_file_runs():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    [line] = re.findall(r"^ENV (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)
    image = dict(pair.split("=") for pair in line.split())
    with embedded(Postgres) as postgres, embedded(Nats) as nats:
        given = {"POSTGRES_PASSWORD": postgres.password, "NATS_PASSWORD": nats.password}
        given |= {"ROTA_SECRET_KEY": "k" * 32, "ROTA_OPERATOR_TOKEN": TOKEN}

        def container(name):
            variables = {
                key: re.sub(r"\$\{(\w+):\?\}", lambda m: given[m[1]], value)
                .replace("@postgres/", f"@{HOST}:{postgres.port}/")
                .replace("@nats:4222", f"@{HOST}:{nats.port}")
                for key, value in compose[name]["environment"].items()
            }
            return compose[name]["command"], image | variables

        serving = [name for name, each in compose.items() if each["command"][0] == "serve"]
        run_a_webhook(container("migrate"), list(map(container, serving)))
