"""Many chats at once on PostgreSQL, with a restart of the database midway.

SERVERS_BIN=… uv run --extra postgres benchmarks/load.py
"""

import multiprocessing
import random
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from langchain_core.embeddings import Embeddings

from common import remember, table
from memory_tools import Assistant, RemembrancerError
from memory_tools.testing import Request, ScriptedModel, call

sys.path.append(str(Path(__file__).parent.parent / "tests"))

SIZES = {f"u{number}": 200 for number in range(500)} | {"large": 10_000}
PROCESSES, CHATS_EACH, SECONDS = 2, 8, 60


class Synthetic(Embeddings):
    """A random vector for each text: this measures the database, not a model."""

    def embed_query(self, text: str) -> list[float]:
        seed = random.Random(text).getrandbits(64)
        return list(np.random.default_rng(seed).normal(size=384).round(3).tolist())

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]


@dataclass
class Outcome:
    user: str
    text: str
    seconds: float
    thread: str | None = None
    """None if the turn failed, and so was never acknowledged."""
    leaked: bool = False


def opened(url: str, **options: Any) -> Assistant:
    return Assistant.open(store=url, checkpointer=url, embeddings=Synthetic(), **options)


def fill(url: str, users: list[str]) -> None:
    with opened(url) as assistant:
        for user in users:
            remember(assistant.user(user), (f"{user} fact {n}" for n in range(SIZES[user])))


def save_what_was_said(request: Request) -> Any:
    last = request.messages[-1]
    said = last.text.splitlines()[-1]  # the memories that were chosen for it come first
    return call("save_memory", fact=said) if last.type == "human" else "Noted."


def converse(assistant: Assistant, model: ScriptedModel, until: float, seed: int) -> list[Outcome]:
    """Chats of five turns with random users. The very first chat is the large user's."""
    chooser, outcomes = random.Random(seed), []
    while time.time() < until:
        user = "large" if seed == 0 and not outcomes else chooser.choice(list(SIZES))
        thread = None
        for _ in range(5):
            text, start = f"{user} said {seed} {len(outcomes)}", time.perf_counter()
            try:
                reply = assistant.user(user).ask(text, thread)
            except RemembrancerError:
                outcomes.append(Outcome(user, text, time.perf_counter() - start))
                continue
            thread = reply.thread
            leaked = any(not memory.fact.startswith(f"{user} ") for memory in reply.used)
            outcomes.append(Outcome(user, text, time.perf_counter() - start, thread, leaked))
            model.requests.clear()
    return outcomes


def work(url: str, until: float, process: int) -> list[Outcome]:
    model = ScriptedModel(script=[save_what_was_said] * 50_000)
    seeds = range(process * CHATS_EACH, (process + 1) * CHATS_EACH)
    with opened(url, model=model) as assistant, ThreadPoolExecutor(CHATS_EACH) as chats:
        return list(chain(*chats.map(partial(converse, assistant, model, until), seeds)))


def audit(url: str, done: list[Outcome]) -> tuple[int, int, int]:
    """Acknowledged writes lost, facts with the wrong user, and users whose top 5 is not exact."""
    by_user, lost, strays, inexact = defaultdict(list), 0, 0, 0
    for outcome in done:
        by_user[outcome.user].append(outcome)
    query = np.array(Synthetic().embed_query("query"))
    with opened(url) as assistant:
        for name in SIZES:
            user = assistant.user(name)
            facts = [memory.fact for memory in user.memories.all()]
            strays += sum(not fact.startswith(f"{name} ") for fact in facts)
            for outcome in by_user[name]:
                said = [message.text for message in user.threads.messages(outcome.thread)]
                lost += outcome.text not in facts or outcome.text not in said
            vectors = np.array(Synthetic().embed_documents(facts))
            exact = np.argsort(-(vectors @ query) / np.linalg.norm(vectors, axis=1))[:5]
            # The public recall adds keywords, so for vectors alone we ask the store itself.
            hits = assistant._store.search(("users", name, "memories"), query="query", limit=5)
            inexact += [hit.value["fact"] for hit in hits] != [facts[n] for n in exact]
    return lost, strays, inexact


def main() -> None:
    from servers import Postgres, sql

    spawn = multiprocessing.get_context("spawn")
    with Postgres() as server, ProcessPoolExecutor(PROCESSES, mp_context=spawn) as processes:
        url, users = server.new_database(), list(SIZES)
        list(processes.map(partial(fill, url), [users[n::PROCESSES] for n in range(PROCESSES)]))
        sql(url, "ANALYZE")
        size = sql(url, "SELECT pg_database_size(current_database())")[0][0]
        start = time.time()
        running = [processes.submit(work, url, start + SECONDS, n) for n in range(PROCESSES)]
        time.sleep(SECONDS / 2)
        server.control("restart", mode="immediate")  # as a crash would
        outcomes = [outcome for process in running for outcome in process.result()]
        elapsed = time.time() - start
        done = [outcome for outcome in outcomes if outcome.thread]
        lost, strays, inexact = audit(url, done)
    p50, p95 = np.percentile([outcome.seconds for outcome in done], [50, 95])
    rows = [
        ("Turns a second, each saving a fact", f"{len(done) / elapsed:.1f}"),
        ("Time of a turn: median, p95", f"{p50:.2f} s, {p95:.2f} s"),
        (
            "Turns refused with an error during the restart",
            f"{len(outcomes) - len(done)} of {len(outcomes)}",
        ),
        ("Acknowledged writes lost", lost),
        ("Leaks", strays + sum(outcome.leaked for outcome in done)),
        ("Users whose top 5 by vector is exact", f"{len(SIZES) - inexact} of {len(SIZES)}"),
        ("Database size for each fact", f"{size / sum(SIZES.values()) / 1000:.1f} kB"),
    ]
    table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
