"""Simulated providers on loopback, which refuse the requests that the real ones are documented to refuse.

Each reply has reasoning in its provider's form. A later request is refused unless that comes back unchanged.
"""

import base64
import json
import re
import struct
import threading
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from agent_support import KEY

LONGEST_REPLY = 64_000
_MOST_REQUESTS = 100


@dataclass
class Turn:
    text: str = ""
    # Each is a tool's name and its arguments.
    calls: tuple = ()
    # "refusal", "length", "window", or a provider's own word.
    stop: str = ""
    # Input with both kinds of cached token, output, cache reads and cache writes.
    tokens: tuple | None = None
    # With a status, `text` is the error's message.
    status: int = 0
    inside_200: bool = False
    retry_after: float = 0.001


READY = Turn(calls=[("report_ready", {"ready": True})])


class Refused(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise Refused(message, status)


def only_keys(body, typed_dict):
    """The vendors' SDKs are generated from their specifications."""
    for key in body.keys() - typed_dict.__annotations__.keys() - {"stream"}:
        raise Refused(f"Unknown parameter: '{key}'")


def is_object(text):
    try:
        return isinstance(json.loads(text, parse_constant=lambda name: 1 / 0), dict)
    except (ValueError, ZeroDivisionError):
        return False


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def thought(call_id):
    """A call's id has the form call_TURN_POSITION."""
    return f"thought {call_id.split('_')[1]}"


def signature(call_id):
    return base64.b64encode(f"signed {thought(call_id)}".encode()).decode()


class Chat:
    """Chat Completions and nothing else, as a local server has."""

    prefix, path = "/v1", "/v1/chat/completions"
    reasoning_key = None

    def key(self, headers):
        return headers.get("Authorization", "").removeprefix("Bearer ")

    def model(self, path, body):
        return body.get("model")

    def serves(self, path):
        return path == self.path

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "code": status}}

    def check(self, body):
        due = []
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in due, "a tool message must answer a preceding tool call")
                due.remove(message["tool_call_id"])
                continue
            require(not due, "an assistant message with 'tool_calls' must be followed by tool messages")
            calls = message.get("tool_calls") or []
            require(calls or message.get("content"), "a message must not be empty")
            require(all(is_object(call["function"]["arguments"]) for call in calls), "arguments are not JSON")
            due = [call["id"] for call in calls]
            if calls:
                self.check_reasoning(message, due[0])
        require(not due, "an assistant message with 'tool_calls' must be followed by tool messages")

    def check_reasoning(self, message, call_id):
        if key := self.reasoning_key:
            require(message.get(key) == thought(call_id), f"The `{key}` must be passed back to the API.")

    def with_reasoning(self, message, call_id):
        return message | ({self.reasoning_key: thought(call_id)} if self.reasoning_key else {})

    def reply(self, turn, ids, tokens, body):
        calls = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
            for id, (name, arguments) in zip(ids, turn.calls, strict=False)
        ]
        message = {"role": "assistant", "content": turn.text or None, "tool_calls": calls or None}
        reason = {"refusal": "content_filter", "": "tool_calls" if calls else "stop"}.get(
            turn.stop, turn.stop
        )
        choice = {"index": 0, "message": self.with_reasoning(message, ids[0]), "finish_reason": reason}
        usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens[:2])}
        usage["prompt_tokens_details"] = {"cached_tokens": tokens[2]}
        about = {"id": "chat", "object": "chat.completion", "created": 1, "model": body["model"]}
        return about | {"choices": [choice], "usage": usage}


class RoughChat(Chat):
    """Its replies have only the fields that a simple client reads."""

    def reply(self, turn, ids, tokens, body):
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in turn.calls]
        usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
        return {"choices": [{"message": {"content": turn.text, "tool_calls": calls}}], "usage": usage}


class DeepSeek(Chat):
    """Moonshot's Kimi has the same rule."""

    reasoning_key = "reasoning_content"

    def check(self, body):
        super().check(body)
        require(all(m["role"] != "developer" for m in body["messages"]), "unknown variant `developer`")
        require(body.get("tool_choice", "auto") == "auto", "thinking mode does not support this tool_choice")


class GeminiOnChat(Chat):
    """Google's endpoint for OpenAI's clients."""

    def check_reasoning(self, message, call_id):
        sent = message["tool_calls"][0].get("extra_content")
        require(sent == {"google": {"thought_signature": signature(call_id)}}, "missing a thought_signature")

    def with_reasoning(self, message, call_id):
        for call in (message["tool_calls"] or [])[:1]:
            call["extra_content"] = {"google": {"thought_signature": signature(call_id)}}
        return message


class OpenRouter(Chat):
    def check_reasoning(self, message, call_id):
        sent = [(d.get("text"), d.get("signature")) for d in message.get("reasoning_details", ())]
        require(sent == [(thought(call_id), signature(call_id))], "reasoning_details must be preserved")

    def with_reasoning(self, message, call_id):
        detail = {"type": "reasoning.text", "text": thought(call_id), "signature": signature(call_id)}
        return message | {"reasoning_details": [detail | {"format": "anthropic-claude-v1", "index": 0}]}

    def reply(self, turn, ids, tokens, body):
        reply = super().reply(turn, ids, tokens, body)
        reply["choices"][0]["native_finish_reason"] = reply["choices"][0]["finish_reason"]
        reply["usage"]["cost"] = 0.25
        return reply | {"provider": "Anthropic"}


class OpenAI(Chat):
    """A reasoning model, which takes tools only on the Responses API."""

    path = "/v1/responses"

    def serves(self, path):
        return path in (self.path, f"{self.prefix}/chat/completions")

    def check(self, body):
        from openai.types.responses.response_create_params import ResponseCreateParamsBase

        require(
            "input" in body,
            "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
            "To use function tools, use /v1/responses",
        )
        only_keys(body, ResponseCreateParamsBase)
        require("temperature" not in body, "Unsupported parameter: 'temperature'")
        items = body["input"]
        calls, outputs = (
            [i for i in items if i.get("type") == k] for k in ("function_call", "function_call_output")
        )
        require([i["call_id"] for i in calls] == [i["call_id"] for i in outputs], "No tool output found")
        for call in calls:
            wanted = "rs_" + call["call_id"].split("_")[1]
            sent = [item for item in items[: items.index(call)] if item.get("id") == wanted]
            require(sent, "a 'function_call' was provided without its required 'reasoning' item")
            is_intact = sent[0].get("encrypted_content") == signature(call["call_id"])
            require(
                is_intact or body.get("store", True), "Items are not persisted when `store` is false", 404
            )

    def reply(self, turn, ids, tokens, body):
        number = ids[0].split("_")[1]
        items = [
            {
                "type": "reasoning",
                "id": f"rs_{number}",
                "summary": [{"type": "summary_text", "text": thought(ids[0])}],
            }
        ]
        if "reasoning.encrypted_content" in body.get("include", ()):
            items[0]["encrypted_content"] = signature(ids[0])
        if turn.text:
            content = [{"type": "output_text", "text": turn.text, "annotations": []}]
            items += [
                {
                    "type": "message",
                    "id": f"msg_{number}",
                    "role": "assistant",
                    "status": "completed",
                    "content": content,
                }
            ]
        items += [
            {
                "type": "function_call",
                "id": f"fc_{id}",
                "call_id": id,
                "name": name,
                "arguments": as_text(given),
            }
            for id, (name, given) in zip(ids, turn.calls, strict=False)
        ]
        reason = {"refusal": "content_filter", "length": "max_output_tokens"}.get(turn.stop)
        usage = {"input_tokens": tokens[0], "output_tokens": tokens[1], "total_tokens": sum(tokens[:2])}
        usage |= {
            "input_tokens_details": {"cached_tokens": tokens[2]},
            "output_tokens_details": {"reasoning_tokens": 1},
        }
        return {
            **{"id": f"resp_{number}", "object": "response", "created_at": 1, "model": body["model"]},
            **{
                "status": "incomplete" if reason else "completed",
                "incomplete_details": reason and {"reason": reason},
            },
            **{"output": items, "usage": usage},
        }


class Azure(OpenAI):
    prefix, path = "", "/openai/v1/responses"

    def key(self, headers):
        return headers.get("api-key") or super().key(headers)


class Anthropic(Chat):
    prefix, path = "", "/v1/messages"

    def key(self, headers):
        return headers.get("x-api-key") or super().key(headers)

    def error(self, status, message):
        kind = {400: "invalid_request_error", 429: "rate_limit_error"}.get(status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def check(self, body):
        from anthropic.types.beta.message_create_params import MessageCreateParamsBase

        only_keys(
            {k: v for k, v in body.items() if k not in ("temperature", "top_p", "top_k")},
            MessageCreateParamsBase,
        )
        require(0 < body.get("max_tokens", 0) <= LONGEST_REPLY, "max_tokens: above the model's maximum")
        require(json.dumps(body).count('"cache_control"') <= 4, "A maximum of 4 blocks with cache_control")
        due = []
        for message in body["messages"]:
            blocks = message["content"]
            require(message["role"] in ("user", "assistant") and blocks, "messages must have content")
            require(all(b["text"].strip() for b in blocks if b["type"] == "text"), "text must be non-empty")
            answered = [block.get("tool_use_id") for block in blocks[: len(due)]]
            require(
                answered == due, "`tool_use` ids were found without `tool_result` blocks immediately after"
            )
            calls = [block for block in blocks if block["type"] == "tool_use"]
            require(all(isinstance(call["input"], dict) for call in calls), "Input should be a dictionary")
            if due := [call["id"] for call in calls]:
                require(blocks[0] == self.thinking(due[0]), "`thinking` blocks cannot be modified")

    def thinking(self, call_id):
        return {"type": "thinking", "thinking": thought(call_id), "signature": signature(call_id)}

    def reply(self, turn, ids, tokens, body):
        blocks = [self.thinking(ids[0]), *([{"type": "text", "text": turn.text}] if turn.text else [])]
        blocks += [
            {"type": "tool_use", "id": id, "name": name, "input": arguments}
            for id, (name, arguments) in zip(ids, turn.calls, strict=False)
        ]
        reasons = {"length": "max_tokens", "window": "model_context_window_exceeded"}
        reason = reasons.get(turn.stop, turn.stop) or ("tool_use" if turn.calls else "end_turn")
        usage = {"input_tokens": tokens[0] - sum(tokens[2:]), "output_tokens": tokens[1]}
        usage |= {"cache_read_input_tokens": tokens[2], "cache_creation_input_tokens": tokens[3]}
        message = {
            "id": f"msg_{ids[0]}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "usage": usage,
        }
        if not body.get("stream"):
            return message | {"content": blocks, "stop_reason": reason}
        events = [{"type": "message_start", "message": message | {"content": []}}]
        for index, block in enumerate(blocks):
            deltas = {
                "thinking": [
                    {"type": "thinking_delta", "thinking": block.get("thinking")},
                    {"type": "signature_delta", "signature": block.get("signature")},
                ],
                "text": [{"type": "text_delta", "text": turn.text}],
                "tool_use": [{"type": "input_json_delta", "partial_json": json.dumps(block.get("input"))}],
            }[block["type"]]
            empty = {"thinking": "", "signature": "", "text": "", "input": {}}
            start = {key: empty.get(key, value) for key, value in block.items()}
            events += [{"type": "content_block_start", "index": index, "content_block": start}]
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events += [{"type": "content_block_stop", "index": index}]
        ending = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        return [*events, ending, {"type": "message_stop"}]


class Google(Chat):
    prefix, path = "", r"/v1beta/models/(.+):generateContent"

    def key(self, headers):
        return headers.get("x-goog-api-key")

    def serves(self, path):
        return re.fullmatch(self.path, path)

    def model(self, path, body):
        return self.serves(path)[1]

    def error(self, status, message):
        word = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}.get(status, "UNKNOWN")
        return {"error": {"code": status, "message": message, "status": word}}

    def check(self, body):
        due = []
        for content in body["contents"]:
            parts = content["parts"]
            require(content["role"] in ("user", "model") and parts, "contents.parts must not be empty")
            answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
            require([a["name"] for a in answers] == due, "each function call needs one function response")
            require(all(isinstance(a["response"], dict) for a in answers), "a response must be an object")
            calls = [part for part in parts if "functionCall" in part]
            if due := [part["functionCall"]["name"] for part in calls]:
                sent = calls[0].get("thoughtSignature", "")
                is_intact = sent == signature(calls[0]["functionCall"]["id"])
                require(is_intact, "Function call is missing a thought_signature in functionCall parts")

    def reply(self, turn, ids, tokens, body):
        calls = [
            {"functionCall": {"id": id, "name": name, "args": arguments}}
            for id, (name, arguments) in zip(ids, turn.calls, strict=False)
        ]
        for call in calls[:1]:
            call["thoughtSignature"] = signature(ids[0])
        parts = [
            {"text": thought(ids[0]), "thought": True},
            *([{"text": turn.text}] if turn.text else []),
            *calls,
        ]
        reason = {"refusal": "SAFETY", "length": "MAX_TOKENS", "": "STOP"}.get(turn.stop, turn.stop)
        usage = {"promptTokenCount": tokens[0], "cachedContentTokenCount": tokens[2]}
        usage |= {"candidatesTokenCount": tokens[1] - 10, "thoughtsTokenCount": 10}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
        return {
            "candidates": [candidate],
            "usageMetadata": usage,
            "modelVersion": "gemini",
            "responseId": ids[0],
        }


class Bedrock(Google):
    path = r"/model/(.+)/converse(-stream)?"

    def key(self, headers):
        return re.sub(r"Bearer |AWS4-HMAC-SHA256 Credential=|/.*", "", headers.get("Authorization", ""))

    def error(self, status, message):
        kinds = {400: "ValidationException", 404: "ResourceNotFoundException", 429: "ThrottlingException"}
        return {"__type": kinds.get(status, "ServiceException"), "message": message}

    def check(self, body):
        require(
            body.get("inferenceConfig", {}).get("maxTokens", 1) <= LONGEST_REPLY, "exceeds the model limit"
        )
        due = []
        for number, message in enumerate(body["messages"]):
            blocks = message["content"]
            require(message["role"] == ("user", "assistant")[number % 2], "roles must alternate")
            require(
                blocks and all(b["text"].strip() for b in blocks if "text" in b), "the text field is blank"
            )
            answered = [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block]
            require(answered == due, "Expected toolResult blocks for the following Ids")
            calls = [block["toolUse"] for block in blocks if "toolUse" in block]
            require(all(isinstance(call["input"], dict) for call in calls), "Provide a json object")
            if due := [call["toolUseId"] for call in calls]:
                require(blocks[0] == self.thinking(due[0]), "Expected `thinking`, but found `tool_use`")

    def thinking(self, call_id):
        return {
            "reasoningContent": {"reasoningText": {"text": thought(call_id), "signature": signature(call_id)}}
        }

    def reply(self, turn, ids, tokens, body):
        blocks = [self.thinking(ids[0]), *([{"text": turn.text}] if turn.text else [])]
        blocks += [
            {"toolUse": {"toolUseId": id, "name": name, "input": arguments}}
            for id, (name, arguments) in zip(ids, turn.calls, strict=False)
        ]
        reasons = {
            "refusal": "guardrail_intervened",
            "length": "max_tokens",
            "window": "model_context_window_exceeded",
        }
        usage = {
            "inputTokens": tokens[0] - sum(tokens[2:]),
            "outputTokens": tokens[1],
            "totalTokens": sum(tokens[:2]),
        }
        return {
            "output": {"message": {"role": "assistant", "content": blocks}},
            "stopReason": reasons.get(turn.stop, turn.stop) or ("tool_use" if turn.calls else "end_turn"),
            "usage": usage | {"cacheReadInputTokens": tokens[2], "cacheWriteInputTokens": tokens[3]},
            "metrics": {"latencyMs": 1},
        }


def _converse_stream(reply):
    yield _aws_event("messageStart", role="assistant")
    for index, block in enumerate(reply["output"]["message"]["content"]):
        deltas = [block]
        if call := block.get("toolUse"):
            deltas = [{"toolUse": {"input": json.dumps(call.pop("input"))}}]
            yield _aws_event("contentBlockStart", contentBlockIndex=index, start=block)
        elif reasoning := block.get("reasoningContent"):
            deltas = [{"reasoningContent": {key: text}} for key, text in reasoning["reasoningText"].items()]
        yield from (_aws_event("contentBlockDelta", contentBlockIndex=index, delta=delta) for delta in deltas)
        yield _aws_event("contentBlockStop", contentBlockIndex=index)
    yield _aws_event("messageStop", stopReason=reply["stopReason"])
    yield _aws_event("metadata", usage=reply["usage"], metrics=reply["metrics"])


def _aws_event(kind, **fields):
    """A frame of AWS's binary event stream."""
    pairs = {b":message-type": b"event", b":event-type": kind.encode()}.items()
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(text)) + text for name, text in pairs
    )
    payload = json.dumps(fields).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


@contextmanager
def strict_api(dialect, model, *turns, preflight=READY):
    """The last turn repeats. The server has `url`, the `requests` and `preflights` that it took, and its
    `refusals`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.dialect, server.model, server.turns, server.preflight = dialect(), model, turns, preflight
        server.requests, server.preflights, server.refusals = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}{dialect.prefix}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        """Anthropic's description of a model."""
        found = self.path == f"/v1/models/{self.server.model}"
        self._send(200 if found else 404, {"id": self.server.model, "max_tokens": LONGEST_REPLY})

    def do_POST(self):
        server, dialect = self.server, self.server.dialect
        data, path = (
            self.rfile.read(int(self.headers["Content-Length"])),
            unquote(self.path.partition("?")[0]),
        )
        try:
            require(len(server.requests + server.preflights + server.refusals) < _MOST_REQUESTS, "enough")
            require(dialect.serves(path), "Not Found", 404)
            require(dialect.key(self.headers) == KEY, f"Incorrect API key: {dialect.key(self.headers)}", 401)
            body = json.loads(data)
            require(not re.search("[\ud800-\udfff]", json.dumps(body, ensure_ascii=False)), "lone surrogate")
            names = re.findall(r'"name": ?"([^"]*)"', data.decode())
            require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names), "invalid tool name")
            require(dialect.model(path, body) == server.model, "The model does not exist", 404)
            dialect.check(body)
        except Refused as refusal:
            server.refusals.append(str(refusal))
            self._send(refusal.status, dialect.error(refusal.status, str(refusal)))
            return
        is_preflight = b"report_ready" in data
        taken = server.preflights if is_preflight else server.requests
        turn = server.preflight if is_preflight else server.turns[min(len(taken), len(server.turns) - 1)]
        taken.append(body)
        if turn.status:
            self._send(
                200 if turn.inside_200 else turn.status,
                dialect.error(turn.status, turn.text),
                turn.retry_after,
            )
            return
        ids = [f"call_{len(taken)}_{position}" for position in range(len(turn.calls) + 1)]
        reply = dialect.reply(turn, ids, turn.tokens or (len(data) // 3, 50, 0, 0), body)
        self._send(200, b"".join(_converse_stream(reply)) if path.endswith("/converse-stream") else reply)

    def _send(self, status, answer, retry_after=0.001):
        if isinstance(answer, list):
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in answer)
            kind, data = "text/event-stream", "".join(events).encode()
        elif isinstance(answer, bytes):
            kind, data = "application/vnd.amazon.eventstream", answer
        else:
            kind, data = "application/json", json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", str(retry_after * 1000))
        self.end_headers()
        self.wfile.write(data)
