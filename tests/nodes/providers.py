"""A stand-in for model providers on loopback, which answers in the shape that each one's API reference gives."""

import json

USED = 11, 7


def chat(text, calls, end):
    message = {"role": "assistant", "content": text}
    if end == "refused":
        message |= {"content": None, "refusal": text}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": _as_text(given)}}
            for id, name, given in calls
        ]
    reason = "length" if end == "cut" else "tool_calls" if calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "small",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": USED[0], "completion_tokens": USED[1], "total_tokens": sum(USED)},
    }


def responses(text, calls, end):
    part = {"type": "output_text", "text": text, "annotations": []}
    content = [{"type": "refusal", "refusal": text} if end == "refused" else part]
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    output = [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": _as_text(given)}
        for id, name, given in calls
    ]
    thought = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}] if calls else []
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "small",
        "status": "incomplete" if end == "cut" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if end == "cut" else None,
        "output": thought + output or [said],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": USED[0],
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": USED[1],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(USED),
        },
    }


def messages(text, calls, end):
    uses = [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in calls]
    thought = {"type": "thinking", "thinking": "A tool will know.", "signature": "c2lnbmVk"}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "small",
        "content": [thought, *uses] if calls else [{"type": "text", "text": text}],
        "stop_reason": {"refused": "refusal", "cut": "max_tokens"}.get(end, "tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": USED[0], "output_tokens": USED[1]},
    }


def generated(text, calls, end):
    parts = [
        {"functionCall": {"name": name, "args": given}, "thoughtSignature": "c2lnbmVk"} for _, name, given in calls
    ]
    reason = {"refused": "SAFETY", "cut": "MAX_TOKENS"}.get(end, "STOP")
    return {
        "candidates": [{"content": {"role": "model", "parts": parts or [{"text": text}]}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": USED[0], "candidatesTokenCount": USED[1], "totalTokenCount": sum(USED)},
        "modelVersion": "small",
    }


def _as_text(given):
    return given if isinstance(given, str) else json.dumps(given)


# For each provider: the end of its base URL, the path that it is asked at, its key's header, and its answer.
SHAPES = {
    "openai_compatible": ("/v1", "/v1/chat/completions", "authorization", chat),
    "openai": ("/v1", "/v1/responses", "authorization", responses),
    "anthropic": ("", "/v1/messages", "x-api-key", messages),
    "google": ("", "/v1beta/models/small:generateContent", "x-goog-api-key", generated),
}


class StandIn:
    def __init__(self, endpoint, provider):
        self.endpoint, self.provider = endpoint, provider
        base, self.path, self.key_header, self._shape = SHAPES[provider]
        self.url = endpoint.url + base
        self._calls = 0

    def says(self, text, end="done"):
        self.sends(200, self._shape(_as_text(text), [], end))

    def calls(self, *calls):
        """Each is a tool's name and its input."""
        numbered = [(f"call_{self._calls + index}", *call) for index, call in enumerate(calls)]
        self._calls += len(calls)
        self.sends(200, self._shape(None, numbered, "done"))

    def sends(self, status, body, **headers):
        self.endpoint.reply(self.path, status, _as_text(body).encode(), content_type="application/json", **headers)

    @property
    def asked(self):
        return [json.loads(call.body) for call in self.endpoint.calls]
