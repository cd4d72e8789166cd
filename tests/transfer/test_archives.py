"""Other assistants' chats and memories, as they are downloaded."""

import io
import json
import os
import zipfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archives import MARCH, chatgpt, claude, deepseek, file, gpt_message, open_webui, zipped
from helpers import facts, run, texts
from memory_tools import Assistant, InputError, limits, read_import
from memory_tools.transfer import json_stream

SOUP = ("A soup with sorrel?", "Попробуйте щи 🥣")
GPT = chatgpt("c1", "Soup", *SOUP)


@pytest.fixture(autouse=True)
def no_embedder():
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"


def said(source):
    contents = read_import(source if isinstance(source, io.BytesIO | Path) else file(source))
    return [[message.text for message in chat.messages] for chat in contents.chats]


@pytest.mark.parametrize("make", [chatgpt, claude, deepseek, open_webui])
def test_a_chat_keeps_its_title_and_dates_and_can_be_continued(make, anna, bob, model):
    preview = anna.preview_import(source := file([make("c1", "Soup", *SOUP)]))
    assert "bring back what you have forgotten" in str(preview.warnings) and not anna.threads.all()
    assert anna.import_file(source) == preview
    (thread,) = anna.threads.all()
    assert (thread.title, thread.created_at) == ("Soup", MARCH)
    assert thread.updated_at == MARCH + timedelta(minutes=1)
    assert anna.threads.search("sorrel", 1)[0].at == MARCH and not bob.threads.all()
    anna.ask("Another?", thread.id)
    assert "щи" in model.requests[0].text and "hidden" not in anna.export()


@pytest.mark.parametrize("make", [chatgpt, claude, deepseek, open_webui])
def test_a_second_import_adds_only_what_is_new(make, anna):
    anna.import_file(file([make("c1", "Soup", *SOUP)]))
    (thread,) = anna.threads.all()
    anna.forget(anna.plan_forget(about="sorrel"))
    anna.ask("Here", thread.id)
    later = file([make("c1", "Soup", *SOUP, "There"), make("c2", "Bikes", "Oil?")])
    assert [chat.messages for chat in anna.import_file(later).chats] == [1, 1]
    assert texts(anna, thread.id) == ["[forgotten]", SOUP[1], "Here", "OK.", "There"]
    again = anna.import_file(later)
    assert (again.chats_known, again.changes_anything, again.id) == (2, False, None)


def test_a_copied_chat_is_forgotten_from_too(anna):
    anna.import_file(file([GPT, GPT | {"id": "c2"}]))
    assert anna.forget(anna.plan_forget(about="sorrel")).chats == 2
    assert "sorrel" not in anna.export()


@pytest.mark.parametrize(
    "source",
    [
        {"conversations": [GPT]},
        {"version": 1, "conversations": [GPT]},
        GPT,
        [{}, GPT],
        io.BytesIO(json.dumps([GPT], indent=2, ensure_ascii=False).encode("utf-8-sig")),
        zipped({"conversations.json": [GPT], "user.json": b"never read", "a.dat": b"\xff"}),
        zipped({"x/conversations-000.json": [], "x/conversations-001.json": [GPT]}),
        zipped({"conversations.json": [GPT], "__MACOSX/._conversations.json": b"\0"}),
        zipped(
            {
                "User Online Activity/Files_1.zip": b"never read",
                "User Online Activity/Conversations_1-chatgpt-0001.zip": zipped(
                    {"conversations.json": [GPT]}
                ).getvalue(),
            }
        ),
    ],
)
def test_every_packaging(source):
    assert said(source) == [list(SOUP)]


def test_a_folder_that_a_browser_unzipped(tmp_path):
    zipfile.ZipFile(zipped({"conversations-000.json": [GPT]})).extractall(tmp_path / "export")
    assert said(tmp_path / "export") == [list(SOUP)]


def test_a_missing_shard_is_named():
    listed = {"conversations.json": {"files": [f"conversations-00{n}.json" for n in (0, 1)]}}
    members = {"conversations-000.json": [GPT], "export_manifest.json": {"logical_files": listed}}
    assert "conversations-001.json" in read_import(zipped(members)).warnings[-1]


def test_chatgpt_keeps_only_what_was_seen():
    def of_type(role, content_type, **content):
        return gpt_message(role, "", content={"content_type": content_type, **content})

    voice = [{"content_type": "image_asset_pointer"}, {"content_type": "audio_transcription"}]
    voice[1]["text"] = "Spoken"
    marks = 'In \ue200entity\ue202["city","Perm",0]\ue201. \ue200cite\ue202turn0\ue201【4:0†a】'
    chat = chatgpt(
        "c1",
        None,
        gpt_message("system", "hidden"),
        of_type("user", "user_editable_context", user_profile="hidden"),
        gpt_message("user", "hidden", metadata={"is_visually_hidden_from_conversation": True}),
        of_type("user", "multimodal_text", parts=[*voice, "and typed"]),
        of_type("assistant", "thoughts", thoughts=["hidden"]),
        gpt_message("assistant", "hidden", recipient="bio"),
        gpt_message("tool", "hidden"),
        gpt_message("assistant", ""),
        gpt_message("assistant", marks, recipient="all"),
        gpt_message("assistant", "Cut \ud83d\0"),
    )
    assert said([chat]) == [["Spoken\nand typed", "In Perm.", "Cut \ufffd\ufffd"]]
    assert read_import(file([chat])).chats[0].thread.title == "Spoken and typed"


def test_the_live_branch():
    chat = chatgpt("c1", "Soup", "Asked", "Old")
    chat["mapping"]["new"] = {"parent": "m0", "message": gpt_message("assistant", "New", 2e9)}
    assert said([chat]) == [["Asked", "Old"]]
    assert said([chat | {"current_node": None}]) == [["Asked", "New"]]
    chat["mapping"]["m0"]["parent"] = "m1"
    assert said([chat]) == [["Asked", "Old"]]

    chat = claude("c1", "Soup", "Asked", "Old", "Unsent", "New")
    chat["chat_messages"][3]["parent_message_uuid"] = "m0"
    assert said([chat]) == [["Asked", "New"]]
    assert said([chat | {"current_leaf_message_uuid": "m1"}]) == [["Asked", "Old"]]
    for message in chat["chat_messages"]:
        del message["parent_message_uuid"], message["content"]
    assert len(said([chat])[0]) == 4


def test_open_webui_in_its_newer_and_older_forms():
    record = open_webui("c1", "Soup", "A", '<details type="reasoning">hidden</details>B', "C", "")
    record["chat"]["history"]["messages"]["m3"]["output"] = [
        {"type": kind, "content": [{"type": "output_text", "text": text}]}
        for kind, text in [("reasoning", "hidden"), ("message", "D")]
    ]
    assert said([record]) == said([record["chat"]]) == [["A", "B", "C", "D"]]


def test_what_is_left_out_is_reported(anna):
    long = "word " * 30_000
    chats = [GPT | {"is_do_not_remember": True}, chatgpt("c2", "Empty"), {"mapping": 5}]
    report = anna.import_file(file([*chats, *[chatgpt("c3", "Long", long)] * 2]))
    reasons = " ".join(skipped.reason for skipped in report.skipped)
    assert all(word in reasons for word in ("remembered", "Nothing was said", "damaged", "twice"))
    assert "in parts" in str(report.warnings)
    assert "".join(texts(anna, anna.threads.all()[0].id)) == long.strip()


def test_the_preview_warns_of_chats_that_would_be_pruned():
    os.environ["REMEMBRANCER_THREAD_TTL"] = "90d"
    with Assistant.open() as assistant:
        assert "THREAD_TTL" in str(assistant.user("anna").preview_import(file([GPT])).warnings)


PROSE = "**Work context**\n\nAnna welds pipes. She works with Dr. Bell.\n\n**Top of mind**\n\nBees."
FILES = [
    {"path": "/profile.md", "content": "---\nname: profile\n---\n- [stated] Lives in [[Kazan]]"},
    {"path": "/people/olga.md", "content": "---\nname: Olga\n---\n- [inferred] Rows\n- Olga sings"},
]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            file([{"conversations_memory": PROSE, "project_memories": {"p": "- Uses Rust"}}]),
            ["Anna welds pipes.", "She works with Dr. Bell.", "Bees.", "Uses Rust"],
        ),
        (file({"memory_files": FILES}), ["Lives in Kazan", "Olga: Rows", "Olga sings"]),
        (
            file({"memory_files": [{"path": "/people/ed.md", "content": "- Is retired"}]}),
            ["Ed: Is retired"],
        ),
        (zipped({"memories/1f.json": {"memory_files": FILES[:1]}}), ["Lives in Kazan"]),
        (io.BytesIO(FILES[0]["content"].encode()), ["Lives in Kazan"]),
    ],
)
def test_claudes_memory(anna, source, expected):
    assert facts(anna.import_file(source).added) == expected


def test_claudes_older_zip_has_chats_and_memory(anna):
    members = {"conversations.json": [claude("c1", "Soup", *SOUP)], "users.json": b"never read"}
    report = anna.import_file(zipped(members | {"memories.json": [{"memory_files": FILES}]}))
    assert (report.chats_added, len(report.added)) == (1, 3)
    assert "only inferred 1 fact" in str(report.warnings)


WHOLE = zipped({"conversations.json": [GPT] * 50}).getvalue()
TWO = json.dumps([GPT, GPT | {"id": "c2"}]).encode()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (WHOLE[:-30], "zip is damaged or cut short"),
        (WHOLE[:200] + b"????" + WHOLE[204:], "damaged"),
        (TWO[:-40], "cut short at chat 2"),
        (TWO[:-1], "cut short at chat 3"),
        (zipped({"conversations-000.json": [GPT], "conversations-001.json": b"[{"}), "-001.json"),
        (zipped({"conversations.json": TWO.decode().encode("utf-16")}), "not UTF-8"),
        (zipped({"projects/1.json": {}}), "no chats and no memories, but 1.json"),
        (zipped({"conversations.json": []}), "no memories and no chats"),
        (file({"data_files": [{"export_url": "x"}]}), "Claude's list of downloads"),
        (zipped({"[Content_Types].xml": b"", "xl/workbook.xml": b""}), "Save it as CSV UTF-8"),
        (zipped({"Takeout/Gemini Apps/MyActivity.html": b""}), "Gemini Apps and JSON"),
        (file({"logical_files": {}}), "Import the whole zip"),
        (file({"memory_files": [5]}), "memory file is damaged"),
        (file([open_webui(u, "T", "Hi", user=u) for u in "ab"]), "chats of 2 people"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_wrong_file_changes_nothing(anna, source, cause):
    with pytest.raises(InputError, match=cause):
        anna.import_file(io.BytesIO(source) if isinstance(source, bytes) else source)
    assert not (anna.threads.all() or anna.imports())


def test_the_limits():
    with zipfile.ZipFile(bomb := zipped({"conversations.json": []}), "a") as zip:
        zip.infolist()[0].file_size = limits.MAX_UNPACKED_BYTES + 1
        zip.writestr("other", "")
    with pytest.raises(InputError, match="limit of 4,000 MB"):
        read_import(bomb)
    with pytest.raises(InputError, match="limit of 50,000 chats"):
        read_import(file([{"mapping": {}}] * 50_001))
    with pytest.raises(InputError, match="chat 2 is damaged or over the limit"):
        read_import(file([GPT, chatgpt("c2", "Huge", "x" * 50_000_000)]))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.text(), st.text())), st.integers(8, 40), st.sampled_from([0, 2]))
def test_streaming_gives_what_parsing_whole_does(items, at_once, indent):
    data = json.dumps(items, ensure_ascii=False, indent=indent).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_READ_AT_ONCE", at_once)
        assert list(json_stream.items_in(io.BytesIO(data), "It")) == items


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.sampled_from([chatgpt, claude, deepseek, open_webui]), st.data())
def test_any_field_may_hold_anything(make, data):
    part = chat = make("c1", "Soup", *SOUP)
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (part[key] and isinstance(part[key], dict | list)) or not data.draw(
            st.integers(0, 5)
        ):
            break
        part = part[key]
    part[key] = None if key == "user_id" else data.draw(VALUES)
    contents = read_import(file([make("c0", "Fine", "Hi"), chat]))
    assert len(contents.chats) + len(contents.skipped) == 2
    assert [message.text for message in contents.chats[0].messages] == ["Hi"]
    if key in ("title", "name") or str(key).endswith(("_time", "_at", "timestamp")):
        assert not contents.skipped  # a chat is not lost for its title or a date


def test_the_command_takes_a_zip_from_a_path_or_a_pipe(anna):
    Path("export.zip").write_bytes(zipped({"conversations.json": [GPT]}).getvalue())
    done = run("import", "export.zip", input="y\n")
    assert "1. [2024-03-05] Soup (2 messages)" in done.stderr and "bring back" in done.stderr
    assert done.stdout == "1 chat added, 0 already here, 0 skipped.\n"
    assert "1 already here" in run("import", "-", "--yes", input=json.dumps([GPT])).stdout


@pytest.mark.parametrize(
    ("marked", "seen"),
    [
        ("At <url|Hotel Nogai|https://n.example> now", "At Hotel Nogai (https://n.example) now"),
        ("See <video|Knots|turn0youtube1>. <i|turn0image0><memcite>", "See Knots."),
        ('<genui|{"math_block_widget":{"content":"\\\\frac12"}}>', r"\[\frac12\]"),
        ('<products|{"selections":[["turn0product0","Kettle"]]}>', "Kettle"),
        ('So. <image_group|{"query":["cat"]}>', "So."),
        ("[cite_start]It is wet [cite: 10, 11][citation:3].", "It is wet."),
        (':::writing{variant="email"}\nDear Ed\n:::', "Dear Ed"),
    ],
)
def test_the_visible_words_of_a_mark_stay(marked, seen):
    marked = marked.translate(str.maketrans("<>|", "\ue200\ue201\ue202"))
    assert said([chatgpt("c1", "Marks", "Hi", marked)]) == [["Hi", seen]]


def test_deepseeks_newer_export_follows_the_branch_that_it_names():
    def message(id, parent, kind, text):
        return {"id": id, "parent_id": parent, "fragments": [{"type": kind, "content": text}]}

    messages = [message(1, None, "REQUEST", "Asked"), message(2, 1, "RESPONSE", "Kept")]
    chat = {"id": "c", "inserted_at": "2024-03-05T12:00:00+08:00", "current_message_id": 2}
    chat["messages"] = [*messages, message(3, 1, "RESPONSE", "Discarded")]
    assert said(zipped({"chat_sessions/c.json": chat, "user.json": b"-"})) == [["Asked", "Kept"]]


def test_geminis_exchanges_become_chats(anna):
    def item(title, time, reply=None, chat=None):
        more = {"safeHtmlItem": [{"html": reply}]} if reply else {}
        more |= {"details": [{"url": f"https://gemini.google.com/u/1/app/{chat}"}]} if chat else {}
        return {"header": "Gemini Apps", "title": title, "time": f"2024-03-{time}:00:00Z", **more}

    items = [
        item("Prompted And then?", "09T10", "<ul><li>Salt &amp; dill</li></ul>", "ab12"),
        item("Gave feedback: Good", "07T10"),
        item("Eingegebener Prompt: Öl?", "06T10", "<p>Ja</p>"),
        item("Prompted Soup: which?", "05T10", "<p>Try <b>щи</b>.</p><p>Or not.</p>", "ab12"),
    ]
    soup = ["Soup: which?", "Try щи.\nOr not.", "And then?", "- Salt & dill"]
    takeout = zipped({"Takeout/Mon activité/Applications\xa0Gemini/MonActivité.json": items})
    assert said(takeout) == said(items) == [soup, ["Öl?", "Ja"]]
    anna.import_file(file(items[1:]))
    assert [chat.messages for chat in anna.import_file(takeout).chats] == [2]


@pytest.mark.parametrize("how", [zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2])
def test_a_zip_with_any_byte_changed_is_read_rightly_or_refused(how):
    with zipfile.ZipFile(data := io.BytesIO(), "w", how) as zip:
        zip.writestr("conversations.json", json.dumps([GPT]))
    for at in range(len(data.getvalue())):
        damaged = bytearray(data.getvalue())
        damaged[at] ^= 0xFF
        with suppress(InputError):
            assert said(io.BytesIO(damaged)) == [list(SOUP)]
