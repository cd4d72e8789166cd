"""What we write, we read."""

import io
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_tools import Choices, Memory, Source, limits, read_import
from memory_tools.base.credentials import credential_in
from memory_tools.export import Part, export

AT = datetime(2024, 3, 5, 12, tzinfo=UTC)
FORMATS = ["json", "markdown", "csv"]
AWKWARD = st.sampled_from([*"\r\n\t\x01\x1b\x85\xa0\u2028 '\"=,\\#-|é", "&#10;", "[2020-01-01] "])
TEXTS = st.lists(AWKWARD | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4))
TEXTS = TEXTS.map("".join).filter(str.strip).filter(lambda text: len(text) <= limits.MAX_NAME)
TEXTS = TEXTS.filter(lambda text: not credential_in(text))
FACTS = st.lists(st.tuples(TEXTS, st.booleans(), st.sampled_from([None, date(2999, 1, 2)])))


def part(facts):
    memories = [
        Memory(f"m{n:06}", fact, AT, AT, Source("user"), pinned=pinned, expires=expires)
        for n, (fact, pinned, expires) in enumerate(facts)
    ]
    return Part(memories, [], Choices())


def test_a_key_that_is_added_to_our_csv_is_still_refused():
    text = export("csv", part([("My key is sk-proj-" + "a1B2c3D4" * 5, False, None)]), {})
    assert read_import(io.BytesIO(text.encode())).entries == []


def facts_in(contents):
    return [(e.memory.fact, e.memory.pinned, e.memory.expires) for e in contents.entries]


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=100, derandomize=True, deadline=None)
@given(FACTS, st.dictionaries(TEXTS, FACTS.filter(bool), max_size=1))
def test_any_facts_come_back_the_same(format, general, projects):
    text = export(format, part(general), {name: part(facts) for name, facts in projects.items()})
    contents = read_import(io.BytesIO(text.encode()))
    assert facts_in(contents) == general
    assert {name: facts_in(inside) for name, inside in contents.projects.items()} == projects


@pytest.mark.parametrize("format", FORMATS)
def test_no_limit_on_other_files_holds_for_ours(format, monkeypatch):
    for limit in (
        "reading.MAX_IMPORTED_BYTES",
        "reading.MAX_LIST_CHARACTERS",
        "rows.MAX_IMPORTED_ROWS",
    ):
        monkeypatch.setattr(f"memory_tools.transfer.{limit}", 1)
    facts = [("Long " * 999, False, None), ("Rows", True, None), ("Sings", False, None)]
    assert facts_in(read_import(io.BytesIO(export(format, part(facts), {}).encode()))) == facts
