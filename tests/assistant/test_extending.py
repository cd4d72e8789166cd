"""Your tools, instructions and middleware in our assistant."""

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware
from langchain.tools import ToolRuntime, tool

from helpers import on_disk
from memory_tools import Assistant, Context, MemoryMiddleware, ModelError, SettingsError, TextAdded
from memory_tools.testing import ScriptedModel, call


@tool(response_format="content_and_artifact")
def weather(city: str, runtime: ToolRuntime[Context]) -> tuple[str, object]:
    """The weather in a city."""
    ScriptedModel(script=["A private thought."]).invoke("Think.")
    return f"Report for {runtime.context.user_id}.\nIt rains in {city}.", {"saved": 7}


def test_your_tool_instructions_and_middleware(model, home):
    limit = ModelCallLimitMiddleware(run_limit=2, exit_behavior="error")
    options = {"tools": [weather], "instructions": "Be terse.", "middleware": [limit]}
    with Assistant.open(model=model, **options) as assistant:
        anna = assistant.user("anna")
        model.script = [call("weather", city="Kazan"), "Wet."]
        *events, last = anna.stream("Weather?")
        assert [event.text for event in events if isinstance(event, TextAdded)] == ["Wet."]
        anna.ask("Sure?", last.reply.thread)
        assert "Be terse." in model.requests[-1].messages[0].text
        assert "Report for anna.\nIt rains in Kazan." in model.requests[-1].text
        anna.forget([anna.memories.save("Lives in Kazan").id])
        assert on_disk(home, "kazan") == []

        anna.temporary().ask("Hi")
        assert [tool["name"] for tool in model.requests[-1].tools] == ["weather"]
        model.script = [call("weather", city="Oslo") for _ in range(2)]
        with pytest.raises(ModelError, match="2 calls"):
            anna.ask("Again and again")


def test_an_interrupt_of_your_own_is_explained(model):
    asking = HumanInTheLoopMiddleware({"weather": True})
    with Assistant.open(model=model, tools=[weather], middleware=[asking]) as assistant:
        model.script = [call("weather", city="Oslo")]
        with pytest.raises(SettingsError, match="cannot resume") as failure:
            assistant.user("anna").ask("Weather?")
        assert assistant.user("anna").ask("Never mind.", failure.value.thread).text == "OK."


def test_a_tool_that_would_end_the_turn_is_refused(model):
    with pytest.raises(SettingsError, match="weather has return_direct"):
        Assistant.open(model=model, tools=[weather.model_copy(update={"return_direct": True})])


def test_your_own_memory_middleware_stays_out_of_temporary_chats(model):
    mine = MemoryMiddleware(instructions="Save recipes.")
    with Assistant.open(model=model, middleware=[mine]) as assistant:
        assistant.user("anna").ask("Hi")
        assistant.user("anna").temporary().ask("Hi")
    assert ["Save recipes." in request.text for request in model.requests] == [True, False]
