"""Replies in each provider's own wire format: a text, or a list of (tool, arguments) calls."""

import json
from uuid import uuid4


def chat_completion(step, model="m"):
    message = {"role": "assistant", "content": step}
    if not isinstance(step, str):
        calls = [
            {
                "id": f"call_{uuid4().hex[:8]}",
                "type": "function",
                "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
            }
            for name, a in step
        ]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    finish = "stop" if isinstance(step, str) else "tool_calls"
    return {
        "id": "c1",
        "object": "chat.completion",
        "created": 1790000000,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
    }


def openai_response(step, model):
    if isinstance(step, str):
        text = {"type": "output_text", "text": step, "annotations": []}
        output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}]
    else:
        output = [
            {"type": "function_call", "call_id": "c1", "name": name, "arguments": json.dumps(a)}
            for name, a in step
        ]
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    head = {"id": "resp_1", "object": "response", "created_at": 1790000000, "status": "completed"}
    return {**head, "model": model, "output": output, "usage": usage}


def anthropic_events(step, model):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        [(name, arguments)] = step
        block = {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
    stop = {"stop_reason": "end_turn" if isinstance(step, str) else "tool_use"}
    usage = {"input_tokens": 1000, "output_tokens": 0}
    events = [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 100}},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


def google_content(step, model):
    if isinstance(step, str):
        parts = [{"text": step}]
    else:
        parts = [{"functionCall": {"name": name, "args": a}} for name, a in step]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100},
        "modelVersion": model,
    }
