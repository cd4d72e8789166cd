"""What the model is given and can reach: vital facts, the past, and the person's preferences."""

import io
import itertools
import re
from datetime import date, timedelta

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from helpers import facts, on_disk, remember
from memory_tools import (
    Assistant,
    Choices,
    Context,
    InputError,
    MemoryMiddleware,
    SecretError,
    clock,
    look_up,
    prompts,
)
from memory_tools.search.dates import periods_of_talk
from memory_tools.testing import call

VITAL = [
    "Allergic to peanuts",
    "Принимает метформин",
    "Ne mange pas de porc",
    "Name is Joana",
    "Lives in Aveiro",
    "Sister Katya is a nurse",
    "Son Miguel is nine",
]
DISHES = ["satay", "ramen", "paella", "tacos", "risotto", "falafel", "goulash", "pho", "gnocchi"]
OCCASIONS = ["for dinner", "at lunch", "in winter", "with guests", "after films"]
FILLER = [
    f"{verb} {dish} {when}"
    for verb, dish, when in itertools.product(
        ["Likes", "Cooks", "Orders", "Shares", "Reheats"],
        DISHES,
        [*(f"on {day}days" for day in ("Mon", "Tues", "Fri", "Sun")), *OCCASIONS],
    )
]


def recall(user, model, thread=None, **arguments):
    model.script = [call("recall_memories", **arguments)]
    user.ask("Look it up.", thread)
    return model.requests[-1].messages[-1].text


def days_ago(days):
    return clock.now() - timedelta(days)


def test_vital_facts_are_in_every_prompt_and_an_overview_pages_through_all(anna, model):
    remember(anna, VITAL + FILLER)
    thread = anna.ask("plan dinner for Friday").thread
    anna.ask("another one", thread)
    for request in model.requests:
        assert [fact for fact in VITAL if fact not in request.messages[0].text] == []
    assert "on Fridays" in model.requests[-1].messages[-1].text

    first = recall(anna, model)
    assert [fact for fact in VITAL if fact not in first] == [] and "page 1 of 9" in first
    pages = [look_up(anna.memories, anna.threads, page=page).memories for page in range(1, 10)]
    assert sorted(facts(itertools.chain(*pages))) == sorted(VITAL + FILLER)
    family = prompts.facts_in(recall(anna, model, topic="family"))
    assert set(VITAL[-2:]) <= set(family.values()) and len(family) < 20
    assert "from 1 to 9" in recall(anna, model, page=10)
    assert "Use one of health" in recall(anna, model, topic="pets")


def test_vital_facts_are_found_with_no_embedder_and_in_others_records(model):
    store = InMemoryStore()
    for number, fact in enumerate([*FILLER, "Allergic to peanuts"]):
        store.put(("users", "anna", "memories"), str(number), {"fact": fact})
    agent = create_agent(model, middleware=[MemoryMiddleware()], store=store)
    agent.invoke({"messages": "Cook ramen for dinner"}, context=Context("anna"))
    assert "Allergic to peanuts" in model.requests[0].messages[0].text


def test_earlier_wordings_and_expired_facts_are_found_and_marked(anna, model):
    remember(anna, FILLER[:40])
    home = anna.memories.save("Lives in Leeds", at=days_ago(400))
    anna.memories.save("Lives in Porto", replaces=home.id)
    anna.memories.save("Dentist appointment at noon", expires=days_ago(9).date())
    for query in ("where did i live before porto?", "Leeds"):
        assert re.search(r'\(past, .*\) "Lives in Leeds"', recall(anna, model, query=query))
    found = recall(anna, model, query="when was my last dentist appointment")
    assert re.search(r'\(past, .*until .*\) "Dentist', found)
    assert not re.search("Leeds|Dentist", model.requests[-1].messages[0].text)


def test_a_lone_name_comes_first(anna):
    towns = ["Leeds", "Lisbon", "Lyon", "Keith", "Leyton", "Lille", "Neath"]
    remember(anna, [*FILLER[:12], *(f"Visited {town}" for town in towns)])
    wanted = anna.memories.save("The pottery class that Ruth teaches is near the docks in Leith")
    assert anna.memories.recall("leith")[0] == wanted


def test_a_periods_chats_are_listed_by_title_and_date(anna, model):
    last_week = clock.today().weekday() + 3
    for title, days in [("Old taxes", 60), ("Fixing a bike", last_week), ("A cake", 0)]:
        anna.threads.add([("user", title), ("assistant", "You're welcome!")], at=days_ago(days))

    def listed(query):
        return [line.title for line in look_up(anna.memories, anna.threads, query).chats]

    assert listed("what did we talk about last week?") == ["Fixing a bike"]
    assert listed("о чём мы говорили на этой неделе") == listed("our last chat") == ["A cake"]
    found = recall(anna, model, query="what did we talk about last week?")
    assert prompts.chats_in(found) == [(str(clock.local_day(days_ago(last_week))), "Fixing a bike")]
    assert found.count("You're welcome!") == 1


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on Monday", 21, 21),
        ("в субботу", 19, 19),
        ("cette semaine", 21, 26),
        ("il y a 3 jours", 23, 23),
        ("2026-12-01 to 2026-12-05", 1, 5),
    ],
)
def test_the_days_that_a_question_about_chats_names(text, first, last):
    assert (date(2026, 12, first), date(2026, 12, last)) in periods_of_talk(
        text, date(2026, 12, 26)
    )


def test_a_long_message_and_a_whole_chat_can_be_read(anna, bob, model):
    long = "About the boiler. " + "Bleed the valve. " * 2_000 + "The part is number 7741."
    chat = anna.threads.add([("user", "My boiler?"), ("assistant", long)]).id
    found = recall(anna, model, query="boiler")
    assert "7741" not in found
    message = re.search(rf"chat {chat}, message (\w+)", found)[1]
    pages = [recall(anna, model, chat=chat, message=message, page=page) for page in (1, 2)]
    assert "".join(text for page in pages for *_, text in prompts.excerpts_in(page)) == long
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


def test_old_messages_carry_their_dates(anna, model):
    said = [("user", "my interview is tomorrow"), ("assistant", "Good luck!")]
    thread = anna.threads.add(said, at=days_ago(21)).id
    anna.ask("Any tips?", thread)
    anna.ask("More?", thread)
    _, old, _, recent, _, _ = model.requests[-1].messages
    assert str(clock.local_day(days_ago(21))) in old.text and recent.text == "Any tips?"
    assert anna.threads.messages(thread)[0].text == "my interview is tomorrow"


def test_old_messages_carry_their_dates_in_a_hosts_agent(model, monkeypatch):
    storage = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
    agent, then = create_agent(model, middleware=[MemoryMiddleware()], **storage), days_ago(21)
    config = {"configurable": {"thread_id": "1"}}
    with monkeypatch.context() as past:
        past.setattr(clock, "now", lambda: then)
        agent.invoke({"messages": "my interview is tomorrow"}, config, context=Context("anna"))
    agent.invoke({"messages": "Any tips?"}, config, context=Context("anna"))
    assert str(clock.local_day(then)) in model.requests[-1].messages[1].text


def test_what_is_not_to_be_remembered_stays_in_its_chat(assistant, anna, model):
    thread = anna.ask("Which fern likes shade?").thread
    both = [call("forget_memory", fact="this message"), call("save_memory", fact="Got a warning")]
    model.script = [both, "A warning is not the end."]
    reply = anna.ask("dont remember this but i got a warning at work", thread)
    assert reply.off_record and not reply.pending_forget and anna.memories.all() == []
    anna.ask("Can I appeal the warning?", thread)
    assert "got a warning" in recall(anna, model, thread, chat="this")

    copy = assistant.user("copy")
    copy.import_file(io.BytesIO(anna.export().encode()))
    for user in (anna, copy):
        for arguments in ({"query": "warning at work today"}, {"chat": thread}):
            found = recall(user, model, **arguments)
            assert "warning" not in found and "fern" in found
    assert "warning" in anna.threads.search("warning")[0].text  # the person still finds it


def test_paused_saving_stops_the_model_and_not_the_person(anna, model):
    anna.preferences.update(saving=False)
    model.script = [call("save_memory", fact="Likes tea")]
    assert "paused" in anna.ask("I like tea").refused[0]
    assert prompts.PAUSED in model.requests[0].messages[0].text
    anna.memories.save("Has a cat")
    assert facts(anna.memories.all()) == ["Has a cat"]


def test_past_chats_can_be_turned_off(anna, model):
    chat = anna.threads.add([("user", "Name a fern.")]).id
    anna.preferences.update(past_chats=False)
    assert "Name a fern" not in recall(anna, model, query="fern today") + recall(
        anna, model, chat=chat
    )
    anna.preferences.update(past_chats=True)
    assert "Name a fern" in recall(anna, model, query="fern")


def test_standing_instructions_are_given_exported_and_erased(anna, bob, model, home):
    anna.preferences.update(instructions="Use furlongs.", past_chats=False)
    anna.ask("Hi")
    anna.temporary().ask("Hi")
    bob.ask("Hi")
    assert ["furlongs" in request.text for request in model.requests] == [True, False, False]
    assert bob.import_file(io.BytesIO(anna.export().encode())).preferences
    assert bob.preferences.get() == Choices(past_chats=False, instructions="Use furlongs.")
    anna.erase_everything()
    bob.erase_everything()
    assert on_disk(home, "furlongs") == []


def test_bad_preferences_are_refused(anna):
    for changes in ({"saving": "no"}, {"colour": "red"}, {"instructions": "x" * 3_001}):
        with pytest.raises(InputError):
            anna.preferences.update(**changes)
    with pytest.raises(SecretError):
        anna.preferences.update(instructions="My password is Maple7river!")
    assert anna.preferences.get() == Choices()


def test_a_save_and_an_update_can_be_undone(anna, model):
    home = anna.memories.save("Lives in Leeds")
    saves = [{"fact": "Lives in Porto", "replaces": home.id}, {"fact": "Has a cat"}]
    model.script = [[call("save_memory", **arguments) for arguments in saves]]
    reply = anna.ask("I moved to Porto with my cat.")
    asked, (moved, cat) = anna.threads.messages(reply.thread)[0].id, reply.saved
    assert moved.change_from(asked) == ("Lives in Leeds", "Lives in Porto")
    assert [anna.memories.undo(m.id, asked) for m in (moved, cat)] == [home, None]
    assert anna.memories.all() == [home] and anna.memories.find("Lives in Porto") is None
    with pytest.raises(InputError, match="changed since"):
        anna.memories.undo(home.id, asked)


@pytest.mark.parametrize(
    ("fact", "expires"), [("Keeps bees", None), ("Keeps Bes", None), ("Keeps bes", "2999-01-01")]
)
def test_undoing_is_refused_after_an_edit_by_hand(anna, model, fact, expires):
    model.script = [call("save_memory", fact="Keeps bes")]
    (bees,) = anna.ask("I keep bees.").saved
    edited = anna.memories.edit(bees.id, fact, pinned=False, expires=expires)
    with pytest.raises(InputError, match="changed since"):
        anna.memories.undo(bees.id, bees.source.message)
    assert anna.memories.all() == [edited] and edited.change_from(bees.source.message)


def test_an_edit_by_hand_is_no_part_of_what_a_message_did(anna, model):
    model.script = [call("save_memory", fact="Keeps bes")]
    (bees,) = anna.ask("I keep bees.").saved
    edited = anna.memories.edit(bees.id, "Keeps bees", pinned=False, expires=None)
    assert edited.change_from(bees.source.message) == (None, "Keeps bes")
    anna.memories.restore(bees.id)
    anna.memories.undo(bees.id, bees.source.message)
    assert facts(anna.memories.all()) == ["Keeps bees"]
