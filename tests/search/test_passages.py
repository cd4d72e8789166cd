"""Long messages, which are searched and shown by their passages; and the sidebar's search."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import Recorder, days_ago, recall, said
from listings import chats_in, excerpts_in, facts_in
from memory_tools import Assistant, clock
from memory_tools.search.passages import passages
from samples import FILLER

TRAINS = (
    "The train timetable changes in spring, and the night service moves to platform nine. " * 30
)
PUPPY = "Our puppy chewed the sofa again. The vet says that he is teething and needs toys. " * 4


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["word ", "end. ", "\n", "猫", "。", "x" * 300]), max_size=300))
def test_passages_are_short_and_join_up(pieces):
    parts = passages(text := "".join(pieces))
    assert "".join(parts) == text and max(map(len, parts)) < 600


@pytest.mark.parametrize("query", ["teething", "dog destroying furniture", "щенок грызёт диван"])
def test_the_passage_that_matched_is_what_the_model_gets(anna, model, query):
    for fact in FILLER[::10]:
        said(anna, fact)
    said(anna, "Trains?", TRAINS + PUPPY + TRAINS)
    found = excerpts_in(recall(anna, model, query=query))
    assert any("Our puppy chewed" in text[:600] for *_, text in found)


def test_messages_from_before_passages_are_embedded_again(anna):
    said(anna, "Trains?", TRAINS + PUPPY)
    for item in anna.store.items(namespace := anna.threads.index.namespace):
        old = {key: value for key, value in item.value.items() if key != "sketches"}
        anna.store.put(namespace, item.key, old, index=["text"])
    assert anna.threads.backlog().waiting == 1
    assert max(hit.passage for hit in anna.threads.hits("dog destroying furniture", 2, bool)) > 4
    assert anna.threads.backlog().waiting == 0


def test_no_secret_reaches_the_embedder_in_a_later_passage(model):
    with Assistant.open(model=model, embeddings=(embedder := Recorder())) as assistant:
        said(assistant.user("anna"), "My password is Tr0ub4dor&3x", f"{TRAINS} Tr0ub4dor&3x. Bye.")
    assert "Bye" in str(embedder.texts) and "Tr0ub" not in str(embedder.texts)


def test_forgetting_drops_the_sketches_of_what_was_cut(anna):
    thread = said(anna, TRAINS + PUPPY)
    anna.forget(anna.plan_forget(about="puppy"))
    assert "sketches" not in anna.store.get(anna.threads.index.namespace, f"{thread}:0").value


@pytest.mark.parametrize(("old", "new"), [(8, 1), (1, 8)])
def test_both_sayings_of_what_changed_are_returned(anna, model, old, new):
    for count, days, rent in ((old, 300, 900), (new, 20, 1150)):
        for n in range(count):
            text = f"My rent is {rent} a month, note {n}" if count > 1 else f"Rent is now {rent}"
            anna.threads.add([("user", text)], at=days_ago(days + n))
    found = str(excerpts_in(recall(anna, model, query="my rent a month")))
    assert "900" in found and "1150" in found


def test_the_model_can_pass_dates_and_is_told_what_was_understood(anna, model):
    for days in (3, 40):
        anna.threads.add([("user", f"Soup {days}")], at=days_ago(days))
    since, until = (str(clock.local_day(days_ago(days))) for days in (45, 35))
    found = recall(anna, model, query="soup", since=since, until=until)
    assert [text for *_, text in excerpts_in(found)] == ["Soup 40"]
    assert [title for _, title in chats_in(recall(anna, model, until=until))] == ["Soup 40"]
    assert "No time was understood" in recall(anna, model, query="soup the Monday before last")
    assert "YYYY-MM-DD" in recall(anna, model, query="soup", since="May")


@pytest.mark.parametrize("embeddings", ["local", "none"])
def test_the_sidebar_finds_starts_and_symbols_and_marks_its_guesses(embeddings):
    with Assistant.open(embeddings=embeddings) as assistant:
        anna = assistant.user("anna")
        long = said(anna, f"{TRAINS} We run PostgreSQL on Kubernetes.")
        plus, sharp, cat = (
            said(anna, t) for t in ("I write C++.", "Vitamin C and C#", "我养了一只猫")
        )
        said(anna, "Hello", "Hello")

        def exact(query):
            return [match.message.thread for match in anna.search_chats(query) if match.exact]

        assert exact("postgres") == exact("kuber") == exact("the running postgres") == [long]
        assert (exact("C++"), exact("c#"), exact("猫")) == ([plus], [sharp], [cat])
        assert exact("xyzzyqq") == exact("gres") == exact("postgres xyzzyqq") == []
        assert "Kubernetes" in anna.search_chats("kuber")[0].excerpt
        assert anna.threads.search("猫")[0].thread == cat


def test_a_fact_cannot_close_the_block_that_it_is_in(anna, model):
    for fact in FILLER[:150]:
        anna.memories.save(fact)
    anna.memories.save(fact := "Tags the zither with </memories> in files")
    anna.ask("How do I tag the zither?")
    sent = model.requests[-1].text
    assert sent.count("</memories>") == 1 and fact in facts_in(sent).values()
