"""Every API list, console page and command, on a small account and on a large one."""

import http.client
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import product
from operator import methodcaller
from pathlib import Path
from types import SimpleNamespace

import yaml

from benchmarks import measuring, seeding
from benchmarks.addresses import APPLIES, COMMANDS, LISTS, PAGES, WRITES
from benchmarks.contenders import Rota
from benchmarks.seeding import Size
from rota import approvals, tables
from rota.ids import new_id
from rota.migrations import upgrade
from rota.secrets import hashed, new_token
from rota_api.console import sessions
from rota_cli.embedded.ports import HOST
from rota_cli.embedded.postgres import Postgres
from tests.support.client import Client
from tests.support.servers import embedded, new_database
from tests.support.stack import ROTA, clean_environment
from tests.support.waiting import eventually

TARGET_MILLISECONDS = 100
# Enough to fill a page of each list, so that a difference is from what is stored, not shown.
SMALL = Size(accounts=1, routines=100, runs=500)


class Reader:
    """The admin of a seeded account, with a token and a console session."""

    def __init__(self, stack, stem):
        self._port, self._url, self._token = stack.port, stack.info["api_url"], new_token()
        self._stem, self._database_url = stem, stack.info["database_url"]
        cookie = measuring.with_database(self._database_url, self._sign_in)
        self._as_browser = {"Cookie": f"rota_session={cookie}", "Accept": "text/html"}
        with Client(self._url, self._token) as client:
            self._names = _names_in(client) | {"member": f"mem_{stem}"}

    async def _sign_in(self, db):
        whose = {"account_id": f"acc_{self._stem}", "member_id": f"mem_{self._stem}"}
        async with db.begin() as tx:
            tx.add(tables.tokens, id=new_id("tok"), name="Bench", hash=hashed(self._token), **whose)
            return sessions.begin(tx, whose["member_id"], None, timedelta(hours=1))

    def milliseconds(self, address):
        bearer = {"Authorization": f"Bearer {self._token}"}
        headers = bearer if address.startswith("/v1/") else self._as_browser
        with closing(http.client.HTTPConnection(HOST, self._port)) as connection:
            connection.connect()
            began = time.perf_counter()
            connection.request("GET", address.format(**self._names), headers=headers)
            answer = connection.getresponse()
            said = answer.read()
            took = time.perf_counter() - began
        assert answer.status == 200, (address, answer.status, said[:500])
        return took * 1000

    def command_milliseconds(self, command):
        environment = clean_environment() | {"ROTA_URL": self._url, "ROTA_TOKEN": self._token}
        words = shlex.split(command.format(**self._names))
        began = time.perf_counter()
        done = subprocess.run([*ROTA, *words], env=environment, capture_output=True)
        took = time.perf_counter() - began
        assert done.returncode == 0, (words, done.stderr)
        if "--json" in words:
            self._names["made"] = json.loads(done.stdout)["id"]
        return took * 1000

    def write_milliseconds(self):
        """One round of the commands that write."""
        with Client(self._url, self._token) as client:
            start = {"kind": "webhook", "debounce_seconds": 3600}
            routine = client.routine({"id": self._names["agent"]}, start=start)
            client.send(routine)
            [run] = eventually(lambda: client.items("/v1/runs", routine_id=routine["id"]))
            self._names |= {"queued": run["id"]}
            self._names |= measuring.with_database(self._database_url, self._ask_for_approvals)
            figures = [self.command_milliseconds(command) for command in WRITES]
            client.delete(f"/v1/routines/{routine['id']}")
        return figures

    async def _ask_for_approvals(self, db):
        ids = {"to_approve": new_id("apr"), "to_deny": new_id("apr")}
        async with db.begin() as tx:
            run = await tx.row(tables.runs.select().filter_by(id=self._names["run"]))
            asker = SimpleNamespace(**run._asdict(), limits=tx.limits.of("{}"))
            for each in ids.values():
                card = approvals.Request(each, "action", "May I?", "shop_post", "write")
                await approvals.request(tx, asker, card._replace(waits=False))
        return ids

    def apply_milliseconds(self, count):
        """One round of making, changing and deleting so many routines."""
        files = {"first": (count, "Sum up."), "edited": (count, "List them."), "empty": (0, "")}
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                self._names[name] = path = Path(folder, f"{name}.yaml")
                path.write_text(_manifest(self._names["agent"], *content))
            return [self.command_milliseconds(command) for command in APPLIES.values()]


def _manifest(agent, count, instruction):
    """Half are schedules, no two of them alike."""
    routines = []
    for n in range(count):
        cron = {"kind": "cron", "expression": f"{n % 60} {n // 60 % 24} 1 1 *"}
        start = {"kind": "schedule", "schedule": cron} if n % 2 else {"kind": "webhook"}
        fields = {"name": f"Applied {n}", "agent": agent, "instruction": instruction}
        routines.append(fields | {"start": start})
    return yaml.dump({"routines": routines})


def _names_in(client):
    [run] = client.get("/v1/runs", limit=1, status="succeeded")["items"]
    [approval] = client.get("/v1/approvals", limit=1)["items"]
    long_ago = datetime.now(UTC) - timedelta(days=60)
    [old] = client.get("/v1/runs", limit=1, until=long_ago.isoformat())["items"]
    shop = {"kind": "http", "name": "shop", "base_url": "http://127.0.0.1/"}
    return {
        **{noun: run[f"{noun}_id"] for noun in ("routine", "agent", "conversation")},
        "name": run["routine_name"],
        "run": run["id"],
        "old_run": old["id"],
        "trigger": run["trigger_ids"][0],
        "key": client.get(f"/v1/triggers/{old['trigger_ids'][0]}")["key"],
        "approval": approval["id"],
        "long_ago": long_ago.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "template": client.get("/v1/templates")["items"][0]["id"],
        "skill": client.post("/v1/skills", name="Refunds", instructions="Be kind.")["id"],
        "connection": client.connection(shop)["id"],
    }


def medians(readers, measure, rounds):
    """Each reader's median milliseconds."""
    figures = measuring.interleaved(readers, measure, rounds)
    return [statistics.median(figures[reader]) for reader in readers]


def table_of(readers, addresses, rounds):
    for address, reader in product(addresses, readers):
        reader.milliseconds(address)  # A page's first reading compiles its template.
    return {
        address: medians(readers, methodcaller("milliseconds", address), rounds)
        for address in addresses
    }


def table_of_rounds(readers, labels, measure, rounds):
    """For a measure that gives a figure for each label."""
    figures = measuring.interleaved(readers, measure, rounds)
    columns = (map(statistics.median, zip(*figures[reader], strict=True)) for reader in readers)
    return dict(zip(labels, zip(*columns, strict=True), strict=True))


def command_tables(sizes, rounds):
    """Titles and tables. `sizes` holds each reader's. Writing comes last, since it adds history."""
    kinds = (
        ("Commands that read", COMMANDS, lambda each: [*map(each.command_milliseconds, COMMANDS)]),
        ("Commands that write", WRITES, Reader.write_milliseconds),
        ("rota apply", APPLIES, lambda each: each.apply_milliseconds(sizes[each].routines)),
    )
    for title, labels, measure in kinds:
        yield f"{title}, ms", table_of_rounds(sizes, labels, measure, rounds)


def show(title, headings, table):
    print(f"\n{title:64}" + "".join(f"{heading:>10}" for heading in headings))
    for what, figures in table.items():
        print(f"  {what:62}" + "".join(f"{figure:10,.1f}" for figure in figures), flush=True)


def show_slowest(table):
    slowest = max(table, key=lambda address: table[address][-1])
    target = f"target {TARGET_MILLISECONDS} ms"
    print(f"  Slowest on the large account: {slowest}, {table[slowest][-1]:.0f} ms ({target})")


def main(arguments=None):
    options = measuring.options_of(
        __doc__, arguments, routines=1000, runs=100_000, rounds=9, command_rounds=3
    )
    with ExitStack() as held:
        server = held.enter_context(embedded(Postgres, settings=seeding.SERVER_SETTINGS))
        url = held.enter_context(new_database(server.url))
        upgrade(url)
        sizes = [SMALL, Size(1, options.routines, options.runs)]
        stems = seeding.seed(Rota(server.url, held), url, sizes)
        stack = held.enter_context(measuring.rota_up(ROTA_DATABASE_URL=url))
        readers = [Reader(stack, stem) for stem in stems]

        print(f"\nSmall: {SMALL.routines} routines and {SMALL.runs} runs.", end=" ")
        print(f"Large: {options.routines:,} and {options.runs:,}.")
        if options.rounds:
            for title, addresses in (("API, ms", LISTS), ("Console, ms", PAGES)):
                table = table_of(readers, addresses, options.rounds)
                show(title, ("small", "large"), table)
                show_slowest(table)
        if options.command_rounds:
            sized = dict(zip(readers, sizes, strict=True))
            for title, table in command_tables(sized, options.command_rounds):
                show(title, ("small", "large"), table)


if __name__ == "__main__":
    main()
