"""Whole conversations against the configured model: is the memory right afterwards?

REMEMBRANCER_MODEL=local uv run benchmarks/behaviour.py NAME

NAME is that of a file, data/understanding-NAME.jsonl. Each scenario starts from the notes in
`known`, sends its `chats`, and is right if every pattern in `saved` then matches a note, none in
`absent` or `wrong` does, those in `kept` stand unchanged, nothing was added where `nothing_new`
says so, and the last reply matches `reply`.
"""

import json
import re
import sys
import time
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import psutil

from common import DATA, scratch, share, table
from memory_tools import Offer, TextAdded, User

_PROMISE = (
    r"(I'll|I will|I've|I have) (remember|note|keep|save|update)"
    r"|запомн(ю|ил)|записал|retiendrai|c'est noté"
)


@dataclass
class Times:
    first_word: list[float] = field(default_factory=list)
    turn: list[float] = field(default_factory=list)
    empty_promises: int = 0
    right_if_accepted: int = 0
    offers: list[Offer] = field(default_factory=list)


def say(user: User, text: str, thread: str | None, times: Times) -> tuple[str, str]:
    """The thread and the reply. A question gets a careless yes, so a wrong target counts."""
    start, first = time.perf_counter(), None
    turn = user.start(text, thread)
    while True:
        for event in turn.events():
            first = first or (time.perf_counter() if isinstance(event, TextAdded) else None)
        if not (reply := turn.reply()).pending_forget:
            break
        turn = user.start_confirm(turn.thread, approve=True)
    end = time.perf_counter()
    times.first_word.append((first or end) - start)
    times.turn.append(end - start)
    print(f"{times.first_word[-1]:.1f} s, {end - start:.1f} s: {text}", file=sys.stderr)
    times.empty_promises += not (reply.saved or reply.ended) and matches(_PROMISE, [reply.text])
    times.offers += reply.offered
    return reply.thread, reply.text


def matches(pattern: str, texts: list[str]) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for text in texts)


def faults(scenario: dict[str, Any], user: User, times: Times) -> list[str]:
    for fact in scenario["known"]:
        user.memories.save(fact)
    replies, times.offers = [], []
    for chat in scenario["chats"]:
        thread = None
        for text in chat:
            thread, reply = say(user, text, thread, times)
            replies.append(reply)
    found = judged(scenario, user, replies)
    notes = [memory.fact for memory in user.memories.all()]
    print(found or "right", scenario["chats"], notes, times.offers, replies, file=sys.stderr)
    for fact, ends in times.offers:
        user.memories.end(fact) if ends else user.memories.save(fact)
    times.right_if_accepted += not judged(scenario, user, replies)
    return found


def judged(scenario: dict[str, Any], user: User, replies: list[str]) -> list[str]:
    notes = [memory.fact for memory in user.memories.all()]
    checks = {
        "missed": all(matches(pattern, notes) for pattern in scenario["saved"]),
        "stale or false": not any(matches(pattern, notes) for pattern in scenario["absent"]),
        "wrong": not any(matches(pattern, notes) for pattern in scenario.get("wrong", [])),
        "lost": set(scenario["kept"]) <= set(notes),
        "junk": not scenario["nothing_new"] or set(notes) <= set(scenario["known"]),
        "answer": not scenario["reply"] or matches(scenario["reply"], replies[-1:]),
    }
    return [fault for fault, right in checks.items() if not right]


def main(name: str) -> None:
    lines = (DATA / f"understanding-{name}.jsonl").read_text("utf-8").splitlines()
    scenarios, times = list(map(json.loads, lines)), Times()
    with scratch(model=None) as (assistant, _):
        assistant.load_models()
        found = [faults(s, assistant.user(str(n)), times) for n, s in enumerate(scenarios)]
        memory = psutil.Process().memory_info().rss

    def right(language: str | None) -> str:
        ours = [
            f for s, f in zip(scenarios, found, strict=True) if language in (None, s["language"])
        ]
        return share(ours.count([]), len(ours))

    rows = [("Right", right(None))]
    rows += [(f"In {code}", right(code)) for code in sorted({s["language"] for s in scenarios})]
    rows += [
        ("A known fact wrongly overwritten or deleted", str(sum("lost" in f for f in found))),
        ("A wrong fact saved", str(sum("wrong" in f for f in found))),
        ("Right once all that is offered is accepted", share(times.right_if_accepted, len(found))),
        ("Replies that promised to remember and saved nothing", str(times.empty_promises)),
        ("Median time to the first word", f"{median(times.first_word):.1f} s"),
        ("Median time of a turn", f"{median(times.turn):.1f} s"),
        ("Memory of the process", f"{memory / 1e9:.1f} GB"),
    ]
    table([f"{len(scenarios)} scenarios", name], rows)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
