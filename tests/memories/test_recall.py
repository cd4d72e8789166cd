"""What the model reaches with recall_memories: past facts, periods and whole chats."""

import re

from helpers import days_ago, recall, remember
from listings import chats_in, excerpts_in
from memory_tools import Assistant, clock, look_up
from samples import MEALS


def test_earlier_wordings_and_expired_facts_are_found_and_marked(anna, model):
    remember(anna, MEALS[:40])
    home = anna.memories.save("Lives in Leeds", at=days_ago(400))
    anna.memories.save("Lives in Porto", replaces=home.id)
    anna.memories.save("Dentist appointment at noon", expires=days_ago(9).date())
    for query in ("where did i live before porto?", "Leeds"):
        assert re.search(r'\(past, .*\) "Lives in Leeds"', recall(anna, model, query=query))
    found = recall(anna, model, query="when was my last dentist appointment")
    assert re.search(r'\(past, .*until .*\) "Dentist', found)
    assert not re.search("Leeds|Dentist", model.requests[-1].messages[0].text)


def test_a_periods_chats_are_listed_by_title_and_date(anna, model):
    last_week = clock.today().weekday() + 3
    for title, days in [("Old taxes", 60), ("Fixing a bike", last_week), ("A cake", 0)]:
        anna.threads.add([("user", title), ("assistant", "You're welcome!")], at=days_ago(days))

    def listed(query):
        return [line.title for line in look_up(anna.memories, anna.threads, query).chats]

    assert listed("what did we talk about last week?") == ["Fixing a bike"]
    assert listed("о чём мы говорили на этой неделе") == listed("our last chat") == ["A cake"]
    found = recall(anna, model, query="what did we talk about last week?")
    assert chats_in(found) == [(str(clock.local_day(days_ago(last_week))), "Fixing a bike")]
    assert found.count("You're welcome!") == 1


def test_a_long_message_and_a_whole_chat_can_be_read(anna, bob, model):
    long = "About the boiler. " + "Bleed the valve. " * 2_000 + "The part is number 7741."
    chat = anna.threads.add([("user", "My boiler?"), ("assistant", long)]).id
    found = recall(anna, model, query="boiler")
    assert "7741" not in found
    message = re.search(rf"chat {chat}, message (\w+)", found)[1]
    pages = [recall(anna, model, chat=chat, message=message, page=page) for page in (1, 2)]
    assert "".join(text for page in pages for *_, text in excerpts_in(page)) == long
    assert "My boiler?" in recall(anna, model, chat=chat)
    assert "Nothing was recalled" in recall(bob, model, chat=chat)


def test_the_trimmed_start_of_this_chat_is_found(model, monkeypatch):
    monkeypatch.setenv("REMEMBRANCER_CONTEXT_TOKENS", "1000")
    with Assistant.open(model=model) as assistant:
        anna = assistant.user("anna")
        thread = anna.ask("The code word is marmalade.").thread
        for number in range(6):
            anna.ask(f"Part {number}. " + "Some more text. " * 40, thread)
        assert "marmalade" not in model.requests[-1].text
        assert "marmalade" in recall(anna, model, thread, query="code word")
        assert "marmalade" in recall(anna, model, thread, chat="this")
