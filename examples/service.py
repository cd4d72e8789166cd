"""A FastAPI service on PostgreSQL: chat, answer the forget question, and "delete my data".

DATABASE_URL=postgresql://... OPENAI_API_KEY=... \\
    uv run --extra postgres uvicorn --app-dir examples --factory service:build

It trusts the X-User header. Put it behind a proxy that signs people in and sets that header.
"""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Header, Request
from fastapi.responses import JSONResponse
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres.aio import AsyncPostgresStore
from langgraph.types import Command

from memory_tools import Context, InputError, MemoryMiddleware, RemembrancerError, UserMemory


def caller(x_user: Annotated[str, Header()]) -> Context:
    return Context(x_user)


Caller = Annotated[Context, Depends(caller)]


def build(model: str | BaseChatModel = "openai:gpt-6-luna") -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        url = os.environ["DATABASE_URL"]
        async with (
            AsyncPostgresStore.from_conn_string(url) as store,  # add index= to search by meaning
            AsyncPostgresSaver.from_conn_string(url) as saver,
        ):
            await store.setup()
            await saver.setup()
            middleware = [MemoryMiddleware()]
            app.state.agent = create_agent(
                model, middleware=middleware, store=store, checkpointer=saver
            )
            yield

    app = FastAPI(lifespan=lifespan)

    def thread(user: Context, chat: str) -> Any:
        return {"configurable": {"thread_id": json.dumps([user.user_id, chat])}}

    async def run(given: Any, user: Context, chat: str) -> dict[str, Any]:
        state = await app.state.agent.ainvoke(given, thread(user, chat), context=user)
        questions = {asked.id: asked.value["fact"] for asked in state.get("__interrupt__", ())}
        return {"forget": questions} if questions else {"reply": state["messages"][-1].text}

    @app.post("/chats/{chat}")
    async def say(
        chat: str, user: Caller, text: Annotated[str, Body(embed=True)]
    ) -> dict[str, Any]:
        return await run({"messages": text}, user, chat)

    @app.post("/chats/{chat}/forget")
    async def answer(chat: str, user: Caller, answers: dict[str, bool]) -> dict[str, Any]:
        """True or false for the id of each question."""
        resume = {id: {"approve": yes} for id, yes in answers.items()}
        done = await run(Command(resume=resume), user, chat)
        if "forget" not in done:  # clearing would drop a question that is still open
            await asyncio.to_thread(MemoryMiddleware.clear_checkpoints, app.state.agent, user)
        return done

    @app.get("/me/memories")
    async def memories(user: Caller) -> list[str]:
        memory = UserMemory(app.state.agent.store, user)
        return [found.fact for found in await memory.acall(memory.memories.all)]

    @app.delete("/me")
    async def delete_my_data(user: Caller) -> str:
        return str(await asyncio.to_thread(MemoryMiddleware.erase_user, app.state.agent, user))

    @app.exception_handler(RemembrancerError)
    def explain(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"error": str(error)}, 400 if isinstance(error, InputError) else 503)

    return app
