"""A scripted server that speaks OpenAI's Responses, Chat Completions and embeddings protocols."""

import json
import re
import threading
import time
import uuid
import zlib
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Status:
    code: int
    message: str = ""
    headers: dict | None = None


@dataclass
class Pieces:
    """A text, streamed in just these."""

    pieces: list
    text = ""


@dataclass
class Dropped:
    """Streams this text and hangs up: mid-chunk, or as if the body were complete."""

    text: str
    cleanly: bool = False


@dataclass
class Slow:
    text: str
    seconds_per_word: float


class OpenAIServer(ThreadingHTTPServer):
    """`script` holds a step for each request: text, a list of tool calls, or one of the above."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests = [], []
        self.longest_embedded = self.refused = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose in these tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_json(200, {"data": [{"id": "qwen3"}, {"id": "tiny"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            {"path": self.path, "key": self.headers["Authorization"], **body}
        )
        if "/embeddings" in self.path:
            if max(map(len, body["input"])) > (self.server.longest_embedded or 1e9):
                return self.send_json(400, {"error": {"message": "The input is too large."}})
            if self.server.refused and self.server.refused in str(body["input"]):
                return self.send_json(400, {"error": {"message": "Invalid input."}})
            data = [
                {"index": n, "embedding": letters(text)} for n, text in enumerate(body["input"])
            ]
            return self.send_json(200, {"data": data, "model": body["model"]})
        step = self.server.script.pop(0) if self.server.script else "OK."
        step = step(body) if callable(step) else step
        if unanswered_calls(body):
            step = Status(400)
        if isinstance(step, Status):
            message = step.message or f"Refused, with {self.headers['Authorization']}"
            error = {"message": message, "type": "error"}
            return self.send_json(step.code, {"error": error}, step.headers)
        text, calls = ("", step) if isinstance(step, list) else (getattr(step, "text", step), [])
        protocol = responses if self.path.endswith("/responses") else completions
        events, whole = protocol(getattr(step, "pieces", re.findall(r"\S+\s*", text)), calls)
        if body.get("stream"):
            sent = events[:-1] if isinstance(step, Dropped) else events
            return self.send_chunks([f"data: {json.dumps(event)}\n\n" for event in sent], step)
        time.sleep(getattr(step, "seconds_per_word", 0) * len(events))
        return self.send_json(200, whole)

    def send_json(self, status, value, headers=None):
        is_a_page = isinstance(value, bytes)
        data = value if is_a_page else json.dumps(value).encode()
        self.send_response(status)
        for header in (headers or {}).items():
            self.send_header(*header)
        self.send_header("Content-Type", "text/html" if is_a_page else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def send_chunks(self, chunks, step):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for data in map(str.encode, chunks):
            time.sleep(getattr(step, "seconds_per_word", 0))
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if isinstance(step, Dropped) and not step.cleanly:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


def written(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def letters(text):
    vector = [0.01] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % 64] += 1
    return vector


def unanswered_calls(body):
    """The real API refuses a history in which calls and results do not pair up."""
    calls, results = set(), set()
    for item in body.get("messages") or body["input"]:
        calls |= {call["id"] for call in item.get("tool_calls") or []}
        if item.get("type") == "function_call":
            calls.add(item["call_id"])
        elif item.get("type") == "function_call_output" or item.get("role") == "tool":
            results.add(item.get("call_id") or item["tool_call_id"])
    return calls ^ results


def completions(words, calls):
    base = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1, "model": "test"}
    finish = "tool_calls" if calls else "stop"
    made = [
        {
            "id": c["id"],
            "type": "function",
            "function": {"name": c["name"], "arguments": written(c["args"])},
        }
        for c in calls
    ]
    deltas = [{"role": "assistant", "content": ""}, *({"content": word} for word in words)]
    for index, call in enumerate(made):
        name, arguments = call["function"].values()
        deltas.append(
            {
                "tool_calls": [
                    {**call, "index": index, "function": {"name": name, "arguments": arguments[:5]}}
                ]
            }
        )
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": arguments[5:]}}]})
    choices = [{"delta": d, "finish_reason": None} for d in deltas] + [
        {"delta": {}, "finish_reason": finish}
    ]
    events = [
        {**base, "object": "chat.completion.chunk", "choices": [{"index": 0, **c}]} for c in choices
    ]
    message = {"role": "assistant", "content": "".join(words), "tool_calls": made or None}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return events, {**base, "object": "chat.completion", "choices": [choice]}


def responses(words, calls):
    base = {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": 1,
        "model": "test",
    }
    base |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    events = [
        {"type": "response.created", "response": {**base, "output": [], "status": "in_progress"}}
    ]
    output = []

    def add(item, empty, kind, deltas):
        at = {"output_index": len(output)}
        events.append({"type": "response.output_item.added", **at, "item": item | empty})
        for delta in deltas:
            events.append(
                {"type": kind, **at, "item_id": item["id"], "content_index": 0, "delta": delta}
            )
        events.append({"type": "response.output_item.done", **at, "item": item})
        output.append(item)

    thought = {
        "type": "reasoning",
        "id": f"rs_{uuid.uuid4().hex}",
        "summary": [],
        "encrypted_content": "sealed-reasoning",
    }
    add(thought, {}, "", [])
    if words:
        content = [{"type": "output_text", "text": "".join(words), "annotations": []}]
        item = {
            "type": "message",
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "status": "completed",
        }
        add(item | {"content": content}, {"content": []}, "response.output_text.delta", words)
    for call in calls:
        arguments = written(call["args"])
        item = {
            "type": "function_call",
            "id": f"fc_{uuid.uuid4().hex}",
            "call_id": call["id"],
            "name": call["name"],
        }
        add(
            item | {"arguments": arguments},
            {"arguments": ""},
            "response.function_call_arguments.delta",
            [arguments[:5], arguments[5:]],
        )
    whole = {**base, "output": output, "status": "completed"}
    events.append({"type": "response.completed", "response": whole})
    return [event | {"sequence_number": n} for n, event in enumerate(events)], whole
