"""Shows what forgetting would remove."""

from typing import TYPE_CHECKING

from memory_tools.cli.terminal import note, one_line

if TYPE_CHECKING:
    from memory_tools.forgetting.plan import ForgetPlan


def show_plan(plan: "ForgetPlan") -> None:
    note("To be forgotten:")
    for memory in plan.memories:
        note(f"  {memory.id}  {one_line(memory.fact)}")
