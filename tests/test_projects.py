"""Projects, groups and metadata."""

import io
import json
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from helpers import everything, facts, live_a_little, on_disk, recall, run, said, texts
from memory_tools import Assistant, InputError, MemoryMiddleware, NotFoundError, UserMemory
from memory_tools.testing import call


@pytest.fixture
def anna(assistant):
    return assistant.user("anna", groups=["home"])


@pytest.fixture
def bob(assistant):
    return assistant.user("bob", groups=["home"])


@pytest.fixture
def novel(anna, model):
    anna.memories.save("Lives in Kazan")
    model.script = [call("save_memory", fact="The villain is Vexley")]
    (novel := anna.project("Novel")).ask("My villain is Vexley.")
    return novel


def test_a_project_reads_what_is_general_and_keeps_its_own(anna, novel, model):
    anna.preferences.update(instructions="Be brief.")
    novel.preferences.update(instructions="Write gothic.")
    assert sorted(facts(novel.ask("Hi").used)) == ["Lives in Kazan", "The villain is Vexley"]
    assert "Be brief." in model.requests[-1].text and "gothic" in model.requests[-1].text
    assert "My villain" in recall(novel, model, query="villain")
    for other in (anna, anna.project("novel")):
        assert "Kazan" in recall(other, model, query="villain")
        assert "Vexley" not in model.requests[-1].text and "gothic" not in model.requests[-1].text


def test_the_switches_hold_in_every_project(anna, novel, model):
    anna.preferences.update(saving=False)
    model.script = [call("save_memory", fact="The hero is Una")]
    assert novel.ask("The hero is Una.").refused


def test_a_projects_chat_changes_no_general_fact(anna, novel, model):
    (home,) = anna.memories.all()
    model.script = [call("save_memory", fact="Lives in Mordor", replaces=home.id)]
    model.script += [call("save_memory", fact=home.id, ended=True)]
    assert facts(novel.ask("I live in Mordor.").saved) == ["Lives in Mordor"]
    assert anna.memories.all() == [home]


def test_forgetting_covers_every_project(anna, novel, model, home):
    work = anna.project("Work")
    work.preferences.update(instructions="Assume that I live in Kazan. Be brief.")
    thread = said(work, "I live in Kazan. Book a train.")
    model.script = [call("forget_memory", fact="Lives in Kazan")]
    assert novel.confirm(novel.ask("Forget my city.").thread, True).forgot.memories
    assert texts(work, thread) == ["[forgotten] Book a train."]
    anna.forget(anna.plan_forget(about="Vexley"))
    assert on_disk(home, "kazan", "vexley") == []


def test_deleting_a_project_erases_it_and_nothing_else(anna, novel, home):
    anna.projects.rename("Novel", "Gothic tale")
    assert str(anna.delete_project("Gothic tale")) == "1 memory and 1 chat"
    with pytest.raises(NotFoundError, match="deleted"):
        novel.memories.save("The hero is Una")
    with pytest.raises(NotFoundError, match="deleted"):
        novel.preferences.update(instructions="Write gothic.")
    assert on_disk(home, "vexley", "gothic", "kazan") == ["kazan"] and anna.projects.all() == []


def test_erasing_everything_covers_projects_and_shared_copies(anna, novel):
    novel.share(novel.memories.all()[0].id, "home")
    assert str(anna.erase_everything()) == "2 memories and 1 chat"
    assert anna.store.search((), limit=99) == []


def test_a_chat_and_a_memory_move_whole(anna, novel, model):
    thread = novel.threads.all()[0].id
    novel.start_again(thread).join()
    before, memory = novel.threads.messages(thread), novel.memories.all()[0]
    novel.move_chat(thread, "Work")
    assert novel.move_memory(memory.id, None) == memory
    assert novel.threads.all() == novel.memories.all() == []
    assert anna.project("Work").threads.messages(thread) == before
    anna.project("Work").ask("Go on.", thread)
    assert "My villain is Vexley." in model.requests[-1].text


def test_export_and_import_bring_projects_back_and_one_undo_takes_them(anna, bob, novel, model):
    live_a_little(novel, model)
    novel.preferences.update(instructions="Write gothic.")
    file = anna.export().encode()
    assert bob.preview_import(io.BytesIO(file)).chats and bob.projects.all() == []
    bob.import_file(io.BytesIO(file))
    assert everything(bob.project("Novel")) == everything(novel) and bob.export().encode() == file
    assert not bob.import_file(io.BytesIO(file)).changes_anything
    bob.undo_import()
    assert bob.project("Novel").memories.all() == bob.memories.all() == []


@pytest.mark.parametrize("format", ["csv", "markdown"])
def test_the_other_exports_keep_projects_apart_too(anna, bob, novel, format):
    bob.import_file(io.BytesIO(anna.export(format).encode()))
    assert facts(bob.memories.all()) == ["Lives in Kazan"]
    assert facts(bob.project("Novel").memories.all()) == ["The villain is Vexley"]


@pytest.mark.parametrize("how", ["unshare", "forget", "end", "reword", "erase"])
def test_a_shared_fact_is_read_as_its_sharers_until_it_is_taken_back(
    assistant, anna, bob, model, how
):
    memory = anna.share(anna.memories.save("Is allergic to lupins").id, "home")
    (used,) = bob.ask("Dinner?").used
    assert (used.shared_by, used.group) == ("anna", "home")
    assert 'shared by "anna" with the group "home") "Is allergic' in model.requests[-1].text
    assert not assistant.user("carl").ask("Dinner?").used
    {
        "unshare": lambda: anna.unshare(memory.id, "home"),
        "forget": lambda: anna.forget([memory.id]),
        "end": lambda: anna.memories.end(memory.id),
        "reword": lambda: anna.memories.save("Has a secret", replaces=memory.id),
        "erase": anna.erase_everything,
    }[how]()
    assert assistant.group("home").memories.all(include_expired=True) == []


def test_no_model_and_no_outsider_changes_a_group(assistant, anna, bob, model):
    shared = assistant.group("home").memories.save("The bins go out on Monday")
    model.script = [call("save_memory", fact="Bins go on Friday", replaces=shared.id)]
    model.script += [call("forget_memory", fact=shared.id)]
    assert bob.ask("It is Friday now.").pending_forget is None
    assert facts(assistant.group("home").memories.all()) == [shared.fact]
    with pytest.raises(InputError, match="not in the group"):
        anna.share(anna.memories.save("Rows").id, "work")


def test_with_sign_in_only_the_settings_make_members(monkeypatch):
    monkeypatch.setenv("REMEMBRANCER_GROUPS", "team = anna, bob; ops=bob")
    with Assistant.open(embeddings="none") as assistant:
        assistant.local_groups("anna").join("ops")
        assert assistant.groups_of("anna") == ["ops", "team"]
        assistant.access.guard()
        assert assistant.groups_of("anna") == ["team"]


def test_metadata_is_limited_kept_exported_and_erased(anna, bob, home):
    memory = anna.memories.save("Rows", metadata={"ticket": "zq-7741"})
    assert anna.memories.save("Sculls", replaces=memory.id).metadata == {"ticket": "zq-7741"}
    for bad in ({"a": "x" * 2_000}, {1: 2}, {"a": float("nan")}, ["a"]):
        with pytest.raises(InputError, match="etadata"):
            anna.memories.save("Skis", metadata=bad)
    bob.import_file(io.BytesIO(anna.export().encode()))
    assert facts(bob.memories.all(filter={"ticket": "zq-7741"})) == ["Sculls"]
    bob.erase_everything(), anna.forget([memory.id])
    assert on_disk(home, "zq-7741") == []


@dataclass
class Caller:
    user_id: str
    project: str | None = None


def test_a_host_names_the_project_and_the_groups(model):
    ours = MemoryMiddleware(project=lambda context: context.project, groups=lambda _: ["home"])
    storage = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
    agent = create_agent(model, middleware=[ours], **storage)
    bob = UserMemory(agent.store, Caller("bob"), groups=["home"])
    bob.share(bob.memories.save("Keeps bees").id, "home")

    def say(thread, project, *script):
        model.script, config = list(script), {"configurable": {"thread_id": thread}}
        agent.invoke(
            {"messages": "Vexley" if script else "Hi"}, config, context=Caller("anna", project)
        )
        return model.requests[-1].text

    say("1", "Novel", call("save_memory", fact="The villain is Vexley"))
    assert (
        "Vexley" in say("2", "Novel")
        and "Vexley" not in (sent := say("3", None))
        and "bees" in sent
    )
    with pytest.raises(InputError, match="another project's"):
        say("1", "Work")
    assert MemoryMiddleware.erase_user(agent, Caller("anna")).host_threads == ()
    assert list(agent.checkpointer.list(None)) == []


def test_the_command_line_takes_a_project():
    assert "no project" in run("--project", "Novel", "memories", "list").stderr
    run("projects", "add", "Novel")
    run("--project", "Novel", "memories", "add", "The villain is Vexley")
    assert "Vexley" not in run("memories", "list").stdout
    assert [run("export", "b.json", "--yes").returncode for _ in range(2)] == [0, 0]
    (memory,) = json.loads(run("--project", "Novel", "memories", "list", "--json").stdout)
    run("--project", "Novel", "projects", "move", memory["id"])
    assert "0 memories" in run("projects", "delete", "Novel", input="y\n").stderr
    assert "Vexley" in run("memories", "list").stdout and run("projects", "list").stdout == ""


def test_the_same_fact_is_forgotten_in_every_project_and_no_other(anna, novel):
    (work := anna.project("Work")).memories.save("Lives in Kazan")
    novel.forget([work.memories.all()[0].id])
    assert anna.memories.all() == work.memories.all() == [] != novel.memories.all()


def test_a_file_that_is_imported_in_two_projects_makes_two_memories(anna, bob):
    bob.memories.save("The budget is 10k")
    one, other = anna.project("X"), anna.project("Y")
    for project in (one, other):
        project.import_file(io.BytesIO(bob.export().encode()))
    other.memories.save("The deadline is in March", replaces=other.memories.all()[0].id)
    one.forget([one.memories.all()[0].id])
    assert facts(other.memories.all()) == ["The deadline is in March"]


def test_empty_groups_take_no_room_from_pinned_facts(assistant):
    anna = assistant.user("anna", groups=list("abcdefghij"))
    for number in range(25):
        anna.memories.save(f"Owns book {number}", pinned=True)
    assert len(anna.project("Novel").ask("Hi").used) == 25


def test_a_move_that_was_cut_short_can_be_made_again(anna, novel):
    ((record, messages),) = novel.threads.each()
    anna.threads.add_many([(record, messages[:1])])
    novel.move_chat(record.id, None)
    assert texts(anna, record.id) == ["My villain is Vexley.", "OK."]
