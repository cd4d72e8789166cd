"""The assistant's async calls, and async tools."""

import asyncio

import httpx
import pytest
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from langchain.tools import ToolRuntime

from helpers import Gate, facts, texts
from memory_tools import Assistant, Context, ModelError, TextAdded
from memory_tools.testing import call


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
