import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from rota_api.manifests.schema import json_schema

DOCS = Path(__file__).parents[2] / "docs"
SECRETS = {"SHOP_TOKEN": "shop-secret-1", "GITHUB_SECRET": "hub-secret-1"}
TEAM = """\
connections:
  - name: shop
    kind: mcp
    url: http://127.0.0.1:9/mcp
    headers:
      Authorization: Bearer ${SHOP_TOKEN}
skills:
  - name: House style
    instructions: Short sentences.
agents:
  - name: Maya
    model: echo
    tools: [shop]
    routine_tools: no
routines:
  - key: brief
    name: Morning brief
    agent: maya
    skill: House style
    instruction: |
      Sum up the orders.
      Mention ${NOTHING} else.
    start:
      kind: schedule
      schedule:
        kind: weekly
        days: [mon, Thursday]
        times: [07:00, 18:30]
        ends_at: 2099-06-04
        holidays: {country: NO}
  - key: issues
    name: Triage
    agent: Maya
    instruction: Label the issue.
    max_steps: 10
    start:
      kind: webhook
      verify:
        scheme: github
        secrets: ["${GITHUB_SECRET}"]
  - name: 2024
    agent: Maya
    instruction: Look around.
    start: {kind: schedule, schedule: {kind: every, minutes: 600}}
"""


@pytest.fixture
def apply(rota, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)

    def apply(text, *flags, status=0):
        Path("team.yaml").write_text(text)
        return rota("apply", "-f", "team.yaml", *flags, status=status)

    return apply


def everything(account):
    sections = ("connections", "skills", "agents", "routines")
    return {each["name"]: each for name in sections for each in account.items(f"/v1/{name}")}


def test_a_dry_run_shows_what_applying_then_makes_and_a_second_apply_changes_nothing(
    apply, account
):
    dry = apply(TEAM, "--dry-run").out
    assert "+ routine Morning brief" in dry and "6 to create" in dry
    assert everything(account) == {}

    real = apply(TEAM).out

    made = everything(account)
    brief, schedule = made["Morning brief"], made["Morning brief"]["start"]["schedule"]
    assert (brief["agent_id"], brief["skill_id"]) == (made["Maya"]["id"], made["House style"]["id"])
    assert (schedule["times"], schedule["holidays"]["country"]) == (["07:00", "18:30"], "NO")
    assert made["Maya"]["tools"] == [made["shop"]["id"]] and made["Triage"]["max_steps"] == 10
    assert not any(secret in dry + real for secret in SECRETS.values())
    assert "No changes: 6 unchanged" in apply(TEAM).out
    assert everything(account) == made


def test_a_manifest_can_come_from_a_pipe(rota):
    piped = "skills: [{name: Tone, instructions: Be kind.}]"

    assert "1 created" in rota("apply", "-f", "-", "--prune", stdin=piped).out


def test_a_rename_keeps_the_url_and_a_removed_line_goes_back_to_its_default(apply, account):
    apply(TEAM)
    before = everything(account)["Triage"]

    diff = apply(TEAM.replace("Triage", "Sort").replace("    max_steps: 10\n", "")).out

    after = everything(account)["Sort"]
    assert (after["id"], after["webhook_url"]) == (before["id"], before["webhook_url"])
    assert "name: Triage -> Sort" in diff and "max_steps: 10 -> 50" in diff
    assert after["start"]["verify"]["scheme"] == "github"


def test_a_changed_secret_is_applied_but_not_shown(apply, monkeypatch):
    apply(TEAM)
    monkeypatch.setenv("GITHUB_SECRET", "hub-secret-2")

    diff = apply(TEAM).out

    assert "start.verify.secrets: (secret) -> (new secret)" in diff and "hub-secret" not in diff
    assert "No changes" in apply(TEAM).out


def test_an_unset_variable_keeps_a_stored_secret_but_never_sends_it_elsewhere(apply, monkeypatch):
    monkeypatch.delenv("SHOP_TOKEN")
    assert "team.yaml:6: headers.Authorization: The variable SHOP_TOKEN is not set" in (
        apply(TEAM, status=1).err
    )
    monkeypatch.setenv("SHOP_TOKEN", "shop-secret-1")
    apply(TEAM)
    monkeypatch.delenv("SHOP_TOKEN")

    again, moved = apply(TEAM), apply(TEAM.replace(":9/", ":10/"), status=1)

    assert "No changes" in again.out and "SHOP_TOKEN is not set" in again.err
    assert "team.yaml:5: headers: Give this again" in moved.err


def test_applying_never_undoes_a_pause(apply, rota, account):
    apply(TEAM)
    rota("routines", "pause", "Morning brief")
    rota("agents", "pause", "Maya")
    wishful = TEAM.replace("18:30", "19:00").replace("key: brief", "key: brief\n    state: active")

    printed = apply(wishful.replace("routine_tools: no", "role: Sales\n    paused: false"))

    now = everything(account)
    assert now["Morning brief"]["start"]["schedule"]["times"] == ["07:00", "19:00"]
    assert (now["Maya"]["role"], now["Maya"]["paused"]) == ("Sales", True)
    assert now["Morning brief"]["state"] == "paused" and printed.err.count("stays paused") == 2


def test_only_prune_deletes_and_only_what_was_applied_in_the_sections_given(apply, account):
    apply(TEAM)
    by_hand = account.routine(everything(account)["Maya"])
    only_routines = TEAM[TEAM.index("routines:") : TEAM.index("  - name: 2024")]

    apply(only_routines)
    assert "2024" in everything(account)
    assert "- routine 2024" in apply(only_routines, "--prune").out

    assert set(everything(account)) == {
        *("shop", "House style", "Maya", "Morning brief", "Triage", by_hand["name"])
    }
    assert "uses it" in apply("agents: []", "--prune", status=1).err


def test_every_fault_is_named_with_its_line_and_nothing_is_applied(apply, account):
    faulty = TEAM.replace("18:30", "25:00").replace("max_steps", "max_step")
    faulty = faulty.replace("agent: maya", "agent: Mia").replace("Short sentences.", "")

    lines = apply(faulty, status=1).err.splitlines()

    assert [line.split(": ")[:2] for line in lines[1:]] == [
        ["team.yaml:9", "instructions"],
        ["team.yaml:28", "start.schedule.times.1"],
        ["team.yaml:18", "agent"],
        ["team.yaml:35", "max_step"],
    ]
    assert everything(account) == {}


def test_a_model_connection_is_not_pruned_from_under_an_agent(apply):
    apply("connections: [{kind: model, name: Straße}]\nagents: [{name: Maya, model: 'STRASSE:m'}]")

    assert '"Maya" uses it' in apply("connections: []", "--prune", status=1).err


def test_a_key_that_a_teammates_private_connection_has_is_a_fault(apply, account):
    account.member().connection({"kind": "model", "name": "theirs", "key": "llm"})
    account.connection({"kind": "model", "name": "ours"})

    said = apply("connections: [{kind: model, name: ours, key: llm}]", status=1).err

    assert "Another connection has that key" in said


def test_the_limit_on_routines_counts_what_is_added_and_what_is_pruned(apply, account):
    account.limit(routines=2)
    assert "This would make 3" in apply(TEAM, status=1).err
    two = TEAM[: TEAM.index("  - name: 2024")]
    apply(two)

    assert "1 created, 1 deleted" in apply(two.replace("key: issues", "key: new"), "--prune").out


def test_two_entries_cannot_share_a_key(apply):
    assert "team.yaml:31: key" in apply(TEAM.replace("key: issues", "key: brief"), status=1).err


def test_a_teammates_routine_is_refused_even_when_the_file_matches_it(apply, account, monkeypatch):
    apply(TEAM)
    monkeypatch.setenv("ROTA_TOKEN", account.member().token)

    assert account.email in apply(TEAM[TEAM.index("routines:") :], status=1).err


def test_an_export_applies_back_unchanged_and_makes_the_same_in_another_account(
    apply, rota, account, stack, monkeypatch
):
    apply(TEAM)
    endpoint = {"url": "http://127.0.0.1:9/agent", "secret": "whsec_c2VjcmV0c2VjcmV0"}
    own = account.agent(name="Own: #1", endpoint=endpoint)
    account.routine(own, name="no", state="paused", max_cost_usd=None, instruction="a\x1b\tb\n c")
    before = everything(account)

    exported = rota("export").out

    assert not any(secret in exported for secret in [*SECRETS.values(), endpoint["secret"]])
    jsonschema.validate(yaml.safe_load(exported), json_schema())
    assert "No changes: 8 unchanged" in apply(exported).out
    assert [each["version"] for each in everything(account).values()] == [
        each["version"] for each in before.values()
    ]
    monkeypatch.setenv("ROTA_TOKEN", stack.account().token)
    for name in ("SHOP_HEADERS_AUTHORIZATION", "ISSUES_SECRETS", "OWN_1_SECRET"):
        monkeypatch.setenv(f"SECRET_{name}", endpoint["secret"])
    apply(exported)
    assert rota("export").out == exported


def test_a_routine_made_by_hand_can_be_renamed_in_its_first_export(apply, rota, account):
    routine = account.routine(name="Old name")

    apply(rota("export").out.replace("name: Old name", "name: New name"))

    assert everything(account)["New name"]["webhook_url"] == routine["webhook_url"]


def test_what_changed_after_the_diff_was_shown_is_not_overwritten(account):
    routine = account.routine()
    manifest = account.get("/v1/export")
    manifest["routines"][0]["instruction"] = "From the file."
    plan = account.post("/v1/apply", manifest=manifest, dry_run=True)
    account.patch(f"/v1/routines/{routine['id']}", instruction="From the console.")

    answer = account.http.post("/v1/apply", json={"manifest": manifest, "plan": plan["id"]})

    assert (answer.status_code, answer.json()["code"]) == (409, "version_conflict")


def test_the_published_schema_is_current():
    published = json.loads((DOCS / "manifest.schema.json").read_text())

    assert published == json_schema(), "Run `rota export --schema > docs/manifest.schema.json`."


def test_the_example_in_the_docs_applies(apply):
    example = (DOCS / "yaml.md").read_text().split("```yaml\n")[1].split("```")[0]

    assert "created" in apply(example.replace("https://shop.example.com", "http://127.0.0.1:9")).out
