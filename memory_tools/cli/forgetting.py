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
        numbers = ", or numbers to tick and untick" if plan.mentions or plan.doubtful else ""
        answer = answer_to(f"Forget this? [y/N{numbers}]")
        if answer is None:
            return None
        if not re.fullmatch(r"\d[\d, ]*", answer):
            return plan if answer in ("y", "yes") else False
        picked = re.findall(r"\d+", answer)
        flipped = [m for number, m in enumerate(plan.mentions, 1) if str(number) in picked]
        numbered = enumerate(plan.doubtful, len(plan.mentions) + 1)
        added = [memory for number, memory in numbered if str(number) in picked]
        plan = plan.untick(*flipped).tick(*(m for m in flipped if not m.ticked), *added)


def _show(plan: "ForgetPlan") -> None:
    note("To be forgotten:")
    for memory in plan.memories:
        note(f"  {memory.id}  {one_line(memory.fact)}")
        for wording in memory.history:
            note(f"    with its earlier wording: {one_line(wording.fact)}")
    for some in plan.wordings:
        note(f"  {some.id}  only the wording: {one_line('; '.join(some.facts))}")
    if plan.mentions:
        note("Sentences in chats. [x] will be cut; [ ] stays:")
    for number, mention in enumerate(plan.mentions, 1):
        box = "[x]" if mention.ticked else "[ ]"
        note(f"  {number:>2} {box} {mention.thread} {mention.role}: {one_line(mention.text)}")
        note(f"         {one_line(mention.why)}")
    for number, memory in enumerate(plan.doubtful, len(plan.mentions) + 1):
        note(f"  {number:>2} [ ] perhaps the memory {memory.id}  {one_line(memory.fact)}")
    for memory in plan.related[:5]:
        note(f"Uses the same words, and stays: {memory.id}  {one_line(memory.fact)}")
