"""Following a run as it goes."""

import time
from collections.abc import Callable

import typer

from rota_cli import output, transcripts
from rota_cli.client import Object, Refusal, Unreachable, api
from rota_cli.failure import Failure

UNFINISHED = ("queued", "running", "waiting")
# Long enough for the API or Postgres to restart.
OUTAGE_SECONDS = 60


def poll[T](look: Callable[[], T | None]) -> T:
    """Look until there is something to return: often at first, then once a second."""
    pause, answered_at = 0.05, time.monotonic()
    while True:
        try:
            if (seen := look()) is not None:
                return seen
            answered_at = time.monotonic()
        except (Unreachable, Refusal) as error:
            passing = isinstance(error, Unreachable) or error.status >= 500
            if not passing or time.monotonic() - answered_at > OUTAGE_SECONDS:
                raise
        time.sleep(pause)
        pause = min(pause * 1.3, 1)


def follow_trigger(trigger: Object, as_json: bool) -> None:
    if trigger["verdict"] != "accepted":
        raise Failure(f"The trigger was {trigger['verdict']}. {trigger['message']}")
    run_id = trigger["run_id"] or poll(lambda: api().by_id("trigger", trigger["id"])["run_id"])
    follow_run(run_id, as_json)


def follow_run(run_id: str, as_json: bool) -> None:
    """Progress goes to stderr and the result to stdout. Exits with 1 unless the run succeeds."""
    progress = _Progress(run_id)
    try:
        run = poll(progress.look)
    except KeyboardInterrupt:
        output.note(f"\nThe run goes on. To stop it: rota runs stop {run_id}")
        raise
    output.note(f"Run {run_id} {output.with_reason(run['status'], run['reason'])}.")
    if run["message"]:
        output.note(run["message"])
    _mention_approvals(run)
    if as_json:
        output.say(output.to_json(run))
    elif run["result"]:
        output.say(run["result"])
    if run["status"] != "succeeded":
        raise typer.Exit(1)


class _Progress:
    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._status: str | None = None
        self._position = -1

    def look(self) -> Object | None:
        run = api().by_id("run", self._run_id)
        status = output.with_reason(run["status"], run["reason"])
        unfinished = run["status"] in UNFINISHED
        has_steps = run["started_at"] and run["may_read"]  # A teammate sees only its status.
        for entry in transcripts.read(self._run_id, self._position) if has_steps else []:
            self._position = entry["position"]
            for line in transcripts.in_brief(entry):
                output.note(f"  {line}")
        if unfinished and status != self._status:
            output.note(f"Run {self._run_id} is {status}. {run['message'] or ''}".rstrip())
            _mention_approvals(run)
        self._status = status
        return None if unfinished else run


def _mention_approvals(run: Object) -> None:
    if run["approval_ids"]:
        for approval in api().items("/v1/approvals", run_id=run["id"], status="pending"):
            about = approval["tool"] or approval["kind"]
            output.note(f"{about} awaits a decision: rota approvals show {approval['id']}")
