"""Evidence recall@10 on LoCoMo: the mean share of a question's evidence turns in the top ten.

uv run --group benchmarks benchmarks/recall.py LOCOMO.json [CHART.png]
"""

import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import locomo
from common import table
from contenders import Contender, contenders

TIMES: dict[tuple[str, bool], list[float]] = defaultdict(list)


def recall(contender: Contender, conversation: locomo.Conversation, chat: bool) -> list[float]:
    items = (
        [turn for turns in conversation.sessions for turn in turns] if chat else conversation.facts
    )
    user = "chats" if chat else "facts"
    contender.add(user, items, chat)
    turns_of: dict[str, set[str]] = defaultdict(set)
    for item in items:
        turns_of[item.text.strip()] |= item.turns
    shares = []
    for question, evidence in conversation.questions:
        start = time.perf_counter()
        found = {
            t for text in contender.search(user, question, chat) for t in turns_of[text.strip()]
        }
        TIMES[contender.name, chat].append(1000 * (time.perf_counter() - start))
        shares.append(len(found & evidence) / len(evidence))
    return shares


def chart(scores: dict[str, list[float]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.2), layout="constrained")
    names = [name.replace("`", "").partition(" (")[0] for name in scores]
    for column, (title, axes) in enumerate(
        zip(("Facts", "Chats"), figure.subplots(1, 2, sharey=True), strict=True)
    ):
        bars = axes.barh(
            names, [row[column] for row in scores.values()], color=["#1f6f66", "#aaa", "#aaa"]
        )
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(title=f"{title}: evidence recall@10", xlim=(0, 100), ylim=(2.6, -0.6))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main(data: str, picture: str | None = None) -> None:
    shares: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for conversation in locomo.read(Path(data)):
        with contenders() as (*every, _):
            for contender in every:
                for chat in (False, True):
                    shares[contender.name][chat].extend(recall(contender, conversation, chat))
    scores = {name: [round(100 * mean(part), 1) for part in both] for name, both in shares.items()}
    questions = len(shares["Remembrancer"][0])
    rows = [(name, *row, f"{median(TIMES[name, True]):.0f} ms") for name, row in scores.items()]
    table([f"{questions} questions", "Facts", "Chats", "A chat search"], rows)
    if picture:
        chart(scores, picture)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
