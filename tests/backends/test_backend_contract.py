"""What every backend must do, on real servers."""

import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore

from helpers import ROOT, everything, facts, live_a_little, remember, texts
from memory_tools import Assistant
from memory_tools.testing import call
from servers import on_servers, sql

WRITER = """
import sys
from memory_tools import Assistant
from langchain_core.embeddings import DeterministicFakeEmbedding
print(flush=True)
sys.stdin.readline()  # so that all start at the same moment
with Assistant.open(embeddings=DeterministicFakeEmbedding(size=8)) as assistant:
    for n in range(15):
        assistant.user("anna").memories.save(f"Shared {n}")
        assistant.user("anna").memories.save(f"Own {sys.argv[1]} {n}")
    assistant.user("anna").threads.add([("user", "Hi")])
"""


@pytest.fixture(
    autouse=True, params=["memory", "sqlite", *on_servers("postgres", "mongodb", "redis", "custom")]
)
def backend(request, monkeypatch):
    choice = request.param
    if choice == "postgres":
        choice = request.getfixturevalue("postgres").new_database()
    elif choice == "mongodb":
        choice = f"{request.getfixturevalue('mongodb')}/test_{uuid.uuid4().hex}"
    elif choice == "redis":
        choice = request.getfixturevalue("redis")
    elif choice == "custom":
        pytest.importorskip("langgraph_store_postgres", reason="needs `uv sync --group servers`")
        os.environ["MY_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        monkeypatch.chdir(ROOT / "examples")
        choice = "custom_store:open_store"
    os.environ["REMEMBRANCER_STORE"] = choice
    return request.param


def raw(backend, assistant, home):
    """Everything that the backend holds, read without our code."""
    url = os.environ.get("MY_DATABASE_URL") or os.environ["REMEMBRANCER_STORE"]
    rows = [path.read_bytes() for path in home.glob("*.sqlite*")]
    if backend in ("postgres", "custom"):
        ours = "schemaname IN ('public', 'remembrancer')"
        for schema, table in sql(url, f"SELECT schemaname, tablename FROM pg_tables WHERE {ours}"):
            rows += sql(url, f"SELECT * FROM {schema}.{table}")
    elif backend == "mongodb":
        with pytest.importorskip("pymongo").MongoClient(url) as client:
            database = client.get_default_database()
            rows += [list(database[name].find()) for name in database.list_collection_names()]
    elif backend == "redis":
        with pytest.importorskip("redis").Redis.from_url(url) as client:
            rows += [client.hgetall(key) for key in client.keys("remembrancer:store:*")]
    elif backend == "memory":
        saver = assistant._store.checkpoints.saver
        rows += [assistant._store.inner.inner._data, saver.storage, saver.writes, saver.blobs]
    return repr(rows).lower()


def test_users_and_tenants_are_apart(assistant):
    ids = ["u4", "u42", "U4", "u_2", "u%", "*", "u4.memories", "u4/x", "anna.k@example.com"]
    for id in ids:
        assistant.user(id).memories.save(f"Is {id}")
        assistant.user(id).threads.add([("user", f"I am {id}")])
    assistant.user("u4", tenant="users2").memories.save("Is elsewhere")
    for id in ids:
        user = assistant.user(id)
        assert facts(user.memories.all()) == facts(user.memories.recall("who", 50)) == [f"Is {id}"]
        assert [message.text for message in user.threads.search("who", 50)] == [f"I am {id}"]
    assert assistant.users() == sorted(ids)


def test_recall_goes_by_meaning_and_follows_an_update(anna):
    remember(anna, ["Живёт в Казани", "Предпочитает короткие ответы"])
    first = anna.memories.save("Водит грузовик")
    memory = anna.memories.save("Аллергия на орехи", replaces=first.id)
    assert anna.memories.recall("Что пользователю нельзя есть?")[0] == memory
    assert (memory.created_at, facts(memory.history)) == (first.created_at, ["Водит грузовик"])


def test_erasure_leaves_nothing_in_the_raw_rows(backend, assistant, anna, model, home):
    model.script = [call("save_memory", fact="Lives in Kazan"), "Kazan, noted."]
    model.script += [call("forget_memory", fact="Lives in Kazan")]
    thread = anna.ask("I live in Kazan. I like trains.").thread
    anna.ask("Forget my city.", thread)
    assert "kazan" in raw(backend, assistant, home)
    anna.confirm(thread, approve=True)
    left = raw(backend, assistant, home)
    assert "kazan" not in left and "trains" in left
    assert texts(anna, thread)[0] == "[forgotten] I like trains."
    anna.erase_everything()
    assert "trains" not in raw(backend, assistant, home) and assistant.users() == []


def test_more_than_a_thousand_facts_and_a_change_of_embedder(backend):
    many = [f"Owns book {number}" for number in range(1_100)]
    with Assistant.open(embeddings=DeterministicFakeEmbedding(size=8)) as assistant:
        memories = assistant.user("anna").memories
        remember(assistant.user("anna"), many)
        assert sorted(facts(memories.all())) == sorted(many)
        assert remember(assistant.user("anna"), many) == []
        assert memories.recall("Owns book 1050")[0].fact == "Owns book 1050"
    with Assistant.open(embeddings=DeterministicFakeEmbedding(size=16)) as assistant:
        found = facts(assistant.user("anna").memories.recall("Owns book 77", limit=1))
        assert found == ([] if backend == "memory" else ["Owns book 77"])


def test_concurrent_turns_save_each_fact_once(assistant, model):
    def step(request):
        return (
            call("save_memory", fact="Likes tea") if request.messages[-1].type == "human" else "OK."
        )

    model.script = [step] * 24
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: assistant.user(f"u{n % 2}").ask(f"Hi {n}"), range(12)))
    for number, reply in enumerate(replies):
        assert texts(assistant.user(f"u{number % 2}"), reply.thread) == [f"Hi {number}", "OK."]
    assert facts(assistant.user("u0").memories.all()) == ["Likes tea"]


def test_processes_start_together_and_write_together(backend):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)], **pipes) for n in range(3)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with Assistant.open() as assistant:
        counts = (
            len(assistant.user("anna").memories.all()),
            len(assistant.user("anna").threads.all()),
        )
    assert counts == ((0, 0) if backend == "memory" else (15 + 3 * 15, 3))


def test_an_export_from_sqlite_restores_here_and_exports_the_same(anna, model, tmp_path):
    with Assistant.open(model=model, store="sqlite", home=tmp_path / "old") as laptop:
        live_a_little(before := laptop.user("anna"), model)
        export, seen = before.export(), everything(before)
    anna.import_file(io.BytesIO(export.encode()))
    assert anna.export() == export and everything(anna) == seen
    assert facts(anna.memories.recall("honey", limit=1)) == ["Keeps bees"]


def test_format_1_upgrades_itself(backend, assistant, model, home, tmp_path):
    v1 = shutil.copytree(ROOT / "tests" / "data" / "v1", tmp_path / "v1")
    store, saver = assistant._store, assistant._store.checkpoints.saver
    with SqliteStore.from_conn_string(str(v1 / "home" / "memories.sqlite")) as old:
        for item in old.search((), limit=999):
            fields = [field for field in ("fact", "text") if field in item.value]
            store.put(item.namespace, item.key, item.value, index=fields or False)
    with SqliteSaver.from_conn_string(str(v1 / "home" / "chats.sqlite")) as old:
        rows = list(old.list(None))
    for config, state, metadata, _, writes in rows:
        thread = {"thread_id": config["configurable"]["thread_id"], "checkpoint_ns": ""}
        saver.put({"configurable": thread}, state, metadata, state["channel_versions"])
        assert not writes

    anna = assistant.user("anna@example.com")
    assert json.loads(anna.export()) == json.loads((v1 / "export.json").read_bytes())
    assert list(saver.list(None)) == []
    assert anna.threads.search("cooking", limit=1)[0].text == "A soup recipe?"
    assert anna.confirm(anna.threads.all()[0].id, True).text == "OK."
    assert "bees" not in raw(backend, assistant, home)


def test_a_filter_on_metadata_means_the_same_everywhere():
    labels = [{"n": 1}, {"n": True}, {"n": "1"}, {"a.b": None, "$gt": [1, {"x": 2}]}, {}]
    with Assistant.open(embeddings=DeterministicFakeEmbedding(size=8)) as assistant:
        memories = assistant.user("anna").memories
        for number, metadata in enumerate(labels):
            memories.save(f"Fact {number}", metadata=metadata)
        for number, wanted in enumerate(labels[:-1]):
            found = memories.all(filter=wanted), memories.recall("fact", filter=wanted)
            assert list(map(facts, found)) == [[f"Fact {number}"]] * 2


def test_nothing_leaves_its_person_its_project_or_its_group(model):
    """A seeded walk among look-alike names. Each text has a word that says which it is."""
    chance, groups = (
        random.Random(26),
        {"anna": ["home"], "ann": ["home", "hom"], "anna.memories": []},
    )
    people = [("anna", "users"), ("ann", "users"), ("anna.memories", "users"), ("anna", "in")]
    projects = [None, "anna", "Anna", "memories", "a.b*"]
    owner, shared, chats, ids = {}, set(), {}, {}

    def words(text):
        return set(re.findall(r"zq[a-z]+", text))

    with Assistant.open(model=model, embeddings=DeterministicFakeEmbedding(size=8)) as assistant:

        def handle(person, project):
            return assistant.user(*person, groups=groups[person[0]]).project(project)

        for step in range(60):
            person, project = chance.choice(people), chance.choice(projects)
            word = "zq" + "".join(chance.choices("bcdfgkmpvw", k=8))
            action = (
                chance.choice(["move", "share", "forget", "rename", "save", "chat"])
                if step > 11
                else ("save", "chat")[step % 2]
            )
            if action in ("save", "chat"):
                user, owner[word] = handle(person, project), (person, project)
                if action == "save":
                    ids[word] = user.memories.save(f"Knows {word}").id
                else:
                    chats[word] = user.threads.add([("user", f"Said {word}")]).id
            else:
                person, was = owner[word := chance.choice(sorted(owner))]
                user = handle(person, was)
                if action == "move":
                    user.move_memory(ids[word], project) if word in ids else user.move_chat(
                        chats[word], project
                    )
                    owner[word] = (person, project)
                elif action == "share" and word in ids and user.groups:
                    user.share(ids[word], group := chance.choice(user.groups))
                    shared.add((word, person[1], group))
                elif action == "forget":
                    anywhere = handle(person, project)
                    anywhere.forget([ids[word]]) if word in ids else user.threads.delete(
                        chats[word]
                    )
                    del owner[word]
                elif action == "rename" and was:
                    user.projects.rename(user.projects.rename(was, "other").name, was)
            user = handle(person := chance.choice(people), project := chance.choice(projects))
            here = {w for w, place in owner.items() if place == (person, project)}
            known = {w for w in ids if w in here or owner.get(w) == (person, None)}
            known |= {
                w
                for w, tenant, group in shared
                if w in owner and tenant == person[1] and group in user.groups
            }
            model.script = [call("recall_memories", query="knows said")]
            user.threads.delete(user.ask("Look it up.").thread)
            assert words(model.requests[-1].messages[0].text) == known
            assert words(model.requests[-1].text) <= known | here
            assert words(str(user.threads.search("said", 99))) == here & chats.keys()
            assert words(user.export()) == {w for w, place in owner.items() if place[0] == person}
