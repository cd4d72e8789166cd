"""The commands import, undo-import and learn."""

import json
import os
from pathlib import Path

from archives import MARCH, chatgpt, file
from helpers import facts, run
from openai_server import Status


def test_the_commands(anna, openai):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    Path("me.txt").write_text("Rows\nSings\nKeeps bees\nWelds")
    assert "not among the lines 1 to 4" in run("import", "me.txt", input="5\n").stderr
    assert run("import", "me.txt", "--without", "1", input="3 - 4\n").returncode == 0
    assert facts(anna.memories.all()) == ["Sings"]
    assert run("undo-import", input="y\n").stdout == "Took back 1 memory.\n"

    run("import", "-", "--yes", input=json.dumps([chatgpt("c1", "Me", "I row and I sing.")]))
    openai.script = ["SELF: Rows\nSELF: Sings", "NONE"]
    assert run("learn", input="1\n").stdout == "Kept 1 fact of 2 found.\n"
    assert facts(anna.memories.all()) == ["Sings"]


def test_learning_goes_on_where_the_model_failed(anna, openai):
    chats = [
        chatgpt(it, it, f"I {it}.", at=MARCH.replace(day=9 - n))
        for n, it in enumerate(["row", "sing"])
    ]
    anna.import_file(file(chats))
    openai.script = ["SELF: Rows", "NONE", Status(401)]
    assert "goes on from here" in run("learn", "--yes").stderr
    openai.script = ["SELF: Sings", "NONE"]
    assert run("learn", "--yes").stdout == "Kept 1 fact of 1 found.\n"
    assert sorted(facts(anna.memories.all())) == ["Rows", "Sings"]
    assert "--skip 0" in run("learn").stderr


def test_columns_and_headings_can_be_chosen(anna):
    Path("a.csv").write_text("Qui,Quoi\nOlga,Rows")
    assert "--fact-column" in run("import", "a.csv").stderr
    run("import", "a.csv", "--fact-column", "Qui", "--fact-column", "Quoi", "--yes")
    run("import", "-", "--drop-heading", "Sport", "--yes", input="# Sport\n- Swims")
    assert sorted(facts(anna.memories.all())) == ["Olga: Rows", "Swims"]
