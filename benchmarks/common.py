"""What the benchmarks share: a scratch assistant, timing, and Markdown tables."""

import io
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memory_tools import Assistant, User
from memory_tools.base.progress import reporting_to
from memory_tools.testing import ScriptedModel

DATA = Path(__file__).parent / "data"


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
