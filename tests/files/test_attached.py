"""A file in a chat, beside everything else."""

import asyncio
import io
from pathlib import Path

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, NullObject, TextStringObject

from documents import LANDLORD, lease, named, pdf, photo
from helpers import everything, facts, on_disk, recall, run, texts
from memory_tools import Assistant, InputError, ModelError
from memory_tools.files.reading import read_files
from memory_tools.testing import ScriptedModel, call


def note():
    return named("note.md", LANDLORD)


def sent(model):
    return str(model.requests[-1].messages)


def test_a_short_file_goes_whole_in_every_turn_and_is_in_no_checkpoint(anna, model, home):
    reply = asyncio.run(anna.aask("Read this.", files=[note()]))
    anna.ask("And the rent?", reply.thread)
    assert sent(model).count("Odalys") == 1 and not reply.files_in_part
    assert texts(anna, reply.thread) == ["Read this.", "OK.", "And the rent?", "OK."]
    assert anna.threads.messages(reply.thread)[0].files[0].pages[0].text == LANDLORD
    assert not any(b"Odalys" in path.read_bytes() for path in home.glob("chats.sqlite*"))


def test_a_long_one_goes_by_its_best_passages_and_a_later_chat_finds_it(anna, bob, model):
    (turn := anna.start("Who is my landlord?", files=[lease()])).join()
    assert turn.reply().files_in_part and anna.threads.messages(turn.thread)[1].files_in_part
    assert "Odalys" in sent(model) and len(sent(model)) < 40_000
    found = recall(anna, model, query="who lets my flat?")
    assert 'the file "lease.pdf", page 31' in found
    assert str(anna.search_chats("Odalys")[0].message.place) == "lease.pdf, page 31"
    assert not bob.threads.search("Odalys")


@pytest.mark.parametrize("about", ["Odalys Brannigan", "Brannigan", "my landlord Odalys Brannigan"])
def test_forgetting_reaches_a_files_text_and_name(anna, model, home, about):
    (turn := anna.start("Keep this.", files=[lease("Lease_Brannigan.pdf")])).join()
    anna.forget(anna.plan_forget(about=about))
    anna.ask("Who is my landlord?", turn.thread)
    assert "Brannigan" not in sent(model) + anna.export() + anna.export("markdown")
    assert on_disk(home, "Brannigan", "Odalys", "Tom Reed") == ["Tom Reed"]


def test_forgetting_a_message_erases_its_files_whole(anna, home):
    thread = anna.ask("Keep these.", files=[lease(), note()]).thread
    plan = anna.plan_forget(message=anna.threads.messages(thread)[0])
    assert len(plan.mentions) < 6
    anna.forget(plan)
    assert not anna.ask("And?", thread).files_in_part
    assert on_disk(home, "Odalys", "gutters", "lease.pdf", "note.md") == []


def test_a_files_facts_are_offered_and_the_persons_are_saved(anna, model):
    saves = ["Landlord is Odalys Brannigan", "Le loyer est mensuel", "Keeps bees"]
    model.script = [[call("save_memory", fact=fact) for fact in saves]]
    reply = anna.ask("I keep bees. Who is my landlord?", files=[note()])
    assert facts(reply.saved) == saves[2:] and [offer.fact for offer in reply.offered] == saves[:2]
    model.script = [call("recall_memories", query="landlord"), call("save_memory", fact=saves[0])]
    assert anna.ask("Who is my landlord?").offered
    anna.preferences.update(passages=True)
    model.script = [call("save_memory", fact=saves[0])]
    assert anna.ask("Where do notices about the flat go?").offered


def test_an_image_needs_a_model_that_takes_one(anna):
    with pytest.raises(InputError, match="not known to take images"):
        anna.ask("What is this?", files=[photo()])
    assert not anna.threads.all()


def test_an_image_is_sent_exported_and_erased_whole(home):
    model = ScriptedModel(profile={"image_inputs": True})
    with Assistant.open(model=model) as assistant:
        anna, bob = assistant.user("anna"), assistant.user("bob")
        model.script = [call("save_memory", fact="Has eczema"), "It looks like eczema."]
        reply = anna.ask("What is this?", files=[photo()])
        assert "data:image/jpeg" in sent(model) and reply.offered and not reply.saved
        bob.import_file(io.BytesIO(anna.export().encode()))
        assert everything(bob) == everything(anna)
        bob.undo_import()
        anna.forget(anna.plan_forget(about="eczema"))
        anna.ask("And now?", reply.thread)
        assert "data:image" not in sent(model) and on_disk(home, "data:image", "rash.jpg") == []


def test_files_stay_through_a_failure_an_edit_a_move_and_a_restore(anna, bob, model):
    model.script = [ModelError("Down.")]
    with pytest.raises(ModelError) as failure:
        anna.ask("", files=[note()])
    thread = failure.value.thread
    for again in (anna.start_retry, anna.start_again, lambda it: anna.start_again(it, "Who?")):
        again(thread).join()
        assert sent(model).count("Odalys") == 1
    assert texts(anna, thread) == ["Who?", "OK."] and anna.export().count("Odalys") == 1
    bob.import_file(io.BytesIO(anna.export().encode()))
    bob.move_chat(thread, "Flat")
    bob.project("Flat").ask("Again?", thread)
    assert sent(model).count("Odalys") == 1


def test_a_temporary_chat_leaves_no_file(anna, model, home):
    anna.memories.save("Rows")
    assert anna.temporary().ask("Who is the landlord?", files=[lease()]).files_in_part
    assert "Odalys" in sent(model) and on_disk(home, "Odalys", "lease.pdf") == []


def test_the_command_line(openai):
    Path("my lease.pdf").write_bytes(pdf(LANDLORD).getvalue())
    assert run("ask", "Read it.", "--file", "my lease.pdf").returncode == 0
    assert "my lease.pdf, page 1" in run("threads", "search", "Odalys").stdout
    run("chat", input="/file 'my lease.pdf'\nAnd this?\n")
    assert all("Odalys" in str(request) for request in openai.requests)


@pytest.mark.parametrize(
    ("text", "name", "fact"),
    [
        ("Who is my landlord?", "note.md", "Odalys is landlord"),
        ("Is the rent due on the first day?", "note.md", "Rent is due monthly"),
        ("", "HIV positive result.txt", "Has HIV positive result"),
    ],
)
def test_no_word_of_a_file_or_its_name_passes_for_the_persons(anna, model, text, name, fact):
    model.script = [call("save_memory", fact=fact)]
    reply = anna.ask(text, files=[named(name, LANDLORD)])
    assert reply.offered and not reply.saved


def test_a_file_that_was_recalled_a_turn_ago_is_still_not_the_persons_words(anna, model):
    anna.ask("Read this.", files=[note()])
    model.script = [call("recall_memories", query="landlord"), "Odalys."]
    thread = anna.ask("Who is my landlord?").thread
    model.script = [call("save_memory", fact="Odalys is landlord")]
    assert not anna.ask("Thanks.", thread).saved


def test_off_the_record_covers_an_unanswered_message_with_a_file(anna, model):
    model.script = [ModelError("Down.")]
    with pytest.raises(ModelError) as failure:
        anna.ask("I have lupus, read this", files=[note()])
    model.script = [call("forget_memory", fact="this message")]
    anna.ask("That was off the record", failure.value.thread)
    model.script = [call("recall_memories", query="lupus landlord")]
    anna.ask("Well?")
    assert "I have lupus" not in sent(model) and "Odalys" not in sent(model)


def test_an_earlier_image_of_the_chat_is_offered_for_forgetting(home):
    model = ScriptedModel(script=["OK.", "It is signed by Ysolde Karamazov."])
    model.profile = {"image_inputs": True}
    with Assistant.open(model=model) as assistant:
        anna = assistant.user("anna")
        anna.ask("Who signed it?", anna.ask("A letter.", files=[photo()]).thread)
        assert "rash.jpg (all of it)" in str(anna.plan_forget(about="Ysolde Karamazov"))


def test_a_tables_rows_and_a_forms_answers_are_read(anna):
    rows = [f"0{n % 9 + 1}/03/2025 Card payment to Shop number {n:02} 12.00" for n in range(30)]
    writer = PdfWriter(clone_from=pdf("\n".join(rows), ""))
    answer = {NameObject(k): TextStringObject(v) for k, v in [("/T", "Name"), ("/V", "Ines")]}
    writer.add_annotation(0, DictionaryObject(answer))
    signature = DictionaryObject({NameObject("/V"): DictionaryObject(answer)})
    writer.add_annotation(0, signature)
    writer.pages[0]["/Annots"].append(NullObject())
    writer.write(data := io.BytesIO())
    first, second = read_files([named("form.pdf", data.getvalue())])
    assert [line for line in first.text.splitlines() if line] == [*rows, "Name: Ines"]
    assert "may be a scan" in second.text


@pytest.mark.parametrize(
    ("text", "is_found"),
    [("Who is my landlord?", True), ("when is the rent due", True), ("thanks for that", False)],
)
def test_a_short_question_brings_up_the_page_that_answers_it(anna, model, text, is_found):
    anna.preferences.update(passages=True)
    anna.start("Thanks for reading this.", files=[lease()]).join()
    pages = [passage.place and passage.place.page for passage in anna.ask(text).passages]
    assert 31 in pages if is_found else not pages


def test_a_long_sentence_of_a_pdf_stays_whole():
    sentence = "The tenant shall keep " + "the boiler and the drains, " * 30 + "in repair."
    assert [page.text for page in read_files([pdf(sentence)])] == [sentence]


def test_a_word_that_is_also_a_files_name_is_still_the_persons(anna, model):
    model.script = [call("save_memory", fact="Salary is 5000")]
    assert anna.ask("My salary is 5000", files=[named("salary", LANDLORD)]).saved
