"""Your tools, instructions and middleware in our assistant, and its async calls."""

import ast
import asyncio
import subprocess
import sys

import httpx
import pytest
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware
from langchain.tools import ToolRuntime, tool

import memory_tools
from helpers import ROOT, Gate, facts, on_disk, texts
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


def test_an_async_tool_runs_on_the_callers_loop(model):
    loops = []

    async def look(what: str, runtime: ToolRuntime[Context]) -> str:
        """Look at something."""
        loops.append(asyncio.get_running_loop())
        return f"{runtime.context.user_id} sees {what}."

    async def ask(user):
        await user.aask("Look.")
        return asyncio.get_running_loop()

    with Assistant.open(model=model, tools=[look]) as assistant:
        model.script = [call("look", what="a cat"), "OK.", call("look", what="a dog")]
        assert [asyncio.run(ask(assistant.user("anna")))] == loops
        assistant.user("anna").ask("Look.")
    assert "anna sees a dog." in model.requests[-1].text


def test_giving_up_on_an_async_tool_lets_the_assistant_close_on_the_loop(model):
    async def give_up():
        started = asyncio.Event()

        async def dawdle() -> str:
            """Take a long time."""
            started.set()
            return await asyncio.sleep(600, "Done.")

        with Assistant.open(model=model, tools=[dawdle]) as assistant:
            task = asyncio.create_task(assistant.user("anna").aask("Go."))
            await started.wait()
            task.cancel()
            await asyncio.wait([task])
        return task

    model.script = [call("dawdle")]
    assert asyncio.run(give_up()).cancelled() and len(model.requests) == 1


def test_a_tool_that_would_end_the_turn_is_refused(model):
    with pytest.raises(SettingsError, match="weather has return_direct"):
        Assistant.open(model=model, tools=[weather.model_copy(update={"return_direct": True})])


def test_your_own_memory_middleware_stays_out_of_temporary_chats(model):
    mine = MemoryMiddleware(instructions="Save recipes.")
    with Assistant.open(model=model, middleware=[mine]) as assistant:
        assistant.user("anna").ask("Hi")
        assistant.user("anna").temporary().ask("Hi")
    assert ["Save recipes." in request.text for request in model.requests] == [True, False]


def test_fastapi_routes_serve_others_while_a_model_thinks(assistant, model):
    app = FastAPI()

    @app.post("/ask")
    async def ask(user: str, text: str):
        return await assistant.user(user).aask(text)

    @app.post("/stream")
    async def stream(user: str, text: str):
        events = assistant.user(user).astream(text)
        return StreamingResponse(e.text async for e in events if isinstance(e, TextAdded))

    async def visit():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://t"
        ) as web:
            slow = asyncio.create_task(web.post("/ask?user=anna&text=I like tea"))
            await asyncio.to_thread(gate.reached.wait)
            quick = await web.post("/stream?user=bob&text=Hi")
            gate.opened.set()
            return (await slow).json(), quick.text

    model.script = [gate := Gate(call("save_memory", fact="Likes tea")), "Hello, Bob.", "Noted."]
    reply, streamed = asyncio.run(visit())
    assert (reply["text"], reply["saved"][0]["fact"]) == ("Noted.", "Likes tea")
    assert streamed == "Hello, Bob."


def test_cancelling_stops_the_turn_and_keeps_the_message(anna, model):
    async def give_up():
        task = asyncio.create_task(anna.aask("I like tea."))
        await asyncio.to_thread(gate.reached.wait)
        task.cancel()
        await asyncio.wait([task])

    model.script = [gate := Gate(["One moment.", call("save_memory", fact="Likes tea")])]
    asyncio.run(give_up())
    gate.opened.set()
    (thread,) = anna.threads.all()
    assert anna.retry(thread.id).text == "OK."
    assert texts(anna, thread.id) == ["I like tea.", "OK."] and facts(anna.memories.all()) == []


def test_an_async_failure_names_the_thread(anna, model):
    model.script = [RuntimeError("boom")]
    with pytest.raises(ModelError) as failure:
        asyncio.run(anna.aask("Hi"))
    assert texts(anna, failure.value.thread) == ["Hi"]


def test_the_doors_use_only_what_the_api_page_documents():
    package, page = ROOT / "memory_tools", (ROOT / "docs" / "api.md").read_text()
    for path in [*ROOT.glob("app/*.py"), *package.glob("cli/*.py"), package / "serve" / "mcp.py"]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("memory_tools."):
                assert node.module.split(".")[1] in ("cli", "serve"), path
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                assert not node.attr.startswith("_") or node.attr.endswith("__"), path
    assert [name for name in memory_tools.__all__ if f"`{name}" not in page] == []
    assert all(getattr(memory_tools, name) for name in memory_tools.__all__)


def test_help_does_not_import_langchain():
    code = "import sys, memory_tools.cli.commands; sys.exit('langchain_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
