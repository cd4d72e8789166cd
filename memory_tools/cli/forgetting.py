"""Shows what forgetting would remove, and lets the person change it."""

import re
from typing import TYPE_CHECKING

from memory_tools.cli.terminal import answer_to, note, one_line

if TYPE_CHECKING:
    from memory_tools import ForgetPlan


def review(plan: "ForgetPlan", yes: bool) -> "ForgetPlan | bool | None":
    """The plan as the person wants it; False for no; None if nobody was there to answer."""
    while True:
        _show(plan)
        if yes:
            return plan
        numbers = ", or numbers to tick and untick" if plan.mentions else ""
        answer = answer_to(f"Forget this? [y/N{numbers}]")
        if answer is None:
            return None
        if not re.fullmatch(r"\d[\d, ]*", answer):
            return plan if answer in ("y", "yes") else False
        picked = re.findall(r"\d+", answer)
        flipped = [m for number, m in enumerate(plan.mentions, 1) if str(number) in picked]
        plan = plan.untick(*flipped).tick(*(m for m in flipped if not m.ticked))


def _show(plan: "ForgetPlan") -> None:
    note("To be forgotten:")
    for memory in plan.memories:
        note(f"  {memory.id}  {one_line(memory.fact)}")
    if plan.mentions:
        note("Sentences in chats. [x] will be cut; [ ] stays:")
    for number, mention in enumerate(plan.mentions, 1):
        box = "[x]" if mention.ticked else "[ ]"
        note(f"  {number:>2} {box} {mention.thread} {mention.role}: {one_line(mention.text)[:200]}")
    for memory in plan.related[:5]:
        note(f"Uses the same words, and stays: {memory.id}  {one_line(memory.fact)}")
