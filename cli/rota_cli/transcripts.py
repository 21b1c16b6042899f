"""A run's transcript, for a terminal."""

from textwrap import indent

from rota_cli import output
from rota_cli.client import Object, api, path_of

BRIEF_LENGTH = 160


def read(run_id: str, after: int = -1) -> list[Object]:
    """The entries past that position, oldest first."""
    return api().items(path_of("run", run_id, "transcript"), cursor=after if after >= 0 else None)


def in_brief(entry: Object) -> list[str]:
    """The tool calls and their ends. The last reply is left out, as it is the result."""
    lines = [f"-> {_call(call)}" for call in entry.get("calls") or []]
    if entry["kind"] == "result":
        lines.append(f"<- {entry['tool']} {entry['status']}: {entry['text']}")
    return [_cut(" ".join(line.split())) for line in lines]


def in_full(entry: Object) -> str:
    about = (output.moment(entry["at"]), entry["kind"], entry.get("tool"), entry.get("status"))
    parts = [entry.get("system"), entry["text"], *map(_call, entry.get("calls") or [])]
    if entry["kind"] == "intent":
        parts.append(_call(entry))
    # Indented, so that no text inside an entry can pass for the heading of another.
    body = indent(output.plain("\n\n".join(filter(None, parts))), "    ")
    return f"{'  '.join(filter(None, about))}\n{body}".rstrip()


def _call(call: Object) -> str:
    return f"{call['tool']} {output.to_json(call['arguments'], indent=None)}"


def _cut(line: str) -> str:
    return line if len(line) <= BRIEF_LENGTH else f"{line[: BRIEF_LENGTH - 1]}…"
