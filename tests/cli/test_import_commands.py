"""The commands import, undo-import and learn."""

import json
import os
from pathlib import Path

from archives import chatgpt
from helpers import facts, run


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
