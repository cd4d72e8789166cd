"""The scripted server, speaking each provider's protocol and enforcing its documented rules."""

import json
import re
import time
from dataclasses import dataclass

from openai_server import Dropped, Handler, OpenAIServer, Status, completions, responses, written

KEY = "sk-test-0123456789"


@dataclass
class Cut:
    """Ends on the limit of tokens, in this text or these calls."""

    step: object
    reason: str | None = None
    """In place of the provider's usual word for that."""


@dataclass
class Raw:
    """The whole body of the response."""

    code: int
    body: object
    headers: dict | None = None


@dataclass
class Refusal:
    text: str


@dataclass
class Overloaded:
    """The stream begins with this text, and then reports an overload."""

    text: str


def turns_are_strict(roles):
    """As Mistral's and many chat templates are: u for the user, a for the model, t for a result."""
    return bool(re.fullmatch(r"u((at+)*au)*(at+)*", "".join(roles)))


class Chat:
    """OpenAI's Chat Completions, which Azure, OpenRouter and compatible servers speak too."""

    def broken_rule(self, body):
        said = [m for m in body["messages"] if m["role"] not in ("system", "developer")]
        if any(not (m.get("content") or m.get("tool_calls")) for m in said):
            return "an empty message"
        return None if turns_are_strict(m["role"][0] for m in said) else "roles must alternate"

    def events(self, words, calls, step):
        events, _ = completions(words, calls)
        last = events[-1]["choices"][0]
        if isinstance(step, Refusal):
            events[0]["choices"][0]["delta"] = {"role": "assistant", "refusal": step.text}
            last["finish_reason"] = "content_filter"
        elif isinstance(step, Cut):
            last["finish_reason"] = step.reason or "length"
        elif isinstance(step, Overloaded):
            error = {"message": "The server is overloaded", "code": 503}
            last["finish_reason"], events[-1]["error"] = "error", error
        return [f"data: {json.dumps(event)}\n\n" for event in events]


class Responses:
    def broken_rule(self, body):
        return None if body.get("store") is False else "this test wants store: false"

    def events(self, words, calls, step):
        events, whole = responses(words, calls)
        if isinstance(step, Refusal | Cut):
            reason = "max_output_tokens" if isinstance(step, Cut) else "content_filter"
            reason = getattr(step, "reason", None) or reason
            whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
            events[-1]["type"] = "response.incomplete"
        elif isinstance(step, Overloaded):
            error = {"code": "server_is_overloaded", "message": "Try again later."}
            events[-1] = {"type": "error", "error": error, "sequence_number": 99}
        return [f"data: {json.dumps(event)}\n\n" for event in events]


class Anthropic:
    def broken_rule(self, body):
        blocks = [
            b for m in body["messages"] if isinstance(m["content"], list) for b in m["content"]
        ]
        ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]+", id) for id in ids):
            return "tool_use ids must be unique and plain"
        if json.dumps(body).count("cache_control") > 4 or "max_tokens" not in body:
            return "too many cache marks, or no max_tokens"
        return None if all(m["content"] for m in body["messages"]) else "an empty message"

    def events(self, words, calls, step):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "m", "type": "message", "role": "assistant", "content": [], "model": "c"}
        events = [("message_start", {"message": message | {"usage": usage}})]
        text = [{"type": "text_delta", "text": word} for word in words]
        blocks = [({"type": "text", "text": ""}, text)] if words else []
        for call in calls:
            start = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": written(call["args"])}
            blocks.append((start, [delta]))
        for index, (start, deltas) in enumerate(blocks):
            events.append(("content_block_start", {"index": index, "content_block": start}))
            events += [("content_block_delta", {"index": index, "delta": d}) for d in deltas]
            events.append(("content_block_stop", {"index": index}))
        usual = "tool_use" if calls else "end_turn"
        reason = {Cut: "max_tokens", Refusal: "refusal"}.get(type(step), usual)
        reason = getattr(step, "reason", None) or reason
        events.append(("message_delta", {"delta": {"stop_reason": reason}, "usage": usage}))
        if isinstance(step, Overloaded):
            events[-1] = ("error", {"error": {"type": "overloaded_error", "message": "Overloaded"}})
        return [f"event: {k}\ndata: {json.dumps({'type': k, **data})}\n\n" for k, data in events]


class Gemini:
    def broken_rule(self, body):
        said = [
            at
            for at, c in enumerate(body["contents"])
            if "text" in c["parts"][0] and c["role"] == "user"
        ]
        for content in body["contents"][said[-1] :]:
            calls = [part for part in content["parts"] if "functionCall" in part]
            if calls and not calls[0].get("thoughtSignature"):
                return "a function call lacks its thought signature"
        return None

    def events(self, words, calls, step):
        parts = [{"text": word} for word in words] + [
            {"functionCall": {"name": c["name"], "args": c["args"]}, "thoughtSignature": "c2ln"}
            for c in calls
        ]
        events = [{"candidates": [{"content": {"role": "model", "parts": [p]}}]} for p in parts]
        reason = {Cut: "MAX_TOKENS", Refusal: "SAFETY"}.get(type(step), "STOP")
        reason = getattr(step, "reason", None) or reason
        content = {"role": "model", "parts": [{"text": ""}]}
        events.append({"candidates": [{"content": content, "finishReason": reason}]})
        if isinstance(step, Overloaded):
            error = {"code": 503, "message": "The model is overloaded.", "status": "UNAVAILABLE"}
            events[-1] = {"error": error}
        return [f"data: {json.dumps(event)}\n\n" for event in events]


class Ollama:
    def broken_rule(self, body):
        return None if body["options"].get("num_ctx", 0) > 4096 else "the prompt would be cut"

    def events(self, words, calls, step):
        words = [step.text] if isinstance(step, Refusal) else words  # it has no other way
        made = [{"function": {"name": c["name"], "arguments": c["args"]}} for c in calls]
        messages = [{"content": word} for word in words] + [{"content": "", "tool_calls": made}]
        events = [{"message": {"role": "assistant", **m}, "done": False} for m in messages]
        reason = step.reason or "length" if isinstance(step, Cut) else "stop"
        end = {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": reason}
        events.append({"error": "server overloaded"} if isinstance(step, Overloaded) else end)
        return [json.dumps({"model": "m", **event}) + "\n" for event in events]


PROTOCOLS = {
    "/chat/completions": Chat(),
    "/responses": Responses(),
    "/v1/messages": Anthropic(),
    ":streamGenerateContent": Gemini(),
    "/api/chat": Ollama(),
}


class ProviderServer(OpenAIServer):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = ProviderHandler
        self.root = self.url.removesuffix("/v1")


class ProviderHandler(Handler):
    def send_raw(self, raw):
        if isinstance(raw.body, list) and isinstance(raw.body[0], bytes):
            return self.send_chunks([chunk.decode() for chunk in raw.body], raw)
        return self.send_json(raw.code, raw.body, raw.headers)

    def do_GET(self):
        self.server.requests.append({"path": self.path, "headers": str(self.headers)})
        if self.server.script:
            return self.send_raw(self.server.script.pop(0))
        names = {"data": [{"id": "m"}]} if "/v1/" in self.path else {"models": [{"name": "m"}]}
        return self.send_json(200 if KEY in str(self.headers) else 401, names)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = {"path": self.path, "headers": str(self.headers), "at": time.monotonic()}
        self.server.requests.append(request | body)
        protocol = next(speaks for path, speaks in PROTOCOLS.items() if path in self.path)
        step = self.server.script.pop(0) if self.server.script else "OK."
        if isinstance(step, Raw):
            return self.send_raw(step)
        if KEY not in request["headers"]:
            step = Status(401)
        elif rule := protocol.broken_rule(body):
            step = Status(400, rule)
        if isinstance(step, Status):
            error = {"message": step.message, "type": "error", "code": step.code}
            error = step.message if isinstance(protocol, Ollama) else error
            return self.send_json(step.code, {"error": error}, step.headers)
        said = step.step if isinstance(step, Cut) else "" if isinstance(step, Refusal) else step
        text, calls = ("", said) if isinstance(said, list) else (getattr(said, "text", said), [])
        events = protocol.events(re.findall(r"\S+\s*", text), calls, step)
        return self.send_chunks(events[:-1] if isinstance(step, Dropped) else events, step)
