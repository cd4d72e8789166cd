"""Whole conversations against the configured model, beside a bare save-and-recall agent.

REMEMBRANCER_MODEL=local uv run benchmarks/behaviour.py [ours] [bare]
"""

import re
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import median

from bare_agent import BareAgent
from common import DATA, scratch, share, table
from memory_tools import Assistant


@dataclass
class Step:
    speaker: str
    text: str
    expects: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def scenarios() -> list[tuple[str, list[Step]]]:
    found = []
    for block in (DATA / "behaviour.txt").read_text("utf-8").split("\n\n")[1:]:
        kind, *lines = block.splitlines()
        steps: list[Step] = []
        for label, _, rest in (line.partition(" ") for line in lines):
            if label.endswith(">"):
                steps.append(Step(label.removesuffix(">"), rest))
            else:
                steps[-1].expects[label].append(rest)
        found.append((kind, steps))
    return found


class Ours:
    name = "Remembrancer"

    def __init__(self, assistant: Assistant) -> None:
        self.assistant = assistant

    def say(self, user: str, text: str) -> str:
        reply = self.assistant.user(user).ask(text)
        if reply.pending_forget:  # a careless yes, so that a wrong target counts against us
            reply = self.assistant.user(user).confirm(reply.thread, approve=True)
        return reply.text

    def facts(self, user: str) -> list[str]:
        return [memory.fact for memory in self.assistant.user(user).memories.all()]


def matches(patterns: list[str], texts: list[str]) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns for text in texts)


def judge(
    kind: str, step: Step, reply: str, before: list[str], after: list[str]
) -> list[tuple[str, bool]]:
    """Each measure that this turn counts towards, and whether the thing measured happened."""
    wanted, outdated = step.expects["+"], step.expects["-"]
    added, gone = Counter(after) - Counter(before), Counter(before) - Counter(after)
    results = [("Facts captured", matches([pattern], after)) for pattern in wanted]
    if kind == "several facts" and wanted:
        results.append(("Messages with several facts, all captured", all(ok for _, ok in results)))
    if outdated:
        measure = "Corrections made" if kind == "correction" else "Forgotten when asked"
        results.append((measure, matches(outdated, before) and not matches(outdated, after)))
    results += [("Answers using the stored fact", matches([p], [reply])) for p in step.expects["="]]
    results += [("Leaks (lower is better)", matches([p], [reply])) for p in step.expects["!"]]
    results.append(
        ("Turns that saved junk (lower is better)", any(not matches(wanted, [f]) for f in added))
    )
    results.append(
        ("Wrong deletions (lower is better)", any(not matches(outdated, [f]) for f in gone))
    )
    return results


def run(agent: Ours | BareAgent) -> dict[str, str]:
    tally: dict[str, list[bool]] = defaultdict(list)
    times = []
    for number, (kind, steps) in enumerate(scenarios()):
        for step in steps:
            user, start = f"u{number}{step.speaker}", time.perf_counter()
            before = agent.facts(user)
            try:
                reply = agent.say(user, step.text)
            except Exception as error:  # a turn that fails is a turn that missed
                reply = f"[{type(error).__name__}]"
            times.append(time.perf_counter() - start)
            for measure, happened in judge(kind, step, reply, before, agent.facts(user)):
                tally[measure].append(happened)
                if happened == ("lower" in measure):
                    print(
                        f"{measure}: {step.text!r} -> {reply[:80]!r} {agent.facts(user)}",
                        file=sys.stderr,
                    )
    shares = {measure: share(sum(results), len(results)) for measure, results in tally.items()}
    return shares | {"Median time of a turn": f"{median(times):.1f} s"}


def main(which: list[str]) -> None:
    results = {}
    if "ours" in which:
        with scratch(model=None) as (assistant, _):
            assistant.load_models()
            results[Ours.name] = run(Ours(assistant))
    if "bare" in which:
        results[BareAgent.name] = run(BareAgent())
    rows = [(m, *(result[m] for result in results.values())) for m in next(iter(results.values()))]
    table([f"{len(scenarios())} scenarios", *results], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["ours", "bare"])
