import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota_cli.failure import Failure
from rota_cli.manifests.nodes import documents
from rota_cli.manifests.reading import filled, read
from rota_cli.manifests.writing import to_yaml

BRIEF = """\
routines:
  - name: 007
    instruction: |
      Café orders, then ${HOME}.
      Be brief.
    start:
      schedule:
        times: [07:00, 18:30]  # Twice a day.
        ends_at: 2030-06-04
        holidays: {country: NO}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, **variables):
        file = tmp_path / "rota.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return filled(read([file.relative_to(tmp_path)]), variables)

    return load


@pytest.mark.parametrize(
    "content",
    [BRIEF, BRIEF.replace("\n", "\r\n"), "\ufeff" + BRIEF, f"---\n{BRIEF}---\n", BRIEF.rstrip()],
    ids=["clean", "crlf", "bom", "documents", "no last newline"],
)
def test_values_stay_as_typed_however_the_file_was_saved(load, content):
    [routine] = load(content)["routines"]

    assert routine["name"] == "007"
    assert routine["instruction"] == "Café orders, then ${HOME}.\nBe brief.\n"
    assert routine["start"]["schedule"] == {
        "times": ["07:00", "18:30"],
        "ends_at": "2030-06-04",
        "holidays": {"country": "NO"},
    }


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("    expression: */5 * * * *", "put it in quotes"),
        ("    expression: @daily", "put it in quotes"),
        ("    filter: !body.draft", "put it in quotes"),
        ("    instruction: Note: be brief", "in quotes"),
        ("    instruction: Post it in #général", 'from "#général" on'),
        ("    secrets: [${KEY}]", "in quotes"),
        ("    password: ${my-key}", "${NAME}"),
        ("\tagent: Maya", "spaces"),
        ("    name: Twice", "already set on line 2"),
        ('    role: "Never closed', "quoted scalar"),
        ("    role: \x07", "control characters"),
        ("    deep: " + "[" * 100_000, "nest"),
        ("routine: []", "not a section"),
        ("agents: Maya", "is a list"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_names_its_file_and_line(load, line, said):
    with pytest.raises(Failure) as failure:
        load(f"routines:\n  - name: Café\n{line}\n")

    assert str(failure.value).startswith("rota.yaml:3: ")
    assert said in str(failure.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_not_misread(load, encoding):
    with pytest.raises(Failure, match=r"rota.yaml:\d: .*UTF-8"):
        load(BRIEF.encode(encoding))


def test_an_empty_file_is_not_an_order_to_prune_everything(load):
    with pytest.raises(Failure, match="none of the sections"):
        load("# Nothing yet.\n")


def test_anchors_share_fields(load):
    text = "x-usual: &usual {model: echo, role: Sales}\nagents:\n- {<<: *usual, role: Support}"

    assert load(text) == {"agents": [{"model": "echo", "role": "Support"}]}


def test_aliases_cannot_multiply_without_bound(load):
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]

    with pytest.raises(Failure, match="too large"):
        load("\n".join(["x-0: &a0 x", *levels, "agents: *a11"]))


def test_a_variable_is_text_whatever_it_holds(load):
    text = "connections:\n- a: Bearer ${KEY}\n  b: $${KEY}\n  c: ${EMPTY}\n  d: pa$$word"

    [connection] = load(text, KEY="x: [${y} #z", EMPTY="")["connections"]

    assert connection == {
        "a": "Bearer x: [${y} #z",
        "b": "${KEY}",
        "c": {"$unset": "EMPTY"},
        "d": "pa$$word",
    }


def test_a_folder_is_read_whole_apart_from_hidden_files(tmp_path):
    for name in ("b.yml", "team/a.yaml", ".github/ci.yml", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"agents:\n  - name: {name}")

    assert filled(read([tmp_path]))["agents"] == [{"name": "b.yml"}, {"name": "team/a.yaml"}]


awkward = st.lists(
    st.sampled_from([*"$ {}#:-\n\r\t'\"\x1b\x85\u2028\u202e\ufeffé😀", "${A}", "null", "no"])
    | st.text()
).map("".join)


@settings(max_examples=300)
@given(awkward)
def test_any_text_that_is_written_reads_back_the_same(text):
    manifest = {"routines": [{"name": text, "instruction": text, "words": [text, text]}]}

    [document] = documents(to_yaml(manifest), "export")

    assert filled(document, {}) == manifest


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("```yaml\nskills: []\n```\n", "a.yaml:1: this is a Markdown fence"),
        ("skills:\n  - name:\xa0Tone\n    instructions: Kind\n", "a.yaml:2: .* non-breaking"),
    ],
)
def test_what_a_paste_brought_along_is_named(text, said):
    with pytest.raises(Failure, match=said):
        documents(text, "a.yaml")
