import socket
import subprocess
import sys
import threading
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).with_name("remembrancer"))


def facts(memories):
    return [memory.fact for memory in memories]


def texts(user, thread):
    return [message.text for message in user.threads.messages(thread)]


def run(*arguments, input=""):
    """Run the installed command, and check that no traceback reaches the user."""
    done = subprocess.run(
        [COMMAND, *arguments], input=input, capture_output=True, text=True, timeout=300
    )
    assert "Traceback" not in done.stderr and "Unexpected error" not in done.stderr, done.stderr
    return done


def on_disk(home, *words):
    """Those of these words that any file of the data folder holds, in any letter case."""
    data = b"\0".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    text = data.decode(errors="ignore").lower()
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
