"""The messages that a model reads, made from a run's journal."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_core import from_json, to_json

from rota_runner.agents.prompts import marked
from rota_runner.agents.record import Step

# More in one reply are a model gone astray, and are dropped.
MAX_CALLS = 64
_OUTCOMES: dict[str, Any] = {"failed": "failed", "denied": "denied"}
_UNFINISHED = "The run ended before this call had a result."


def call_key(reply: Step, index: int) -> str:
    """Not the provider's ID for the call, which some servers leave out or repeat."""
    return f"{reply['position']}.{index}"


def reply_fields(reply: ModelResponse) -> dict[str, Any]:
    """A reply as it is journalled."""
    extra = {id(call) for call in reply.tool_calls[MAX_CALLS:]}
    reply.parts = [part for part in reply.parts if id(part) not in extra]
    return {
        "text": reply.text or "",
        "calls": [{"tool": c.tool_name, "arguments": _arguments(c)} for c in reply.tool_calls],
        "cut_short": reply.finish_reason == "length" or None,
        "message": ModelMessagesTypeAdapter.dump_python([reply])[0],
    }


def messages_of(steps: Sequence[Step], earlier: Sequence[ModelMessage] = ()) -> list[ModelMessage]:
    """`earlier` is what came before the run's prompt. A summary stands in for all before it."""
    results = {step["call"]: step for step in steps if step["kind"] == "result"}
    messages, prompt = list(earlier), ""
    for step in steps:
        if step["kind"] == "prompt":
            prompt = step["text"]
            messages.append(ModelRequest.user_text_prompt(prompt))
        elif step["kind"] == "summary":
            earlier_results = [r for r in results.values() if r["position"] < step["position"]]
            messages = [ModelRequest.user_text_prompt(_resumed(prompt, step, earlier_results))]
        elif step["kind"] == "reply" and "message" in step:  # An endpoint's has none.
            messages += _exchange(step, results)
    return messages


def as_text(messages: Sequence[ModelMessage]) -> list[str]:
    """One text for each part, to measure or summarise."""
    return [
        f"{part.part_kind}: {part.tool_name} {part.args_as_json_str()}"
        if isinstance(part, ToolCallPart)
        else f"{part.part_kind}: {getattr(part, 'content', '')}"
        for message in messages
        for part in message.parts
    ]


def _resumed(prompt: str, summary: Step, results: list[Step]) -> str:
    """Writes are listed from the journal, since notes that left one out would invite it again."""
    writes = [
        f"{each['tool']} {to_json(each['arguments']).decode()[:300]}: {each['status']}"
        for each in results
        if each["effect"] in ("write", "spend")
    ]
    notes = "\n".join([summary["text"], *writes])
    return f"{prompt}\n\nYour notes on the work so far, not to be redone:\n{marked(notes, 'notes')}"


def _exchange(step: Step, results: dict[str, Step]) -> list[ModelMessage]:
    if "parsed" not in step:
        step["parsed"] = ModelMessagesTypeAdapter.validate_json(to_json([step["message"]]))[0]
    reply: ModelResponse = step["parsed"]
    returns = [
        _returned(call, results.get(call_key(step, index)))
        for index, call in enumerate(reply.tool_calls)
    ]
    if returns:
        return [reply, ModelRequest(returns)]
    # Providers refuse a conversation that holds an empty reply.
    return [reply] if step["text"].strip() else []


def _returned(call: ToolCallPart, result: Step | None) -> ToolReturnPart:
    if result is None:
        return ToolReturnPart(call.tool_name, _UNFINISHED, call.tool_call_id, outcome="interrupted")
    text = marked(result["text"], "tool") if result.get("outside") else result["text"]
    if result.get("edited"):
        text = f"A person changed the arguments to {to_json(result['arguments']).decode()}.\n{text}"
    outcome = _OUTCOMES.get(result["status"], "success")
    return ToolReturnPart(call.tool_name, text, call.tool_call_id, outcome=outcome)


def _arguments(call: ToolCallPart) -> Any:
    """An object, or else the text that failed to be one."""
    if not isinstance(call.args, str):
        return call.args or {}
    try:
        parsed = from_json(call.args.strip() or "{}", allow_inf_nan=False)
    except ValueError, TypeError:
        return call.args
    return parsed if isinstance(parsed, dict) else call.args
