"""Proposing facts from imported chats."""

from archives import MARCH, chatgpt, file
from helpers import texts


def test_facts_are_proposed_from_the_newest_chats_and_not_saved(anna, model):
    anna.memories.save("Keeps bees")
    old = chatgpt("c1", "Old", "I row.", at=MARCH.replace(year=2020))
    new = chatgpt("c2", "New", "I keep bees and live in Perm.", "Nice.", "dont remember: I smoke")
    anna.import_file(file([old, new]))
    model.script = ["SELF: Keeps bees\nSELF: Lives in Perm", "NONE", "SELF: a", "SELF: Smokes"]
    model.script += ["DONT_REMEMBER"]
    (found,) = anna.propose_facts(anna.imported_chats()[:1])
    assert (found.fact, found.at) == ("Lives in Perm", MARCH) and len(anna.memories.all()) == 1
    kept = anna.memories.save(found.fact, at=found.at, source=found.source)
    anna.forget([kept.id])
    assert texts(anna, found.source.thread)[0] == "[forgotten]"


def test_secrets_are_hidden_from_the_model_that_proposes_facts(anna, model):
    lines = ["I row. My password is Maple7river.", "Noted.", "I like Maple7river, and I sing."]
    anna.import_file(file([chatgpt("c1", "Me", *lines)]))
    model.script = ["SELF: Rows", "NONE", "SELF: Likes [hidden]\nSELF: Sings", "NONE"]
    found = list(anna.propose_facts(anna.imported_chats()))
    assert not any("Maple7river" in request.text for request in model.requests)
    assert [(it.fact, it.said) for it in found] == [("Rows", lines[0]), ("Sings", lines[2])]
