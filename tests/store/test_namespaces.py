"""Where a user's records go in the store."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.store.memory import InMemoryStore

from memory_tools import Assistant, SettingsError
from memory_tools.context import decode, encode


@pytest.mark.parametrize(
    ("template", "place"),
    [
        ("app:{tenant_id}:{user_id}:memories", ("app", "acme", "u42", "memories")),
        ("memories:{user_id}", ("memories", "u42")),
    ],
)
def test_the_namespace_template(model, template, place):
    os.environ |= {"REMEMBRANCER_NAMESPACE": template, "REMEMBRANCER_TENANT": "acme"}
    store = InMemoryStore()
    with Assistant.open(model=model, store=store, embeddings="none") as assistant:
        assistant.user("u42").memories.save("Likes tea")
        assistant.user("u7").ask("Hi")
        assert assistant.users() == ["u42", "u7"]
    assert [item.value["fact"] for item in store.search(place)] == ["Likes tea"]


@pytest.mark.parametrize(
    "template", ["{tenant_id}:memories", "{tenant_id}-{user_id}", "a.b:{user_id}"]
)
def test_a_template_that_could_mix_users_is_refused(template):
    os.environ["REMEMBRANCER_NAMESPACE"] = template
    with pytest.raises(SettingsError, match="REMEMBRANCER_NAMESPACE"):
        Assistant.open()


def test_a_template_that_could_mix_tenants_is_refused():
    os.environ["REMEMBRANCER_NAMESPACE"] = "{user_id}:memories"
    with Assistant.open() as assistant, pytest.raises(SettingsError, match="mix tenants"):
        assistant.user("anna", tenant="other")


@settings(derandomize=True, database=None)
@given(st.text(min_size=1))
def test_encoding_is_reversible_and_safe_for_stores(name):
    assert decode(encode(name)) == name
    assert not set(encode(name)) & set(".*:/ ")
