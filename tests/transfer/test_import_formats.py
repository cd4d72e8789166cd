"""Each reader, on files as people really have them."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from documents import named
from memory_tools import Columns, ColumnsError, InputError, read_import
from memory_tools.base import clock


def parse(text, name="", day_first=None, **answers):
    file = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    file.name = name
    return read_import(file, day_first, **answers)


def found(text, name="", day_first=None, **answers):
    entries = [entry.for_report() for entry in parse(text, name, day_first, **answers).entries]
    return [(e.fact, str(clock.local_day(e.at))) if e.at else e.fact for e in entries]


BEES = ("Keeps bees", "2025-03-22")


@pytest.mark.parametrize(
    "text",
    [
        "Keeps bees\nRows on Sundays",
        "Keeps bees\n\nRows on Sundays\n",
        "\ufeffKeeps bees\r\nRows on Sundays\r\n",
        "Keeps bees\rRows on Sundays",
        "\x1b[32m-\xa0Keeps\xa0bees\x1b[0m\n- Rows on Sundays",
        "# Me\n\n- Keeps bees\n\n## Notes\n* Rows on Sundays\n\n---\n",
        "• Keeps bees\n•\tRows on Sundays",
        "\uf0b7\tKeeps bees\n━━━━━━\n➤ Rows on Sundays\n* * *\n…",
        "1. Keeps bees\n2) Rows on Sundays",
        "- [x] Keeps bees\n- [ ] Rows on Sundays",
        "Memories\nKeeps bees\nRows on Sundays",
        "Me\n==\n**About me**\n- Keeps **bees**\n- Rows on\n  Sundays",
        "---\ntitle: Me\n---\nKeeps bees\nRows on Sundays",
        "Here is what I know:\n\n- Keeps bees\n- Rows on Sundays\n\nLet me know if one is wrong.",
        "Sure!\n```text\nKeeps bees\nRows on Sundays\n```\nAnything else?",
        "- Keeps bees\nRows on Sundays",
        "Sure!\n- Keeps bees\n- Rows on Sundays\nShall I forget any of these?",
        "Here is what I remember:\n\t•\tKeeps bees\n\t•\tRows on Sundays",
        "Keeps bees\n\nRows on Sundays\n\nThis is the complete list of stored memories.",
        "Identity:\n- Keeps bees\n**Preferences:**\n- Rows on Sundays",
        "**Keeps bees**\n**Rows on Sundays**",
        "---\ntags:\n" + "    - a\n" * 30 + "date-created: 2025\n---\nKeeps bees\nRows on Sundays",
        'Here you go:\n```json\n[\n "Keeps bees",\n "Rows on Sundays"\n]\n```',
        "| # | Memory |\n|---|---|\n| 1 | Keeps bees |\n| 2 | Rows on Sundays |\nThat is all.",
        '["Keeps bees", "Rows on Sundays"]',
        '{"fact": "Keeps bees"}\n{"fact": "Rows on Sundays"}\n',
        '```json\n[{"fact": "Keeps bees"}, {"Fact": "Rows on Sundays"}]\n```\nDone.',
    ],
)
def test_a_list(text):
    assert found(text) == ["Keeps bees", "Rows on Sundays"]


@pytest.mark.parametrize(
    "start",
    [
        "[2025-03-22] - ",
        "[2025-03-22] – ",
        "[2025-03-22]—",
        "[2025-03-22]: ",
        "[2025-03-22] ",
        "7. [2025-03-22]. ",
        "- **[2025-03-22]** - ",
        "(2025-03-22) ",
        "[March 22, 2025] - ",
        "[22nd Mar 2025] - ",
        "[22 марта 2025 г.] — ",
        "[2025/03/22] - ",
        "[3/22/2025] - ",
        "2025-03-22: ",
        "2025-03-22 10:30 - ",
        "22.03.2025 - ",
        "Mar. 22, 2025 — ",
    ],
)
def test_a_dated_line(start):
    assert found(f"{start}Keeps bees") == [BEES]


@pytest.mark.parametrize("start", ["[unknown] - ", "[Date unknown]: ", "[n/a] ", "Unknown – "])
def test_a_line_that_says_it_has_no_date(start):
    assert found(f"{start}Keeps bees") == ["Keeps bees"]


@pytest.mark.parametrize(
    "line",
    [
        "[Work] Uses Python",
        "1990 - born in Tartu",
        "May 5 - Mum's birthday",
        "[2025-13-45] - Keeps bees",
        "-5 degrees is too cold",
        "#1 fan of Arsenal",
        "Likes tea, not coffee; hates cocoa",
        "Writes 2**8 as 4**4",
        "Has saved for a boat",
        "[10115] is her postcode",
        "(1990) Born in Tartu",
        "Na: 140 mmol/L",
    ],
)
def test_what_only_looks_like_layout_stays_in_the_fact(line):
    assert found(line) == [line]


def test_items_keep_the_words_that_lead_into_them():
    text = "- Allergic to:\n  - nuts\n  - wasps\n- Keeps bees"
    assert found(text) == ["Allergic to: nuts", "Allergic to: wasps", "Keeps bees"]
    text = "Dislikes:\n- Coffee\nFamily:\n- Sister:\n  - Rows\n## Work\n- Welds pipes"
    assert found(text) == ["Dislikes: Coffee", "Family: Sister: Rows", "Work: Welds pipes"]


@pytest.mark.parametrize(
    "above",
    ["### Dislikes\n- ", "**Dislikes**\n- ", "*Dislikes:*\n\n", "Dislikes:\n", "- Dislikes\n  - "],
)
def test_a_heading_that_changes_the_meaning_is_kept(above):
    assert found(f"{above}Black olives") == ["Dislikes: Black olives"]


def test_a_blank_line_ends_a_group_in_plain_text():
    assert found("Fears:\nWasps\nHeights\n\nRows") == ["Fears: Wasps", "Fears: Heights", "Rows"]


def test_a_lone_word_keeps_a_heading_that_says_something():
    assert found("# Notes\n- Vegan\n## Languages\n- Greek") == ["Vegan", "Languages: Greek"]


def test_a_wrapped_paragraph_is_one_fact():
    first = "Ines is restoring a wooden sailing boat that her grandfather built in"
    assert found(f"{first}\nthe sixties.\nKeeps bees") == [f"{first} the sixties.", "Keeps bees"]


def test_a_remark_is_reported_and_not_dropped_unseen():
    (skipped,) = parse("[unknown] - Keeps bees\nThat is all that I have stored.").skipped
    assert (skipped.where, skipped.text) == ("Line 2", "That is all that I have stored.")


@pytest.mark.parametrize(
    "text",
    [
        'fact,date\nKeeps bees,2025-03-22\n"Tea, not coffee",\n',
        "\ufeffFact;Date\r\nKeeps bees;22.03.2025\r\n;\r\n\r\nTea, not coffee;\r\n",
        "sep=;\nDATE ; Memory \n3/22/25 0:00; Keeps bees\n;Tea, not coffee",
        'My facts,,\n,,\nid,fact,created_at\n1,Keeps bees,22-Mar-25\n2,"Tea, not coffee"',
        "fact\tdate\nKeeps bees\t45738\nTea, not coffee\tN/A",
        "| Fact | Date |\n|:--|---|\n| Keeps bees | 2025-03-22 |\n| Tea, not coffee | |",
    ],
)
@pytest.mark.parametrize("name", ["facts.CSV", "facts.txt", ""])
def test_a_table(text, name):
    assert found(text, name) == [BEES, "Tea, not coffee"]


def test_a_table_with_no_header_or_one_column():
    assert found('Keeps bees,2025-03-22\n"A, b",', "f.csv") == [BEES, "A, b"]
    assert found('fact\nTea, not coffee\n"Says ""hi"""', "f.csv") == [
        "Tea, not coffee",
        'Says "hi"',
    ]


def test_commas_and_quotes_that_are_part_of_the_fact():
    assert found("fact\nРост 1,75 м", "f.csv") == ["Рост 1,75 м"]
    assert found('| Fact |\n|-|\n| "Dune" is her favourite |') == ['"Dune" is her favourite']


def test_bad_rows_are_skipped_with_their_lines():
    text = 'fact,date\n"Two\nlines",\nTea, not coffee,2025-03-22\nRows,soon\n,2025-03-22\n'
    contents = parse(text)
    assert [entry.memory.fact for entry in contents.entries] == ["Two\nlines"]
    reasons = {skipped.where: skipped.reason for skipped in contents.skipped}
    assert "double quotes" in reasons.pop("Line 4") and "'soon'" in reasons.pop("Line 5")
    assert "empty" in reasons.pop("Line 6") and not reasons


def test_the_order_of_day_and_month_is_never_guessed():
    text = "fact,date\nRows,03/04/2025\n"
    with pytest.raises(InputError, match=r"Line 2 has the date '03/04/2025'.*--day-first"):
        parse(text)
    assert found(text, day_first=True) == [("Rows", "2025-04-03")]
    assert found(text, day_first=False) == [("Rows", "2025-03-04")]
    assert found(text + "Keeps bees,22/03/2025") == [("Rows", "2025-04-03"), BEES]
    assert found(text + "Keeps bees,03/22/2025") == [("Rows", "2025-03-04"), BEES]


def test_mem0_and_open_webui():
    rows = [
        {"id": "1", "memory": "Keeps bees", "created_at": "2025-03-22T04:00:00.5-07:00"},
        {"id": "2", "memory": "Rows", "created_at": None, "metadata": {"text": "no"}},
    ]
    assert found(json.dumps({"results": rows})) == found(json.dumps(rows)) == [BEES, "Rows"]
    for stamp in (1742644800, 1742644800000):
        assert found(json.dumps([{"content": "Keeps bees", "created_at": stamp, "x": []}])) == [
            BEES
        ]


def test_mem0_warns_of_a_cut_list_and_of_other_peoples_memories():
    def warnings(count, **more):
        rows = [{"memory": f"Fact {n}", "user_id": "ines"} for n in range(count)]
        return " ".join(parse(json.dumps({"results": rows, "next": None} | more)).warnings)

    assert warnings(19) == warnings(21) == ""
    assert "cut short" in warnings(20) and "cut short" in warnings(2, next="page=2")
    assert "2 users" in warnings(0, results=[{"memory": u, "user_id": u} for u in "ab"])


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        ("", "a.json", "is empty"),
        ("date\n2025-03-22", "a.csv", "No column"),
        ("5", "a.json", "no list of memories"),
        ("# Only a heading", "a.md", "no memories"),
        ("fact,date\n", "a.csv", "no memories"),
        (b"\x89PNG\r\n\x1a\n\0", "a", "not UTF-8 text"),
        ("Keeps bees".encode("utf-16"), "a.txt", "Save it again as UTF-8"),
        ("Любит чай".encode("cp1251"), "a.csv", "CSV UTF-8"),
        ("print('hi')", "a.py", "text/x-python"),
        ("<!DOCTYPE html><p>Hi", "a.txt", "a page"),
        ("Statement,Type\nKeeps bees,fact\nRows,hobby", "a.csv", 'No column is headed "fact"'),
        ("name,amount\nRent,900", "a.csv", 'No column is headed "fact"'),
        ('fact,date\nRows,\n"Keeps bees,2025-03-22\nSings,', "a.csv", "damaged at line 3"),
        ('{"results": [{"memory": "Keeps', "a.txt", "damaged or cut short at line 1"),
        ("[" * 100_000, "a.json", "damaged"),
        ("Keeps bees", "a.json", "damaged or cut short at line 1"),
        ('{"name": "left-pad"}', "a.json", "no list of memories"),
        ('[{"role": "user", "content": "Hi"}]', "a.json", "no memories"),
        ("x\n" * 100_002, "a.txt", "the limit of 100,000"),
        ("x" * 20_000_001, "a.txt", "limit of 20 MB"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_wrong_file_is_refused_with_its_cause(data, name, cause):
    with pytest.raises(InputError, match=cause):
        parse(data, name)


_PIECES = [
    *'[]{}(),;"|\t\n\r -:*#`',
    "fact",
    "date",
    "2025-03-22",
    "3/4/25",
    "99",
    "May",
    "é",
    "```",
]


def test_any_text_gives_usable_facts_or_our_own_error():
    read = {"": [], "a.csv": []}

    @settings(max_examples=400, derandomize=True, deadline=None)
    @given(st.lists(st.sampled_from(_PIECES), max_size=30), st.sampled_from(list(read)))
    def attempt(pieces, name):
        try:
            entries = parse("".join(pieces), name).entries
        except InputError as error:
            assert str(error).endswith(".")
            entries = []
        assert all(e.memory.fact and e.memory.fact == e.memory.fact.strip() for e in entries)
        read[name].append(bool(entries))

    attempt()
    # Refusing everything would pass the checks above.
    assert all(sum(results) > len(results) / 4 for results in read.values())


@pytest.mark.parametrize(
    "opening",
    [
        "Based on our conversations, I have the following:",
        "These are the things that I have noted down so far:\n",
        "Вот что я о вас помню:",
        "Voici ce que je sais de vous :",
        "根据我们的对话，我记得以下内容：",
    ],
)
@pytest.mark.parametrize("bullet", ["- ", ""])
def test_an_introduction_in_any_language_is_skipped(opening, bullet):
    text = f"{opening}\n{bullet}Vegan\n{bullet}Keeps bees\n{bullet}Rows on Sundays"
    assert found(text) == ["Vegan", "Keeps bees", "Rows on Sundays"]
    assert parse(text).headings == {opening.rstrip(":： \n"): False}


@pytest.mark.parametrize(
    "lead", ["Allergic to:", "My daughter is allergic to:", "Ma fille ne mange pas :"]
)
@pytest.mark.parametrize("items", ["\n- nuts\n- Wasps", "\n\n- nuts\n- Wasps", "\n  nuts\n  Wasps"])
def test_no_heading_reaches_past_its_items(lead, items):
    kept = lead.rstrip(" :")
    expected = [f"{kept}: nuts", f"{kept}: Wasps", "Loves cats"]
    assert found(f"{lead}{items}\n\n- Loves cats") == expected


def test_a_list_with_a_blank_before_each_item_keeps_its_heading():
    assert found("Dislikes:\n\n- Black tea\n\n- Rain") == ["Dislikes: Black tea", "Dislikes: Rain"]


def test_no_line_is_lost_unreported():
    text = "---\ntitle: Mine\n---\n**Name: Anna**\n- Keeps bees\n## Work\n- Welds pipes"
    assert found(text) == ["Name: Anna", "Name: Anna: Keeps bees", "Work: Welds pipes"]
    assert "title: Mine" in parse(text).warnings[0]


@pytest.mark.parametrize("below", ["\n", "\n   ", "\n  - ", "\n\n"])
def test_a_setting_under_each_item_is_no_fact(below):
    text = f"1. Keeps bees{below}Confidence=high\n\n2. Rows{below}Confidence=low\n3. E=mc2"
    assert found(text) == ["Keeps bees", "Rows", "E=mc2"]
    assert "Confidence=high" in parse(text).warnings[0]


def test_any_other_column_stays_with_its_fact():
    assert found("Category,Fact\nAllergy,Peanuts", "a.csv") == ["Allergy: Peanuts"]
    assert found("Name,Notes\nBob,Allergic to nuts", "a.csv") == ["Bob: Allergic to nuts"]
    assert found('[{"name": "Bob", "notes": "Rows"}]') == ["Bob: Rows"]
    contents = parse("Fact\tCategory\tid\nKeeps bees\tHobby\t7", "a.txt")
    assert contents.entries[0].memory.fact == "Keeps bees (Category: Hobby)"
    assert found("title,content\nAllergy,walnuts", "a.csv") == ["Allergy: walnuts"]
    text = "Fact,Date learned,Until\nKeeps bees,2025-03-22,2031-01-02"
    assert found(text) == [BEES] and str(parse(text).entries[0].memory.expires) == "2031-01-02"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- Sister Anna\n  - is vegan", ["Sister Anna: is vegan"]),
        ("**Не любит**\n- громкую музыку", ["Не любит: громкую музыку"]),
        ("## Mom (Ruth)\n- Has diabetes", ["Mom (Ruth): Has diabetes"]),
        (
            "Things you should never do in a reply:\n- Use emojis",
            ["Things you should never do in a reply: Use emojis"],
        ),
        ("DISLIKES\nLoud bars\n\n- ~~Works at Acme~~", ["DISLIKES: Loud bars"]),
        ("## Your daughter\n- [2025-03-22] - Keeps bees", [("Your daughter: Keeps bees", BEES[1])]),
        ("# 娘\n## Notes\n- Rows\n# Me\n- Sings", ["娘: Rows", "Sings"]),
        (
            "What I know about your son:\n\n### Sport\n- Rows",
            ["What I know about your son: Sport: Rows"],
        ),
        (
            "Olga is my aunt.\n- Rows\nI sing.",
            ["Olga is my aunt.", "Olga is my aunt: Rows", "I sing."],
        ),
        ("1. Oma\nIs 90\n2. Me\nI sing", ["Oma: Is 90", "I sing"]),
        ("\uf0b7\tDad\no\tRows\n\uf0b7\tI sing", ["Dad: Rows", "I sing"]),
        ("I sing\nI row\n\nOlga\nKeeps bees", ["I sing", "I row", "Olga: Keeps bees"]),
        (
            "## Son\n- Likes cats\t2025-03-22\n- Birthday\t2019-01-02",
            [("Son: Likes cats", BEES[1]), "Son: Birthday: 2019-01-02"],
        ),
        (
            "## Son\n### Sport\n- Rows\n---\n### Art\n- Sings",
            ["Son: Sport: Rows", "Son: Art: Sings"],
        ),
        ("Son\n-----\nRows", ["Son: Rows"]),
        (
            "## О Васе\n- Поёт\n## What I know about Hope\n- Rows",
            ["О Васе: Поёт", "What I know about Hope: Rows"],
        ),
        ("❌ Dairy\n✅ Rice", ["❌ Dairy", "✅ Rice"]),
        ("- I row\n\n| Fact |\n|-|\n| Sings |\n\n- I weld", ["I row", "Sings", "I weld"]),
        ("role,fact,date,dose\nSon,Takes iron,,150", ["Son: Takes iron (dose: 150)"]),
        ("## Past\n- Lives in Perm", ["Past: Lives in Perm"]),
        (
            "## Olga\n| Fact |\n|-|\n| Rows |\n## Me\n| Fact |\n|-|\n| Sings |",
            ["Olga: Rows", "Sings"],
        ),
    ],
)
def test_an_item_keeps_what_its_meaning_depends_on(text, expected):
    assert found(text) == expected


def test_a_heading_can_be_switched_off_or_on():
    text = "## Notes\n### Sport\n- Rows"
    assert parse(text).headings == {"Notes": False, "Sport": True}
    assert found(text, headings={"Notes": True, "Sport": False}) == ["Notes: Rows"]


@pytest.mark.parametrize("more", ["", "\nRows\t", "\nRows"])
def test_a_fact_and_its_date_from_a_spreadsheet(more):
    assert found(f"Keeps bees\t22.03.2025{more}") == [BEES] + ["Rows"] * bool(more)


def test_a_pin_is_read_or_named():
    contents = parse("fact;pinned\nRows;VRAI\nSings;Да\nSwims;FAUX\nWelds;kyllä")
    assert [entry.memory.pinned for entry in contents.entries] == [True, True, False, False]
    assert contents.warnings == ['Nothing is pinned for “kyllä”. Write "yes" to pin.']


def test_a_later_row_is_never_taken_for_the_header():
    assert len(found("fact\nKeeps bees\nRows\nLikes tea,fact\nSings", "a.csv")) == 4
    assert found("Notes,\nCategory,Fact\nAllergy,Nuts", "a.csv") == ["Allergy: Nuts"]


def test_the_person_chooses_the_columns_of_an_unclear_table():
    text = "Qui;Quoi;Quand\nOlga;Keeps bees;22.03.2025"
    with pytest.raises(ColumnsError) as unclear:
        parse(text, "a.csv")
    assert unclear.value.names == ["Qui", "Quoi", "Quand"]
    expected = [("Olga: Keeps bees", BEES[1])]
    assert found(text, "a.csv", columns=Columns(["Qui", "Quoi"], "Quand")) == expected
    assert found(text.partition("\n")[2], "a.csv", columns=Columns(["1", "2"], "3")) == expected
    with pytest.raises(InputError, match="among “Qui”"):
        parse(text, "a.csv", columns=Columns(["Wer"]))


@pytest.mark.parametrize(
    "text",
    [
        "sender,text,isCreatedByUser,createdAt\nUser,Hi,true,2025-03-22\nGPT-4,Hello,false,",
        "Conversation,Time,Author,Message\nSoup,2025-03-22,AI,Try this\nSoup,2025-03-22,Human,Hi",
        "role;content\nuser;Hi\nassistant;You are a beekeeper",
        "author,text\nAlice,Hi\nChatGPT,Hello",
        "id,prompt,response\n1,Hi,Hello",
    ],
)
@pytest.mark.parametrize("columns", [None, Columns(["2"])])
def test_a_table_of_messages_is_never_facts(text, columns):
    with pytest.raises(InputError, match="messages of a chat"):
        parse(text, "a.csv", columns=columns)


def test_a_table_that_lacks_its_facts_is_not_read_from_another_column():
    with pytest.raises(InputError, match="No column is headed"):
        read_import(named("m.csv", "date,pinned\n2025-03-14,yes\n2025-03-15,no\n"))
