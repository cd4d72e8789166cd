"""Whichever way a word came in, forgetting takes it out of every request, export and file."""

import io
import json
import random

import pytest
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.messages import HumanMessage
from langgraph.store.memory import InMemoryStore

from archives import chatgpt, file
from helpers import Recorder, on_disk, said, texts, ticked
from memory_tools import Assistant, Context, MemoryMiddleware, UserMemory
from memory_tools.testing import call


@tool
def echo(data: dict) -> str:
    """Give the data back as JSON."""
    return json.dumps(data)


@pytest.fixture
def assistant(model):
    with Assistant.open(model=model, tools=[echo]) as assistant:
        yield assistant


def with_every_box_ticked(user, **what):
    plan = user.plan_forget(**what)
    plan = plan.tick(*plan.doubtful)
    return user.forget(plan.tick(*plan.mentions))


def sent_afterwards(user, model):
    """All that the model reads when each chat goes on and looks at the others."""
    model.requests.clear()
    threads = [thread.id for thread in user.threads.all()]
    for thread in [*threads, None]:
        reads = [call("recall_memories", chat=other) for other in threads]
        model.script = [[call("recall_memories", query="our chats today"), *reads]]
        user.start("Go on.", thread).join()
    return "\n".join(request.text for request in model.requests).lower()


def ask(user, model, text, *script):
    model.script = list(script)
    (turn := user.start(text)).join()
    return turn.reply()


def by_message(user, model, word):
    ask(user, model, f"I once met {word}. It rained.", f"Is {word} nice?")


def by_edit(user, model, word):
    reply = ask(user, model, f"I like {word}.", call("save_memory", fact=f"Likes {word}"))
    user.start_again(reply.thread, "I like soup.", undo=[reply.saved[0].id]).join()


def by_new_text_of_an_edit(user, model, word):
    user.start_again(ask(user, model, "Hello").thread, f"Hello from {word}").join()


def by_title(user, model, word):
    user.threads.rename(said(user, "Good morning"), f"Notes, {word}")


def by_tool(user, model, word):
    ask(user, model, "Look it up.", call("echo", data={"at": [f"12 Main St\n{word}", f"é{word}"]}))


def by_query(user, model, word):
    ask(user, model, "What was it?", call("recall_memories", query=f"anything on {word}"))


def by_import(user, model, word):
    user.import_file(file([chatgpt(word[::-1], f"{word} plans", f"Is {word} open?", "It is.")]))
    user.import_file(io.BytesIO(f"- Was born in {word}\n- Rows".encode()))


def by_instructions(user, model, word):
    user.preferences.update(instructions=f"Be brief. Never bring up {word}.\n- Use metres.")


def by_undone_fact(user, model, word):
    city = user.memories.save("Lives in Tartu")
    update = call("save_memory", fact=f"Lives in {word}", replaces=city.id)
    reply = ask(user, model, "I have moved.", update)
    user.memories.undo(city.id, user.threads.messages(reply.thread)[0].id)


def by_earlier_wording(user, model, word):
    user.memories.save("Works at a mill", replaces=user.memories.save(f"Works at {word}").id)


WAYS_IN = [value for name, value in dict(globals()).items() if name.startswith("by_")]


def plant_and_forget(user, model, seed):
    """Each way comes first once, with a few others after it."""
    chooser = random.Random(seed)
    letters = ["bcdfgklmnprstvz", "aeiou"] if seed % 3 else ["бвгдзклмнпрст", "аиоу"]
    word = "".join(chooser.choice(letters[at % 2]) for at in range(9)).title()
    for way in [WAYS_IN[seed % len(WAYS_IN)], *chooser.sample(WAYS_IN, 3)]:
        way(user, model, word)
    with_every_box_ticked(user, about=word)
    return word.lower()


@pytest.mark.parametrize("seed", range(len(WAYS_IN)))
def test_a_rare_word_is_nowhere_whichever_way_it_came(home, model, seed):
    with Assistant.open(
        model=model, embeddings=(embedder := Recorder()), tools=[echo]
    ) as assistant:
        anna = assistant.user("anna")
        said(anna, "My kettle is blue.")
        word = plant_and_forget(anna, model, seed)
        escaped = json.dumps(word[1:])[1:-1]
        assert on_disk(home, word, escaped, escaped.replace("\\", "\\\\"), "kettle") == ["kettle"]
        embedder.texts.clear()
        anna.reindex()
        out = [
            sent_afterwards(anna, model),
            *embedder.texts,
            anna.export(),
            anna.export("markdown"),
        ]
        assert "kettle" in out[0] and not [t for t in out if word in t.lower() or escaped in t]


def test_on_postgres_it_is_in_no_row(postgres, model):
    import psycopg

    url = postgres.new_database()
    with Assistant.open(model=model, embeddings=Recorder(), tools=[echo], store=url) as assistant:
        said(anna := assistant.user("anna"), "My kettle is blue.")
        words = [plant_and_forget(anna, model, seed) for seed in range(len(WAYS_IN))]
    with psycopg.connect(url) as database:
        tables = database.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'remembrancer'"
        )
        rows = [
            row
            for (name,) in tables.fetchall()
            for row in database.execute(f"TABLE remembrancer.{name}")
        ]
    cells = (cell for row in rows for cell in row)
    text = " ".join(c.decode(errors="ignore") if isinstance(c, bytes) else str(c) for c in cells)
    assert [word for word in [*words, "kettle"] if word in text.lower()] == ["kettle"]


@pytest.mark.parametrize(
    ("message", "query", "elsewhere", "word"),
    [
        (
            "I failed my driving test in Tartu.",
            "driving test Tartu",
            "You failed in Tartu.",
            "tartu",
        ),
        ("my landlord is suing me", "landlord suing", "Your landlord is suing you.", "suing"),
        ("Я провалила экзамен в Тарту.", "экзамен Тарту", "Вы сдавали экзамен в Тарту.", "тарту"),
        ("Ich habe Schulden bei Wendelin.", "Wendelin", "Du schuldest Wendelin Geld.", "wendelin"),
    ],
)
def test_an_erased_message_takes_its_unseen_copies_and_offers_the_seen(
    anna, model, home, message, query, elsewhere, word
):
    thread = ask(anna, model, message, "Oh dear.").thread
    ask(anna, model, "What did I say?", call("recall_memories", query=query), elsewhere)
    plan = anna.plan_forget(message=anna.threads.messages(thread)[0])
    assert ticked(plan) == [message] and elsewhere in [mention.text for mention in plan.mentions]
    anna.forget(plan.tick(*plan.mentions))
    assert on_disk(home, word) == [] and word not in sent_afterwards(anna, model)


def test_unseen_text_that_only_has_a_common_word_of_it_stays(anna, model, home):
    ask(anna, model, "When?", call("echo", data={"note": "The test of the sirens is on Monday"}))
    thread = said(anna, "I failed my driving test in Tartu.")
    anna.forget(anna.plan_forget(message=anna.threads.messages(thread)[0]))
    assert on_disk(home, "tartu", "sirens") == ["sirens"]


@pytest.mark.parametrize("title", ["Failed Driving Test", "tartu driving test", "Tartu trouble"])
def test_an_imported_title_with_the_messages_words_is_offered(anna, title):
    anna.import_file(file([chatgpt("c1", title, "I failed my driving test in Tartu.", "Oh.")]))
    (thread,) = anna.threads.all()
    plan = anna.plan_forget(message=anna.threads.messages(thread.id)[0])
    anna.forget(plan.tick(*(mention for mention in plan.mentions if mention.role == "title")))
    assert anna.threads.get(thread.id).title == "[forgotten]"


@pytest.mark.parametrize(
    ("city", "written"),
    [
        ("Zorblatt", "12 Main St\nZorblatt"),
        ("Зорблатт", "ул. Мира, Зорблатт"),
        ("Zorblatt", json.dumps({"twice": "a\tZorblatt"})),
        ("Zorblatt", "https://maps.example/?q=Main%20St%20Zorblatt"),
        ("Zörblatt", "Z&ouml;rblatt"),
    ],
)
def test_a_word_that_a_tool_has_escaped_is_cut(anna, model, home, city, written):
    ask(anna, model, "Where to?", call("echo", data={"address": written}))
    anna.forget([anna.memories.save(f"Lives in {city}").id])
    assert "address" not in anna.export() and on_disk(home, "rblatt", "u043b") == []


@pytest.mark.parametrize(
    ("instructions", "left"),
    [
        ("Be brief. I am allergic to nuts. Use metres.", "Be brief. Use metres."),
        ("- I'm allergic to nuts\n- Be brief", "- Be brief"),
        ("Be brief.\nNo recipes with nuts!", "Be brief."),
        ("Remember my nut allergy.", ""),
    ],
)
def test_a_sentence_of_the_standing_instructions_is_in_the_plan(anna, model, instructions, left):
    anna.preferences.update(instructions=instructions, past_chats=False)
    plan = anna.plan_forget([anna.memories.save("Allergic to nuts").id])
    (mention,) = plan.mentions
    assert (mention.role, anna.forget(plan.tick(mention)).mentions) == ("instructions", 1)
    choices = anna.preferences.get()
    assert (choices.instructions, choices.past_chats) == (left, False)
    assert " nut" not in sent_afterwards(anna, model)


IMAGE = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}


@pytest.mark.parametrize("between", [[IMAGE], [], [IMAGE, "and", IMAGE]])
def test_the_text_blocks_of_a_message_stay_apart(model, between):
    memory = UserMemory(store := InMemoryStore(), Context("anna"))
    blocks = [{"type": "text", "text": "my dog Bruno"}, *between, "what breed"]
    agent = create_agent(model, middleware=[MemoryMiddleware()], store=store)
    agent.invoke({"messages": [HumanMessage(blocks)]}, context=Context("anna"))
    (match,) = memory.search_chats("Bruno")
    memory.forget(memory.plan_forget(about="my dog Bruno"))
    left = texts(memory, match.message.thread)[0]
    assert left.startswith("[forgotten]\n") and left.endswith("\nwhat breed")


@pytest.mark.parametrize(
    ("fact", "data", "stays"),
    [
        ("Goes to therapy every Monday", "Dentist on Monday at 9, invoice 7731 due", True),
        ("Hat keine Zeit für die Mutter", "Der Zug hat heute viel Zeit verloren, Gleis 7", True),
        ("Lives in London", "Rain in London until noon, and 11 degrees", False),
        ("Lives in Zorblatt", "See https://visitzorblatt.example/ for opening hours", False),
        ("Has a son called Tomaz", "Saved under C:\\users\\tomaz\\photos last week", False),
    ],
)
def test_a_tools_text_goes_only_if_it_tells_the_fact(anna, model, fact, data, stays):
    model.script = [call("echo", data={"text": data})]
    anna.ask("Run it.")
    anna.forget([anna.memories.save(fact).id])
    assert (data[-12:] in anna.export()) == stays


@pytest.mark.parametrize("words", ["I lost my job.", "I do not love him.", "I am not well."])
def test_a_repeat_of_an_erased_message_is_offered_however_common_its_words(anna, words):
    thread = said(anna, words, "Oh.")
    said(anna, "What did I say?", f"You said: {words}")
    with_every_box_ticked(anna, message=anna.threads.messages(thread)[0])
    assert words not in anna.export()


def test_a_sentence_that_tells_two_memories_is_offered(anna):
    anna.memories.save("Mother takes sertraline")
    said(anna, both := "My mother and I both take sertraline.")
    plan = anna.plan_forget([anna.memories.save("Takes sertraline for depression").id])
    assert [(mention.text, mention.ticked) for mention in plan.mentions] == [(both, False)]
