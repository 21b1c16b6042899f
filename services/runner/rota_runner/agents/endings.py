"""How an agent's run ends, read from its journal and never from its words."""

from collections import Counter

from rota.runs import Ending, journal
from rota.tools.results import shortened
from rota_runner.agents.attempt import Attempt

NOTE_CHARACTERS = 1000
# A deferred call counts: the agent did its part, and the run says what still waits.
_CALLED = ("done", "deferred", "dry")


def conclusion(attempt: Attempt, may_go_on: bool = True) -> Ending | None:
    """The ending, if the last reply and its calls have brought one."""
    record = attempt.record
    if (reply := record.last("reply")) is None:
        return None
    results = record.all("result")
    reports = [
        r["arguments"] for r in results if (r["tool"], r["status"]) == ("report_outcome", "done")
    ]
    outcome, note = (reports[-1]["outcome"], reports[-1].get("note", "")) if reports else (None, "")
    # After `done` the model gets a turn for its answer. The other outcomes need none.
    if reply["calls"] and (
        outcome is None or (may_go_on and outcome == "done" and len(reports) == 1)
    ):
        return None
    remarks = []
    if reply.get("cut_short"):
        remarks.append("The model reached its output limit, so the answer is cut short.")
    if deferred := Counter(r["tool"] for r in results if r["status"] == "deferred"):
        calls = ", ".join(tool if n == 1 else f"{tool} ({n} calls)" for tool, n in deferred.items())
        remarks.append(f"Not done until a person approves: {calls}.")
    ending = reported(attempt, outcome, note, reply["text"].strip() or note)
    expected = attempt.routine.expect.tools if attempt.routine else []
    called = {result["tool"] for result in results if result["status"] in _CALLED}
    if ending.status == "succeeded" and (missing := [t for t in expected if t not in called]):
        message = (
            f"It was expected to call {', '.join(missing)}, and did not, or the call failed. "
            "Read its transcript, then check its instruction and tools."
        )
        ending = Ending("failed", "expectation_unmet", message, ending.result)
    return ending._replace(message=" ".join(filter(None, [ending.message, *remarks])) or None)


def reported(attempt: Attempt, outcome: str | None, note: str, result: str) -> Ending:
    """For a model and an endpoint alike."""
    note = shortened(note.strip(), NOTE_CHARACTERS)
    if outcome == "failed":
        message = f"The agent reported that it failed: {note or 'it gave no reason.'}"
        return Ending("failed", "agent_reported", message, result or None)
    if outcome == "nothing_to_report":
        return Ending("succeeded", "nothing_to_report", note or None)
    if outcome == "done" and attempt.start_kind == "loop":
        return Ending("succeeded", "done", result=result or "Done.")
    if not result.strip():
        message = "The agent gave an empty answer. Check its instruction and its model."
        return Ending("failed", "empty_result", message)
    return Ending("succeeded", result=result)


async def overrun(attempt: Attempt) -> Ending | None:
    """The limit, if any, that forbids another request to the model."""
    run, most, usage = attempt.run, attempt.allowance, attempt.record.usage
    steps, tokens = len(attempt.record.all("reply")), usage.input_tokens + usage.output_tokens
    if most.max_cost_usd is not None and (cost := _known_cost(attempt)) >= most.max_cost_usd:
        message = f"It cost ${cost:.4g} of its ${most.max_cost_usd:g} before it had finished."
        return Ending("out_of_budget", "run_budget", f"{message} Raise max_cost_usd, or ask less.")
    if tokens >= most.max_tokens:
        message = f"It used {tokens:,} of its {most.max_tokens:,} tokens before it had finished."
        return Ending("out_of_budget", "run_budget", f"{message} Raise max_tokens, or ask less.")
    if steps >= most.max_steps:
        message = f"It took {steps} steps without finishing. Read its transcript for a loop"
        return Ending("failed", "too_many_steps", f"{message}, or raise max_steps.")
    # Admission has checked the budget for the first step.
    if steps and (budget := run.limits.monthly_budget_usd) is not None:
        async with attempt.service.db.begin() as tx:
            spent = await journal.spent_this_month(tx, [run.account_id])
        if spent[run.account_id] >= budget:
            message = f"The account has spent this month's ${budget:g}. An operator can raise it."
            return Ending("out_of_budget", "account_budget", message)
    return None


def _known_cost(attempt: Attempt) -> float:
    """One reply of unknown cost makes the run's unknown, but must not lift its limit."""
    return float(sum(step.get("cost_usd", 0) for step in attempt.record.steps))
