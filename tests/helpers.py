import io
import json
import logging
import os
import socket
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings

from memory_tools.base import clock
from memory_tools.cli import main
from memory_tools.testing import call

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).with_name("remembrancer"))


def facts(memories):
    return [memory.fact for memory in memories]


def remember(user, many):
    """Far quicker than saving them one by one."""
    return user.import_file(io.BytesIO(json.dumps(list(many)).encode())).added


def said(user, *lines):
    """A past chat in which the user and the assistant take turns."""
    return user.threads.add(zip(["user", "assistant"] * len(lines), lines, strict=False)).id


def ticked(plan):
    return sorted(mention.text for mention in plan.mentions if mention.ticked)


def texts(user, thread):
    return [message.text for message in user.threads.messages(thread)]


def run(*arguments, input=""):
    """Run the command in this process, which saves the seconds that its imports take."""
    stdin, stdout, stderr = (
        io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", write_through=True)
        for text in (input, "", "")
    )
    log, code = logging.getLogger("memory_tools"), 0
    level = log.level
    with (
        patch.multiple(sys, argv=[COMMAND, *arguments], stdin=stdin, stdout=stdout, stderr=stderr),
        patch.dict(os.environ),
        patch.object(log, "handlers", []),
    ):
        try:
            main()
        except SystemExit as exit:
            code = exit.code or 0
        finally:
            log.setLevel(level)
    printed = (stream.buffer.getvalue().decode() for stream in (stdout, stderr))
    return _without_traceback(subprocess.CompletedProcess(arguments, code, *printed))


def run_process(*arguments, input=""):
    """Run the installed command: to have a second process, or what is read only at start-up."""
    done = subprocess.run(
        [COMMAND, *arguments], input=input, capture_output=True, text=True, timeout=300
    )
    return _without_traceback(done)


def _without_traceback(done):
    assert "Traceback" not in done.stderr and "Unexpected error" not in done.stderr, done.stderr
    return done


def on_disk(home, *words):
    """Those of these words that any file of the data folder holds, in any letter case."""
    files = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert any(files), f"{home} is missing or empty, so finding nothing there proves nothing."
    text = b"\0".join(files).decode(errors="ignore").lower()
    return [word for word in words if word.lower() in text]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Gate:
    """A step of a script that holds the model until the test opens it."""

    def __init__(self, then):
        self.then, self.reached, self.opened = then, threading.Event(), threading.Event()

    def __call__(self, _request):
        self.reached.set()
        assert self.opened.wait(30)
        return self.then


def live_a_little(user, model):
    """Gives a user one of everything that an export has to carry."""
    old = datetime(2024, 5, 12, 9, 30, tzinfo=UTC)
    home = user.memories.save("Lives in Tartu", at=old)
    user.memories.save("Живёт в Перми", replaces=home.id, pinned=True)
    user.memories.save("Is on call", at=old, expires="2024-06-01")
    user.memories.save("Is learning Greek", expires=datetime(2999, 1, 1, 8, tzinfo=UTC))
    user.threads.add([("user", "A soup recipe?"), ("assistant", "Try **borscht**.")], at=old)
    model.script = [call("save_memory", fact="Keeps bees"), "Noted."]
    thread = user.ask("I keep bees.").thread
    user.threads.rename(thread, "Hives")
    model.script = [call("save_memory", fact="Owns a theremin"), "Noted."]
    user.ask("I own a theremin.", thread)
    model.script = [call("forget_memory", fact="Owns a theremin"), "Done."]
    user.confirm(user.ask("Forget the theremin.", thread).thread, True)
    model.script = [call("recall_memories", query="soup"), call("forget_memory", fact="Keeps bees")]
    return user.ask("Which soup was it? And forget my hobby.").thread  # it waits for a yes


def everything(user):
    """All that a user can see."""
    threads = user.threads.all()
    waiting = [user.pending_forget(thread.id) for thread in threads]
    return (
        sorted(user.memories.all(include_expired=True), key=lambda memory: memory.id),
        threads,
        [user.threads.messages(thread.id) for thread in threads],
        [plan and plan.memories for plan in waiting],
    )


def paired(request):
    calls = [c["id"] for message in request.messages for c in getattr(message, "tool_calls", [])]
    return calls == [message.tool_call_id for message in request.messages if message.type == "tool"]


def execute(backend, statement):
    with backend.lock:
        assert backend.conn.execute(statement).rowcount
        backend.conn.commit()


def recall(user, model, thread=None, **arguments):
    model.script = [call("recall_memories", **arguments)]
    user.ask("Look it up.", thread)
    return model.requests[-1].messages[-1].text


def days_ago(days):
    return clock.now() - timedelta(days)


class Recorder(Embeddings):
    """An embedder that might be on a server, and keeps all that it is sent."""

    def __init__(self):
        self.texts = []

    def embed_documents(self, texts):
        self.texts += texts
        return DeterministicFakeEmbedding(size=64).embed_documents(texts)

    def embed_query(self, text):
        return self.embed_documents([text])[0]
