"""Where the app's requests go."""

import os
import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import click, last_reply, open_page, running_app, say, settle
from helpers import Gate
from memory_tools import Connection, connect
from memory_tools.testing import call
from openai_server import OpenAIServer

pytestmark = pytest.mark.browser

# Python runs this first, in the app's own process.
ONLY_LOOPBACK = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        to = arguments[event in ("socket.connect", "socket.sendto")]
        host = to[0] if isinstance(to, tuple) else to
        with open("connections.txt", "a") as log:
            print(host, file=log)
        if host not in ("127.0.0.1", "0.0.0.0", "localhost"):
            raise OSError("This test lets nothing out.")

sys.addaudithook(watch)
"""


def test_the_app_reaches_only_the_chosen_server(openai, tmp_path):
    Path("sitecustomize.py").write_text(ONLY_LOOPBACK)
    os.environ |= {"PYTHONPATH": str(tmp_path), "REMEMBRANCER_EMBEDDINGS": "azure_openai:small"}
    os.environ |= {"AZURE_OPENAI_ENDPOINT": openai.url, "AZURE_OPENAI_API_KEY": "sk-of-azure"}
    openai.script = [[call("save_memory", fact="Keeps bees")], "Noted :bee:"]
    with running_app(options=["--host", "0.0.0.0", "--no-sign-in"]) as url, open_page() as page:
        outside = []
        page.route(lambda to: not to.startswith(url), lambda r: (outside.append(r), r.abort()))
        page.goto(url)
        say(page, "I keep bees.")
        assert last_reply(page).startswith("Noted")
        for name in ("memories", "projects", "review", "transfer", "model"):
            page.goto(f"{url}/?page={name}")
            settle(page)
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as other_site:
            other_site.sendall(
                b"GET /_stcore/stream HTTP/1.1\r\nHost: localhost\r\nOrigin: http://other.test\r\n"
                b"Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                b"Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n\r\n"
            )
            assert b"403" in other_site.recv(99)
    assert any("embeddings" in request["path"] for request in openai.requests) and not outside
    assert set(Path("connections.txt").read_text().split()) <= {"127.0.0.1", "0.0.0.0"}


@pytest.mark.parametrize("cancelled", [False, True])
def test_leaving_during_a_trial_switches_whole_or_not_at_all(cancelled):
    os.environ |= {"REMEMBRANCER_EMBEDDINGS": "none", "REMEMBRANCER_NOTICE": "false"}
    with OpenAIServer() as old, OpenAIServer() as new:
        connect(Connection("compatible", "tiny", old.url))
        new.script = [slow := Gate([call("save_memory", fact="Likes teal")])]
        with running_app() as url, open_page() as page:
            page.goto(f"{url}/?page=model")
            page.get_by_role("textbox", name="Address").fill(new.url)
            click(page, "Try it and connect")
            assert slow.reached.wait(60)
            if cancelled:
                click(page, "Cancel")
                expect(page.get_by_text("Nothing was changed")).to_be_visible()
            click(page, "Memories")
            expect(page.get_by_text("0 memories of anna")).to_be_visible()
            slow.opened.set()
            page.goto(f"{url}/?page=model")
            used, unused = (old, new) if cancelled else (new, old)
            settle(page)
            expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
            page.goto(f"{url}/?page=model")
            expect(page.get_by_text("You are talking to")).to_contain_text(str(used.server_port))
            click(page, "New chat")
            say(page, "Where does this go?")
            assert last_reply(page) == "OK."
    assert "Where does" in str(used.requests) and "Where does" not in str(unused.requests)
