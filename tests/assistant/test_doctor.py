"""What `remembrancer doctor` tries and reports."""

import os

from helpers import run
from memory_tools.testing import call
from openai_server import Status


def test_doctor_tries_the_model(openai):
    assert run("doctor").returncode == 0
    openai.script = [Status(401)]
    done = run("doctor")
    assert done.returncode == 1 and "FAIL  model" in done.stdout and "sk-test" not in done.stdout


def test_doctor_runs_a_whole_turn_on_scratch_data(openai, anna):
    openai.script = [[call("save_memory", fact="Likes teal")], "Noted."]
    assert "saved a fact and answered" in run("doctor").stdout and not anna.memories.all()


def test_doctor_finds_a_damaged_file(home):
    home.mkdir()
    (home / "chats.sqlite").write_text("not a database " * 100)
    os.environ["REMEMBRANCER_CACHE"], os.environ["REMEMBRANCER_EMBEDDINGS"] = str(home), "none"
    done = run("doctor")
    assert done.returncode == 1
    assert [line.split()[0] for line in done.stdout.splitlines()] == [
        "ok",
        "ok",
        "FAIL",
        "ok",
        "ok",
    ]
