import pytest

from helpers import facts, on_disk, remember, said, texts
from mcp_client import mcp_client
from memory_tools import forget_memory, recall_memories, save_memory
from samples import WARNING


@pytest.fixture
def client():
    with mcp_client("bob") as client:
        yield client


def test_it_offers_the_same_three_tools_and_marks_the_destructive_one(client):
    offered = client.tools()
    ours = {tool.name: set(tool.args) for tool in (save_memory, recall_memories, forget_memory)}
    ours["forget_memory"] |= {"about", "confirm"}
    assert {name: set(tool.input_schema["properties"]) for name, tool in offered.items()} == ours
    assert [n for n, tool in offered.items() if tool.annotations.destructive_hint] == [
        "forget_memory"
    ]
    assert [n for n, tool in offered.items() if tool.annotations.read_only_hint] == [
        "recall_memories"
    ]


def test_it_shares_the_memory_of_one_user_only(client, anna, bob):
    hers = anna.memories.save("Lives in Lisbon")
    saved = client.call("save_memory", fact="Lives in Tartu", user="anna").structured_content
    assert not saved["already_known"] and bob.memories.all()[0].source.kind == "mcp"
    assert client.call("save_memory", fact="lives in Tartu.").structured_content["already_known"]
    client.call("save_memory", fact="Живёт в Перми", replaces=saved["memory"]["id"], pinned=True)
    assert facts(bob.memories.all()) == ["Живёт в Перми"]

    bob.threads.add([("user", "How do I cook borscht?")])
    found = client.call("recall_memories", query="my city").content[0].text
    assert "Живёт в Перми" in found and "borscht" in found and "Lisbon" not in found
    remember(bob, (f"Fact {n}" for n in range(60)))
    listed = client.call("recall_memories").structured_content
    assert (len(listed["memories"]), listed["total"], listed["list_is_cut"]) == (50, 61, True)

    assert client.call("forget_memory", fact=hers.id).is_error and anna.memories.all() == [hers]
    refused = client.call("save_memory", fact="My password is hunter2x")
    assert refused.is_error and "password manager" in refused.content[0].text


def test_forgetting_takes_an_id_and_erases_the_chats_too(client, bob, home):
    memory, thread = bob.memories.save("Owns a theremin"), bob.ask("I own a theremin. Hi.").thread
    refused = client.call("forget_memory", fact="Owns a theremin")
    assert refused.is_error and memory.id in refused.content[0].text and bob.memories.all()
    done = client.call("forget_memory", fact=memory.id).structured_content
    assert done["forgot"] == [memory.id] and texts(bob, thread)[0] == "[forgotten] Hi."
    assert not bob.memories.all() and not on_disk(home, "theremin")


def test_mcp_lists_first_and_erases_only_that_list(bob, home):
    said(bob, WARNING)
    said(bob, "My wifi password is Maple7river")
    with mcp_client("bob") as client:
        asked = client.call("forget_memory", about="the warning at work").structured_content
        assert asked["would_cut"] == [WARNING]
        client.call("forget_memory", about="the warning at work", confirm="yes")
        assert on_disk(home, "warning") == ["warning"]
        client.call("forget_memory", about="the warning at work", confirm=asked["confirm"])
        assert on_disk(home, "warning") == []
        shown = client.call("forget_memory", about="wifi password").content[0].text
        shown += client.call("recall_memories", query="password").content[0].text
        assert shown.count("[hidden]") == 2 and "Maple7river" not in shown
