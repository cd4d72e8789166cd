"""The command: its output, its questions and its failures."""

import json
import os
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest

from helpers import COMMAND, facts, run, run_process, texts
from memory_tools.testing import call
from openai_server import Status


def test_help_imports_nothing_heavy():
    code = "import sys, memory_tools.cli; print(*{m.split('.')[0] for m in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    heavy = {"langchain", "langchain_core", "langgraph", "numpy", "pydantic", "streamlit"}
    assert "typer" in loaded.split() and not heavy & set(loaded.split())
    assert "memories" in run_process("--help").stdout


def test_memories_are_added_searched_and_forgotten_beside_a_running_assistant(anna):
    anna.memories.save("Lives in Kazan")
    assert "Allergic to nuts" in run_process("memories", "add", "Allergic to nuts").stdout
    best = json.loads(run("memories", "search", "What can't I eat?", "--json").stdout)[0]
    assert best["fact"] == "Allergic to nuts"
    assert run("memories", "list", "--user", "bob", "--json").stdout == "[]\n"
    refused = run("memories", "forget", best["id"])
    assert refused.returncode == 1 and "Allergic to nuts" in refused.stderr
    assert len(anna.memories.all()) == 2
    assert run_process("memories", "forget", best["id"], input="y\n").returncode == 0
    assert facts(anna.memories.all()) == ["Lives in Kazan"]


def test_escape_codes_do_not_reach_the_terminal(anna):
    fact = "[bold]Likes[/bold] \x1b]52;c;evil\x07 \x9b2J tea"
    anna.memories.save(fact)
    plain, as_json = run("memories", "list").stdout, run("memories", "list", "--json").stdout
    assert "[bold]Likes[/bold]" in plain and not set("\x1b\x07\x9b") & set(plain + as_json)
    assert json.loads(as_json)[0]["fact"] == fact


def test_ask_prints_only_the_reply_and_threads_can_be_read_and_deleted(anna, openai):
    openai.script = [[call("save_memory", fact="Likes tea")], "Noted."]
    done = run_process("ask", "I like tea.")
    assert done.stdout == "Noted.\n" and "Saved: Likes tea" in done.stderr
    thread = run("threads", "list").stdout.split()[0]
    assert "user: I like tea.\n\nassistant: Noted." in run("threads", "show", thread).stdout
    assert run("threads", "delete", thread, "--yes").returncode == 0
    assert anna.threads.all() == [] and facts(anna.memories.all()) == ["Likes tea"]


def test_chat_survives_a_failure_and_asks_before_forgetting(anna, openai):
    anna.memories.save("Likes tea")
    openai.script = [Status(401), "Hello.", [call("forget_memory", fact="Likes tea")], "Gone."]
    done = run("chat", input="Hi\n/retry\nForget that.\ny\n")
    assert done.stdout == "Hello.\nGone.\n"
    assert "refused the API key" in done.stderr and "Likes tea" in done.stderr
    assert anna.memories.all() == []
    assert texts(anna, anna.threads.all()[0].id)[:2] == ["Hi", "Hello."]


def test_an_unanswered_question_waits(anna, openai):
    anna.memories.save("Likes tea")
    openai.script = [[call("forget_memory", fact="Likes tea")]]
    assert "Nothing is forgotten yet" in run("ask", "Forget that.").stderr
    assert anna.pending_forget(anna.threads.all()[0].id)


def test_the_large_download_is_asked_about_first(tmp_path):
    os.environ["REMEMBRANCER_CACHE"] = str(tmp_path / "cache")
    done = run("ask", "Hi", input="n\n")
    assert done.returncode == 1 and "6.2 GB" in done.stderr and "--yes" in done.stderr
    assert not (tmp_path / "cache").exists()


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run_process("--port", str(taken.getsockname()[1]))
    assert done.returncode == 1 and "Choose another" in done.stderr


@pytest.mark.parametrize(("debug", "shown"), [("false", False), ("0", False), ("true", True)])
def test_a_bugs_traceback_is_shown_only_when_debugging(monkeypatch, debug, shown):
    monkeypatch.setenv("REMEMBRANCER_DEBUG", debug)
    code = "import memory_tools as m, memory_tools.cli as c; m.Assistant.user = None; c.main()"
    command = [sys.executable, "-c", code, "memories", "list"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and ("Traceback" in done.stderr) == shown


def test_help_does_not_import_langchain():
    code = "import sys, memory_tools.cli; sys.exit('langchain_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_output_to_a_file_is_utf_8(anna):
    anna.memories.save("Живёт в Казани")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    listed = subprocess.check_output([COMMAND, "memories", "list", "--json"], env=environment)
    assert "Живёт в Казани" in listed.decode()


def test_the_version_is_printed_whatever_the_settings():
    os.environ["REMEMBRANCER_TIMEOUT"] = "soon"
    assert run("--version").stdout == f"remembrancer {version('remembrancer')}\n"


def test_an_option_before_the_command_reaches_it(bob):
    bob.memories.save("Keeps bees")
    assert "Keeps bees" in run("--user", "bob", "memories", "list").stdout
