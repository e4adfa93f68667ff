"""A simulated model, on loopback. It plays a list of turns, in OpenAI's, Anthropic's or Google's API."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 1000, 50


@dataclass
class Turn:
    """Text, and a call of `tool`; or a command for the client's own `shell` tool; or a failure."""

    text: str = ""
    shell: str | None = None
    tool: str | None = None
    arguments: object = None
    status: int = 200
    # "refusal" or "length".
    stop: str = ""
    # For Google's API only.
    tokens_in: int = TOKENS_IN


@contextmanager
def scripted_api(*turns):
    """The last turn repeats. The server has `url`, and the `requests` that offered tools."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.turns, server.requests = turns, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, requests, turn = self.path.partition("?")[0], self.server.requests, Turn("ok")
        if "report_ready" in json.dumps(body.get("tools")):  # the built-in loop's preflight
            turn = Turn(tool="report_ready", arguments={"ready": True})
        elif body.get("tools") and "count" not in path:
            turn = self.server.turns[min(len(requests), len(self.server.turns) - 1)]
            requests.append({"headers": {k.lower(): v for k, v in self.headers.items()}, **body})
        elif requests and "count" not in path and self.server.turns[-1].status != 200:
            turn = self.server.turns[
                min(len(requests) - 1, len(self.server.turns) - 1)
            ]  # a summary fails too
            turn = turn if turn.status != 200 else Turn("ok")
        if turn.status != 200:
            error = {"type": "api_error", "code": turn.status, "message": turn.text}
            self._send(turn.status, "application/json", json.dumps({"type": "error", "error": error}))
            return
        call = _call(turn, json.dumps(body.get("tools")), f"call_{len(requests)}")
        speak = next((f for end, f in _APIS.items() if path.endswith(end)), None)
        answer = speak(turn.text, call, body) if speak else {"input_tokens": 1, "totalTokens": 1}
        if turn.tokens_in != TOKENS_IN:
            answer[0]["usageMetadata"]["promptTokenCount"] = turn.tokens_in
        if turn.stop:
            answer = _stopped(answer, turn.stop)
        if isinstance(answer, dict):
            self._send(200, "application/json", json.dumps(answer))
        else:
            named = (f"event: {e['type']}\n" if "type" in e else "" for e in answer)
            lines = (f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(named, answer, strict=True))
            self._send(200, "text/event-stream", "".join(lines))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(text.encode())


def _call(turn, offered, id):
    if turn.tool:
        return id, turn.tool, turn.arguments
    if turn.shell is None:
        return None
    shells = {
        "Bash": {"command": turn.shell},
        "bash": {"command": turn.shell, "description": "Run it"},
        "exec_command": {"cmd": turn.shell},
        "run_shell_command": {"command": turn.shell},
        "shell": {"command": turn.shell},
    }
    return next((id, name, arguments) for name, arguments in shells.items() if f'"name": "{name}"' in offered)


def _stopped(answer, stop):
    """Replace the normal stop reason, in a stream of any of the APIs."""
    anthropic, google, openai = {
        "refusal": ("refusal", "SAFETY", "content_filter"),
        "length": ("max_tokens", "MAX_TOKENS", "max_output_tokens"),
    }[stop]
    if isinstance(answer, list) and answer[-1].get("type") == "response.completed":
        answer[-1]["type"] = "response.incomplete"
        answer[-1]["response"]["incomplete_details"] = {"reason": openai}
    text = json.dumps(answer).replace('"end_turn"', f'"{anthropic}"').replace('"STOP"', f'"{google}"')
    return json.loads(text)


def _chat(text, call, body):
    message = {"role": "assistant", "content": text or None}
    if call:
        arguments = call[2] if isinstance(call[2], str) else json.dumps(call[2])
        function = {"name": call[1], "arguments": arguments}
        message["tool_calls"] = [{"id": call[0], "type": "function", "function": function}]
    return {
        "id": "chat",
        "object": "chat.completion",
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}],
        "usage": {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT},
    }


def _messages(text, call, body):
    blocks = [{"type": "text", "text": text}] if text else []
    blocks += [{"type": "tool_use", "id": call[0], "name": call[1], "input": call[2]}] if call else []
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    id = f"msg_{len(body['messages'])}"
    message = {"id": id, "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    if not body.get("stream"):
        return message | ending | {"content": blocks}
    events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": text}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    return [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]


def _responses(text, call, body):
    content = [{"type": "output_text", "text": text}]
    items = [{"type": "message", "role": "assistant", "id": "msg", "content": content}] if text else []
    if call:
        items += [
            {"type": "function_call", "call_id": call[0], "name": call[1], "arguments": json.dumps(call[2])}
        ]
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    return [
        {"type": "response.created", "response": {"id": "response"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": "response", "usage": usage}},
    ]


def _generate(text, call, body):
    parts = [{"text": text}] if text else []
    parts += [{"functionCall": {"name": call[1], "args": call[2]}}] if call else []
    counts = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": counts | {"totalTokenCount": TOKENS_IN + TOKENS_OUT},
    }


_APIS = {
    "/chat/completions": _chat,
    "/messages": _messages,
    "/responses": _responses,
    ":generateContent": _generate,
    ":streamGenerateContent": lambda *turn: [_generate(*turn)],
}
