"""What the benchmarks share: a scratch assistant, invented facts, timing, and Markdown tables."""

import io
import json
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from locomo import Item
from memory_tools import Assistant, User
from memory_tools.base.progress import reporting_to
from memory_tools.testing import ScriptedModel

DATA = Path(__file__).parent / "data"
PEOPLE = ["Olga", "Marc", "Priya", "Tom", "Aiko", "Luis", "Nadia", "Sven", "Chidi", "Mei"]
DEEDS = [
    "bought",
    "repaired",
    "painted",
    "borrowed",
    "sold",
    "photographed",
    "lost",
    "found",
    "ordered",
    "cleaned",
]
THINGS = [
    "bicycle",
    "piano",
    "kettle",
    "tent",
    "camera",
    "sofa",
    "ladder",
    "canoe",
    "violin",
    "laptop",
]
PLACES = ["Kazan", "Lyon", "Porto", "Oslo", "Lima", "Kyoto", "Accra", "Perth", "Quito", "Tartu"]


def facts(start: int, stop: int) -> list[Item]:
    items = []
    for number in range(start, stop):
        who, did, what, where = map(random.Random(number).choice, (PEOPLE, DEEDS, THINGS, PLACES))
        at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number // 50)
        items.append(Item(f"{who} {did} a {what} in {where} for {number} euros", at, frozenset()))
    return items


@contextmanager
def scratch(**options: Any) -> Iterator[tuple[Assistant, Path]]:
    """An assistant on SQLite in an empty folder, whatever storage the settings name."""
    os.environ["REMEMBRANCER_THREAD_TTL"] = "never"
    options = {"model": ScriptedModel(), "store": "sqlite", "checkpointer": "sqlite"} | options
    with tempfile.TemporaryDirectory() as home, Assistant.open(home=home, **options) as assistant:
        yield assistant, Path(home)


def remember(user: User, facts: Iterable[str | dict[str, str]]) -> None:
    with reporting_to(lambda _task, _share: None):
        user.import_file(io.BytesIO(json.dumps(list(facts)).encode()))


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def share(part: float, whole: float) -> str:
    return f"{part:g} of {whole:g} ({part / whole:.1%})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
