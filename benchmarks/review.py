"""A year of notes: what the review clears, and what is in the prompt without one.

REMEMBRANCER_MODEL=local uv run benchmarks/review.py unseen|tuning

A note is `true`, a `duplicate` of an earlier one, `outdated` by a later one, or a `passed` plan.
"""

import sys
import time
from datetime import UTC, datetime
from typing import NamedTuple
from unittest.mock import patch

from common import DATA, remember, scratch, share, table
from memory_tools import User, clock

DAY_OF_THE_REVIEW = datetime(2026, 1, 15, tzinfo=UTC)
ASKED = ["Plan my Saturday", "What should I cook?", "Write a short bio of me", "Ideas for a gift?"]


class Note(NamedTuple):
    date: str
    id: str
    label: str
    of: str
    fact: str


def prompts(user: User, notes: dict[str, Note]) -> list[tuple[str, str]]:
    outdated = [note for note in notes.values() if note.label == "outdated"]
    given = [user.prompt(text, rules=False) for text in ASKED + [note.fact for note in outdated]]
    pairs = [
        notes[note.of].fact in text for text in given for note in outdated if note.fact in text
    ]
    return [
        (
            "Outdated notes in a prompt that came with their newer one",
            share(sum(pairs), len(pairs)),
        ),
        ('Memories given for "thanks"', str(user.prompt("thanks").count("] (20"))),
    ]


def main(name: str) -> None:
    lines = (DATA / f"review-{name}.tsv").read_text("utf-8").splitlines()
    notes = {note.id: note for note in (Note(*line.split("\t")) for line in lines)}
    with (
        scratch(model=None) as (assistant, _),
        patch.object(clock, "now", lambda: DAY_OF_THE_REVIEW),
    ):
        user = assistant.user("anna")
        remember(user, ({"fact": note.fact, "date": note.date} for note in notes.values()))
        rows, start = prompts(user, notes), time.perf_counter()
        review = user.review_memories()
        seconds, ended = time.perf_counter() - start, {m.fact for m in user.apply_review(review)}
    for suggestion in review.suggestions:
        facts = [memory.fact for memory in suggestion.memories]
        print(suggestion.kind, suggestion.ticked, facts, file=sys.stderr)

    # Notes that say the same are one fact, which is lost only if none of them is left.
    same = {id: [note] for id, note in notes.items() if note.label == "true"}
    for note in (note for note in notes.values() if note.label == "duplicate"):
        same[note.of].append(note)
    left = {id: sum(note.fact not in ended for note in group) for id, group in same.items()}
    cleared = {"duplicate": sum(len(group) - max(left[id], 1) for id, group in same.items())}
    for label in ("outdated", "passed"):
        cleared[label] = sum(note.label == label and note.fact in ended for note in notes.values())
    total = sum(note.label != "true" for note in notes.values())
    rows += [
        ("Cleared by the review", f"{share(sum(cleared.values()), total)}: {cleared}"),
        ("True notes ended", str(sum(not count for count in left.values()))),
        ("Suggestions left unticked", str(sum(not one.ticked for one in review.suggestions))),
        ("Time", f"{seconds:.0f} s"),
    ]
    table([f"{len(notes)} notes", name], rows)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
