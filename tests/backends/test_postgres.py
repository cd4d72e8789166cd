"""PostgreSQL: beside other applications, under many turns, and through restarts."""

import os
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers import Gate, facts, remember, run, texts
from memory_tools import Assistant, BusyError, StorageError
from memory_tools.testing import ScriptedModel, call
from servers import pgbouncer, program, sql

PUBLIC = """
SELECT table_name || column_name || format_type(atttypid, atttypmod) FROM information_schema.columns
JOIN pg_attribute ON attrelid = ('public.' || table_name)::regclass AND attname = column_name
WHERE table_schema = 'public'
UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1
"""


def opened(url, **options):
    return Assistant.open(store=url, embeddings=DeterministicFakeEmbedding(size=8), **options)


@contextmanager
def another_app(url):
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.store.postgres import PostgresStore

    index = {"dims": 2, "embed": lambda texts: [[1.0, 0.0]] * len(texts)}
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
    with PostgresStore.from_conn_string(url, index=index) as store:
        store.setup()
        store.put(("users", "anna", "memories"), "m1", {"fact": "Likes tea"})
        yield store


def use(url, model):
    with opened(url, model=model) as assistant:
        model.script = [call("save_memory", fact="Keeps bees")]
        assistant.user("anna").ask("I keep bees.")
        return sorted(facts(assistant.user("anna").memories.recall("hobby")))


@pytest.mark.parametrize("we_come_first", [False, True])
def test_a_new_install_keeps_to_its_own_tables(postgres, model, we_come_first):
    url = postgres.new_database()
    if we_come_first:
        use(url, model)
    with another_app(url) as theirs:
        before = sql(url, PUBLIC)
        assert use(url, model) == ["Keeps bees"]
        assert sql(url, PUBLIC) == before and "hnsw" in str(before)
        assert [item.key for item in theirs.search(("users",), query="tea")] == ["m1"]
    assert sql(url, "SELECT count(*) FROM public.checkpoints") == [(0,)]


def test_tables_that_are_shared_on_purpose_are_not_altered(postgres, model):
    url = postgres.new_database()
    with another_app(url) as theirs:
        before = sql(url, PUBLIC)
        assert use(f"{url}?options=-csearch_path%3Dpublic", model) == ["Keeps bees", "Likes tea"]
        assert use(url, model) == ["Keeps bees", "Likes tea"]  # now that our data is there
        assert sql(url, PUBLIC) == before
        assert [hit.key for hit in theirs.search(("users",), query="tea")] == ["m1"]


@pytest.mark.parametrize("embeddings", [DeterministicFakeEmbedding(size=8), "none"])
def test_an_install_in_the_public_schema_stays_there(postgres, model, embeddings):
    url = postgres.new_database()
    public = f"{url}?options=-csearch_path%3Dpublic"
    with Assistant.open(model=model, store=public, embeddings=embeddings) as assistant:
        thread = assistant.user("anna").ask("Before").thread
    with Assistant.open(model=model, store=url, embeddings=embeddings) as assistant:
        assistant.user("anna").ask("After", thread)
        assert len(texts(assistant.user("anna"), thread)) == 4
    assert sql(url, "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'rememb%'") == []


def test_64_turns_at_once(postgres):
    all_asked = threading.Barrier(64, timeout=120)

    def step(request):
        if request.messages[-1].type != "human":
            return "Noted."
        all_asked.wait()
        return call("save_memory", fact=request.messages[-1].text)

    model = ScriptedModel(script=[step] * 128)
    with opened(postgres.new_database(), model=model) as assistant, ThreadPoolExecutor(64) as pool:
        replies = list(pool.map(lambda n: assistant.user(f"u{n % 8}").ask(f"Fact {n}"), range(64)))
    assert [facts(reply.saved) for reply in replies] == [[f"Fact {n}"] for n in range(64)]


def test_a_turn_that_saves_sends_few_statements(postgres, model):
    with opened(postgres.new_database(logged=True), model=model) as assistant:
        remember(anna := assistant.user("anna"), (f"Fact {n}" for n in range(300)))
        (first := anna.start("Hi")).join()
        model.script, before = [call("save_memory", fact="Rows")], postgres.statements()
        (second := anna.start("I row.", first.thread)).join()
        assert second.reply().saved and postgres.statements() - before <= 61


def test_the_next_turn_works_after_an_outage(postgres, model):
    with opened(postgres.new_database(), model=model) as assistant:
        anna = assistant.user("anna")
        with ThreadPoolExecutor(8) as pool:  # so that several connections go stale
            thread, *_ = (reply.thread for reply in pool.map(anna.ask, ["Before"] * 8))
        postgres.control("stop", mode="immediate")
        try:
            with pytest.raises(StorageError, match="Check"):
                anna.ask("During", thread)
        finally:
            postgres.control("start")
        anna.ask("After", thread)
        assert texts(anna, thread) == ["Before", "OK.", "After", "OK."]


ELSEWHERE = """
import sys
from memory_tools import Assistant
from memory_tools.testing import ScriptedModel
with Assistant.open(model=ScriptedModel(), store=sys.argv[1], embeddings="none") as assistant:
    anna = assistant.user("anna")
    anna.forget([anna.memories.all()[0].id])
    anna.ask("Later", sys.argv[2])
"""


@pytest.mark.parametrize("late", [call("save_memory", fact="Lives in Kazan"), "In Kazan."])
def test_a_turn_that_lost_its_lock_cannot_undo_later_work(postgres, model, late):
    url = postgres.new_database()
    model.script = [call("save_memory", fact="Lives in Kazan"), "OK.", gate := Gate(late)]
    with Assistant.open(model=model, store=url, embeddings="none") as assistant:
        anna = assistant.user("anna")
        thread = anna.ask("I live in Kazan.").thread
        turn = anna.start("Where was it?", thread)
        assert gate.reached.wait(30)
        postgres.control("restart")
        subprocess.run([sys.executable, "-c", ELSEWHERE, url, thread], check=True)
        anna.memories.save("Rows")  # whoever started the turn has lost nothing
        gate.opened.set()
        with pytest.raises(StorageError, match="connection to PostgreSQL broke"):
            turn.reply()
        anna.ask("Last", thread)
        assert texts(anna, thread)[2:] == ["Where was it?", "Later", "OK.", "Last", "OK."]
        assert "Later" in model.requests[-1].text
    dump = subprocess.run([program("pg_dump"), url], capture_output=True, text=True).stdout
    assert "Kazan" not in dump and b"Kazan".hex() not in dump and "Later" in dump


def test_a_reply_with_a_nul(postgres, model):
    url, model.script = postgres.new_database(), ["A\0B"]
    with opened(url, model=model) as assistant:
        thread = assistant.user("anna").ask("Hi").thread
    with opened(url, model=model) as assistant:
        assert assistant.user("anna").ask("Again", thread).text == "OK."


def test_a_role_that_may_not_create_tables(postgres, model):
    owner, role = postgres.new_database(), f"app_{uuid.uuid4().hex}"
    limited = owner.replace("postgres@", f"{role}@")
    sql(owner, f"CREATE ROLE {role} LOGIN")
    with pytest.raises(StorageError, match=r"permission denied.*REMEMBRANCER_SETUP"):
        Assistant.open(store=limited)
    os.environ |= {"REMEMBRANCER_SETUP": "false", "REMEMBRANCER_STORE": owner}
    with pytest.raises(StorageError, match="remembrancer setup"):
        Assistant.open(store=limited)
    assert run("setup").returncode == 0
    with pytest.raises(StorageError, match=r"schema remembrancer.*deployment"):
        Assistant.open(store=limited)
    sql(owner, f"GRANT USAGE ON SCHEMA remembrancer TO {role}")
    rights = "SELECT, INSERT, UPDATE, DELETE"
    sql(owner, f"GRANT {rights} ON ALL TABLES IN SCHEMA remembrancer TO {role}")
    assert use(limited, model) == ["Keeps bees"]


def test_postgres_locks_a_thread_across_machines_and_closes_its_connections(
    postgres, model, tmp_path
):
    url = postgres.new_database()
    model.script = [gate := Gate("Done.")]
    with (
        Assistant.open(model=model, store=url) as one,
        Assistant.open(store=url, home=tmp_path / "b") as two,
    ):
        turn = one.user("anna").start("One")
        gate.reached.wait()
        with pytest.raises(BusyError):
            two.user("anna").ask("Two", turn.thread)
        gate.opened.set()
    time.sleep(0.5)
    assert sql(
        url,
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND backend_type = 'client backend'",
    ) == [(1,)]


def test_a_backup_restores(postgres, model):
    live, fresh = postgres.new_database(), postgres.new_database()
    with Assistant.open(model=model, store=live) as assistant:
        saved = list(map(assistant.user("anna").memories.save, ["Owns a van", "Allergic to nuts"]))
        thread = assistant.user("anna").ask("Hi").thread
    subprocess.run([program("pg_dump"), "--format=custom", "--file=backup.dump", live], check=True)
    subprocess.run([program("pg_restore"), "--dbname", fresh, "backup.dump"], check=True)
    with Assistant.open(store=fresh) as assistant:
        anna = assistant.user("anna")
        assert (
            anna.memories.index.reindex() == 0
            and anna.memories.recall("What can't I eat?") == saved[::-1]
        )
        assert texts(anna, thread) == ["Hi", "OK."]


def test_a_schema_of_ones_own_finds_pgvector_and_must_exist(postgres, model):
    url = postgres.new_database()
    sql(url, "CREATE EXTENSION vector")
    for path in ("mine", "mine,public"):
        with pytest.raises(StorageError, match="CREATE SCHEMA mine"):
            use(f"{url}?options=-csearch_path%3D{path}", model)
    sql(url, "CREATE SCHEMA mine")
    assert use(f"{url}?options=-csearch_path%3Dmine", model) == ["Keeps bees"]
    assert sql(url, PUBLIC) == []


def test_a_pooler_works_in_session_mode_and_is_named_in_any_other(postgres, model):
    url = postgres.new_database()
    with pgbouncer(url, "transaction") as pooled, pytest.raises(StorageError, match="PgBouncer"):
        use(pooled, model)
    with pgbouncer(url, "session") as pooled:
        assert use(pooled, model) == ["Keeps bees"]
