"""How long a recall takes, beside the peers; and our time and memory in use.

uv run --group benchmarks benchmarks/speed.py [peers] [crowd] [turn] [long] [app]
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import mean, median

import numpy as np
import psutil
from langchain_core.embeddings import DeterministicFakeEmbedding

from common import PEOPLE, THINGS, facts, remember, scratch, seconds, table
from contenders import contenders, embedder
from memory_tools import Assistant
from memory_tools.search.cache import snapshots
from memory_tools.testing import ScriptedModel, call

sys.path.append(str(Path(__file__).parent.parent / "tests"))

QUESTIONS = [f"What did {who} do with the {what}?" for who in PEOPLE[:5] for what in THINGS[:5]]


def texts(count: int) -> list[str]:
    return [item.text for item in facts(0, count)]


def cpu_ms(work: Callable[[], object]) -> float:
    return 1000 * seconds(work, time.process_time)


def warm_ms(search: Callable[[str], object]) -> float:
    search("warm up")
    return median(cpu_ms(partial(search, question)) for question in QUESTIONS)


def numpy_floor(size: int) -> float:
    vectors, model = np.random.default_rng(0).random((size, 384), dtype=np.float32), embedder()
    return warm_ms(lambda q: np.argsort(vectors @ np.array(model.embed_query(q), np.float32))[-10:])


def peers() -> None:
    rows: dict[str, list[float]] = {}
    with contenders() as (ours, vectors, mem0, _):
        for start, size in ((0, 1_000), (1_000, 10_000)):
            for contender in (ours, vectors, mem0):
                contender.add("anna", facts(start, size))
            rounds = [  # in turns, so that a slow moment of the machine hits all three
                {c.name: warm_ms(partial(c.search, "anna")) for c in (ours, vectors, mem0)}
                for _ in range(3)
            ]
            measured = {name: median(times[name] for times in rounds) for name in rounds[0]}
            recall, after_start, after_save = partial(ours.search, "anna"), [], []
            for attempt in range(5):  # each with its own question, whose vector is not at hand
                snapshots.clear()  # all that a start loses, but the model
                after_start.append(cpu_ms(partial(recall, QUESTIONS[attempt])))
                ours.assistant.user("anna").memories.save(f"New fact {size} {attempt}")
                after_save.append(cpu_ms(partial(recall, QUESTIONS[attempt + 5])))
            measured["Remembrancer, first after a save"] = median(after_save)
            measured["Remembrancer, first after a start"] = median(after_start)
            measured["NumPy floor"] = numpy_floor(size)
            for name, value in measured.items():
                rows.setdefault(name, []).append(value)
    ratios = [f"{a / b:.2f}" for a, b in zip(rows[ours.name], rows[mem0.name], strict=True)]
    shown = [(name, *(f"{value:.0f} ms" for value in row)) for name, row in rows.items()]
    table(
        ["CPU time of a recall", "1,000 facts", "10,000 facts"],
        [*shown, ("Ours ÷ mem0's", *ratios)],
    )


def crowd() -> None:
    with scratch() as (alone, _), scratch() as (crowded, home):
        # The others' vectors are never compared with anything, so random ones of that size do.
        filler = DeterministicFakeEmbedding(size=384)
        with Assistant.open(home=home, embeddings=filler, store="sqlite") as others:
            for number in range(100):
                remember(others.user(f"other{number}"), texts(1_000))
        both = [assistant.user("anna").memories for assistant in (alone, crowded)]
        for assistant in (alone, crowded):
            remember(assistant.user("anna"), texts(50))
        times = [
            median(t)
            for t in zip(*([warm_ms(m.recall) for m in both] for _ in range(5)), strict=True)
        ]
        erasing = seconds(partial(crowded.user("anna").forget, [both[1].all()[0].id]))
    row = (
        f"{times[0]:.1f} ms",
        f"{times[1]:.1f} ms",
        f"{times[1] / times[0]:.2f}",
        f"{erasing:.1f} s",
    )
    table(["Recall among 50 facts", "Beside 100,000 of others", "Ratio", "Forgetting there"], [row])


def turn() -> None:
    model, thread = ScriptedModel(), None

    def median_ms(turns: int, *, pause: float = 0, saves: bool = False) -> str:
        nonlocal thread
        times = []
        for _ in range(turns):
            number = len(model.requests)  # no two texts are alike, so each has to be embedded
            model.script = [call("save_memory", fact=f"Fact {number}")] * saves
            model.script.append(f"{number} " + "Reply. " * 25)
            time.sleep(pause)
            start = time.perf_counter()
            thread = anna.ask(f"{number} " + QUESTIONS[number % 25] * 5, thread).thread
            times.append(1000 * (time.perf_counter() - start))
        return f"{median(times):.0f} ms"

    with scratch(model=model) as (assistant, _):
        remember(anna := assistant.user("anna"), texts(1_000))
        median_ms(94)
        row = [median_ms(11), median_ms(11, pause=0.5), median_ms(11, pause=0.5, saves=True)]
    table(["Turn 100 at 1,000 facts, back to back", "After a pause", "With a save"], [row])


def long_chat() -> None:
    def written() -> int:
        return psutil.Process().io_counters().write_chars

    costs = []
    for turns in (100, 1_000, 3_000):
        with scratch() as (assistant, _):
            anna, times, sizes = assistant.user("anna"), [], []
            said = texts(2 * turns - 40)
            thread = anna.threads.add(zip(cycle(["user", "assistant"]), said)).id
            for number in range(41):  # the middle one is turn `turns`
                before, start = written(), time.process_time()
                anna.start(f"hello {number}", thread).join()
                times.append(1000 * (time.process_time() - start))
                sizes.append((written() - before) / 1000)
        costs.append((f"{turns:,}", f"{median(times):.0f} ms", f"{mean(sizes):.0f} kB"))
    table(["Turn", "CPU time, with its embedding", "Bytes written"], costs)


def app() -> None:
    from browser import click, open_page, running_app, say, settle
    from openai_server import OpenAIServer

    with scratch() as (assistant, home), OpenAIServer() as server:
        remember(assistant.user("anna"), texts(10_000))
        os.environ |= {"REMEMBRANCER_HOME": str(home), "REMEMBRANCER_MODEL": "openai:gpt-6-luna"}
        os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "test"}
        with running_app() as url, open_page() as page:
            page.goto(f"{url}/?user=anna")
            for number, question in enumerate(QUESTIONS[:5]):
                server.script = [[call("save_memory", fact=f"Fact {number}")]]
                say(page, question)
            click(page, "Memories")
            opening = seconds(page.get_by_text("memories of anna").wait_for)
            settle(page)
            (process,) = [p for p in psutil.Process().children() if "--port" in p.cmdline()]
            status = Path(f"/proc/{process.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    table(
        ["Peak memory of the app, 10,000 facts", "Opening the memories page"],
        [(f"{peak:.0f} MB", f"{opening:.1f} s")],
    )


if __name__ == "__main__":
    parts = {
        "peers": peers,
        "crowd": crowd,
        "turn": turn,
        "long": long_chat,
        "app": app,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
