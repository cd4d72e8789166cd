"""How our own time grows with ten times the data. Vectors are random, and so cost nothing.

uv run benchmarks/growth.py
"""

import io
import json
import random
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from langchain_core.embeddings import DeterministicFakeEmbedding

from common import facts, remember, scratch, seconds, table
from memory_tools import User, reporting_to
from scale import prose

sys.path.append(str(Path(__file__).parent.parent / "tests"))

FACTS, CHATS, MESSAGES = 3_000, 200, 20


def embed_in_background(user: User) -> None:
    while user.threads.backlog().waiting:
        time.sleep(0.5)


def measure(times: int) -> dict[str, float]:
    from archives import chatgpt

    chooser, taken = random.Random(0), {}
    said = ([prose(chooser, 1 + m % 2 * 4) for m in range(MESSAGES)] for _ in range(CHATS * times))
    archive = json.dumps([chatgpt(f"c{n}", "Plans", *lines) for n, lines in enumerate(said)])
    listed = [{"fact": item.text, "date": str(item.at)} for item in facts(0, FACTS * times)]
    with scratch(embeddings=DeterministicFakeEmbedding(size=384)) as (assistant, _):
        user = assistant.user("anna")
        taken["Importing facts"] = seconds(partial(remember, user, listed))
        saves = (seconds(partial(user.memories.save, f"Owns book {n}")) for n in range(21))
        taken["Saving a fact"] = median(saves)
        taken["A turn"] = median(seconds(partial(user.ask, prose(chooser, 1))) for _ in range(7))
        taken["Undoing that import"] = seconds(user.undo_import)
        taken["Importing chats"] = seconds(partial(user.import_file, io.BytesIO(archive.encode())))
        taken["Embedding them in the background"] = seconds(partial(embed_in_background, user))
        taken["Undoing their import"] = seconds(user.undo_import)
    return taken


if __name__ == "__main__":
    with reporting_to(lambda _task, _share: None):
        few, many = measure(1), measure(10)
    rows = [
        (job, f"{s:.3g} s", f"{many[job]:.3g} s", f"{many[job] / s:.1f}") for job, s in few.items()
    ]
    table(["", f"{FACTS:,} facts or {CHATS} chats", "Ten times that", "Ratio"], rows)
