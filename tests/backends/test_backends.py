"""Choosing backends."""

import os
import sys
import uuid
from pathlib import Path

import pytest
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.memory import InMemoryStore

from helpers import free_port, remember
from memory_tools import Assistant, Context, RemembrancerError, SettingsError, load_settings
from memory_tools.backends import sqlite, strict_serializer
from servers import sql

FACTORIES = """
from contextlib import asynccontextmanager, contextmanager
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
events = []
def saver(): return InMemorySaver()
@contextmanager
def store():
    yield InMemoryStore()
    events.append("closed")
async def coroutine(): return InMemoryStore()
@asynccontextmanager
async def managed(): yield InMemoryStore()
def wrong(): return {}
"""


@pytest.fixture
def factories():
    name = f"factories_{uuid.uuid4().hex}"
    Path(f"{name}.py").write_text(FACTORIES)
    return name


def test_factories_are_opened_and_closed(factories, model):
    with Assistant.open(
        model=model, store=f"{factories}:store", checkpointer=f"{factories}:saver"
    ) as assistant:
        assert assistant.user("anna").ask("Hi").text == "OK."
    assert sys.modules[factories].events == ["closed"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("coroutine", "is async"),
        ("managed", "is async"),
        ("wrong", "Return a BaseStore"),
        ("no", "Cannot import"),
    ],
)
def test_a_bad_factory_is_explained(factories, name, advice):
    with pytest.raises(SettingsError, match=advice):
        Assistant.open(store=f"{factories}:{name}")


def test_a_passed_store_wins_and_gains_search_by_meaning():
    os.environ["REMEMBRANCER_STORE"], store = "postgresql://unused", InMemoryStore()
    with Assistant.open(store=store) as assistant:
        remember(assistant.user("u42"), ["Owns a van", "Allergic to nuts", "Has a cat"])
        assert (
            assistant.user("u42").memories.recall("What can't I eat?")[0].fact == "Allergic to nuts"
        )
    assert len(store.search(("users", "u42", "memories"))) == 3


def test_a_checkpoint_cannot_name_an_arbitrary_class():
    stored = JsonPlusSerializer().dumps_typed(Context("anna"))
    assert not isinstance(strict_serializer().loads_typed(stored), Context)


def test_a_missing_extra_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    monkeypatch.delitem(sys.modules, "memory_tools.backends.redis", raising=False)
    with pytest.raises(SettingsError, match="uv sync --extra redis"):
        Assistant.open(store="redis://127.0.0.1")


@pytest.mark.server  # for the drivers, which are extras
@pytest.mark.parametrize(
    ("scheme", "driver"), [("postgresql", "psycopg"), ("mongodb", "pymongo"), ("redis", "redis")]
)
@pytest.mark.parametrize("password", ["hunter2", "hun%ter2/:#["])
def test_a_wrong_url_is_explained_and_never_shown(scheme, driver, password):
    pytest.importorskip(driver, reason="needs `uv sync --all-extras`")
    with pytest.raises(RemembrancerError, match=r"Check|check") as failure:
        Assistant.open(store=f"{scheme}://me:{password}@127.0.0.1:{free_port()}/0")
    assert "ter2" not in str(failure.value) and "://" not in str(failure.value)


def test_the_two_roles_are_chosen_separately(postgres, redis, model):
    url = postgres.new_database()
    with Assistant.open(model=model, store=redis, checkpointer=url) as assistant:
        assistant.user("anna").ask("Hi")
    assert sql(url, "SELECT count(*) FROM remembrancer.checkpoints") == [(1,)]
    assert sql(url, "SELECT to_regclass('remembrancer.store')") == [(None,)]
    with pytest.raises(SettingsError, match="only be the store"):
        Assistant.open(checkpointer=redis)


def test_one_copy_of_sqlite_opens_the_store_with_an_index_and_without(home):
    settings, index = load_settings(), {"embed": lambda texts: [], "dims": 2, "fields": ["fact"]}
    with sqlite.store("", settings, index) as one, sqlite.store("", settings, None) as other:
        assert type(one.inner.conn) is type(other.inner.conn)
