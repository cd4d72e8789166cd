"""Years of history: 2,000 chats of 20 messages and 10,000 facts. It takes about five minutes.

uv run benchmarks/scale.py [FOLDER to keep the export and the data in]
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import numpy as np
import wordfreq

from common import PLACES, facts, seconds, table
from memory_tools import Assistant, User, load_settings, reporting_to
from memory_tools.models.local import minilm
from memory_tools.testing import ScriptedModel

sys.path.append(str(Path(__file__).parent.parent / "tests"))

CHATS, MESSAGES, FACTS, MEDIA_GB = 2_000, 20, 10_000, 3
FREQUENCIES = wordfreq.get_frequency_dict("en", "small")
WORDS, SUMS = list(FREQUENCIES), list(accumulate(FREQUENCIES.values()))
SECRETS = {
    f"Allergic to {food}": f"By the way, I am allergic to {food}."
    for food in ("quinces", "lychees", "persimmons")
} | {f"Lives in {city}": f"I live in {city} now." for city in ("Tromsø", "Ljubljana")}


def prose(chooser: random.Random, sentences: int) -> str:
    """English words, as often as each is used."""
    lines = (" ".join(chooser.choices(WORDS, cum_weights=SUMS, k=14)) for _ in range(sentences))
    return " ".join(f"{line.capitalize()}." for line in lines)


def write_export(path: Path, media_gb: int) -> None:
    from archives import MARCH, chatgpt

    chooser, chats = random.Random(0), []
    for n in range(CHATS):
        said = [prose(chooser, 5 if m % 2 else 1) for m in range(MESSAGES)]
        said[2] += " " + list(SECRETS.values())[n // 20 % 5] if n % 20 == 0 else ""
        at = MARCH + timedelta(hours=11 * n)
        chats.append(chatgpt(f"c{n}", f"{chooser.choice(PLACES)} plans {n}", *said, at=at))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zip:
        for n in range(0, CHATS, 100):
            zip.writestr(f"conversations-{n // 100:03}.json", json.dumps(chats[n : n + 100]))
        for n in range(media_gb * 100):
            zip.writestr(f"file-{n}.dat", bytes(10**7), zipfile.ZIP_STORED)


def import_by_command(file: Path) -> tuple[float, float]:
    """Seconds, and the peak in MB."""
    command = [Path(sys.executable).with_name("remembrancer"), "import", file, "--yes"]
    taken = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    return taken, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000


def embed(user: User) -> float:
    """Messages a second in the background. The rest then get random vectors, to save time."""
    before = user.threads.backlog().waiting
    time.sleep(30)
    rate = (before - user.threads.backlog().waiting) / 30
    noise = np.random.default_rng(0)
    with (
        mock.patch.object(
            minilm.MiniLM, "_embed", lambda _, t: noise.normal(size=(len(t), 384)).tolist()
        ),
        reporting_to(lambda _task, _share: None),
    ):
        user.threads.index.reindex()
    return rate


def first_search(user: User) -> tuple[float, float]:
    """Seconds to load the embedder, as the app does when it starts, and then to search."""
    loading = seconds(partial(minilm.load, load_settings().cache))
    return loading, seconds(partial(user.threads.search, "a recipe with lentils"))


def searches(user: User) -> list[float]:
    """Milliseconds: warm and after a write, for chats and for facts."""
    chooser, times = random.Random(1), []
    writes = [lambda text: user.start(text).join(), user.memories.save]
    for search, write in zip((user.threads.search, user.memories.recall), writes, strict=True):
        search("warm up")
        warm, after = [], []
        for _ in range(15):
            write(prose(chooser, 1))
            for kind in (after, warm):
                kind.append(1000 * seconds(partial(search, prose(chooser, 1)[:50])))
        times += [median(warm), median(after)]
    return times


def forget(fact: str, user: User) -> float:
    memory = user.memories.find(fact)
    start = time.perf_counter()
    assert memory and user.forget([memory.id]).mentions >= 20
    return time.perf_counter() - start


def forget_in_use(user: User) -> list[float]:
    user.memories.recall("warm up"), user.threads.search("warm up")
    return [forget(fact, user) for fact in list(SECRETS)[1:]]


def with_user(work: Callable[[User], Any]) -> Any:
    with Assistant.open(model=ScriptedModel()) as assistant:
        return work(assistant.user("anna"))


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main(folder: Path) -> None:
    settings = {"HOME": folder / "home", "STORE": "sqlite", "USER": "anna", "THREAD_TTL": "never"}
    os.environ |= {f"REMEMBRANCER_{name}": str(value) for name, value in settings.items()}
    apart(write_export, folder / "export.zip", MEDIA_GB)
    taken, peak = apart(import_by_command, folder / "export.zip")
    (folder / "export.zip").unlink()
    listed = [{"fact": item.text, "date": str(item.at)} for item in facts(0, FACTS)]
    (folder / "facts.json").write_text(json.dumps([*listed, *SECRETS]))
    for_facts, _ = apart(import_by_command, folder / "facts.json")
    rate, (loading, first) = apart(with_user, embed), apart(with_user, first_search)
    chat, chat_after, fact, fact_after = apart(with_user, searches)
    cold = apart(with_user, partial(forget, next(iter(SECRETS))))
    warm = apart(with_user, forget_in_use)
    rows = [
        (f"Importing the chats from a {MEDIA_GB} GB zip", f"{taken:.0f} s, {peak:.0f} MB"),
        ("Importing the facts", f"{for_facts:.0f} s"),
        ("Embedding in the background", f"{rate:.0f} messages a second"),
        ("Loading the embedder", f"{loading:.1f} s"),
        ("The first chat search after that", f"{first:.1f} s"),
        ("A chat search: warm; after a turn", f"{chat:.0f} ms; {chat_after:.0f} ms"),
        ("A recall: warm; after a save", f"{fact:.0f} ms; {fact_after:.0f} ms"),
        ("Forgetting a fact, in a program in use", "; ".join(f"{s:.1f} s" for s in warm)),
        ("Forgetting a fact, just after a start, with that loading", f"{cold:.1f} s"),
    ]
    table(["Measure", "Result"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
