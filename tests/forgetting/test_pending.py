"""An erasure under way is never overtaken, and one that fails stops only its owner."""

import io
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from helpers import Gate, execute, facts, on_disk
from memory_tools import Assistant, StorageError
from memory_tools.forgetting import erasure as pending
from memory_tools.memories.memories import Memories


@pytest.mark.parametrize("fault", ["its record is damaged", "it fails again"])
def test_an_erasure_that_cannot_finish_stops_only_its_owner(
    assistant, anna, model, home, monkeypatch, fault
):
    def fail(*_):
        raise StorageError("The disk is full.")

    tea = anna.memories.save("Likes tea")
    with monkeypatch.context() as broken:
        broken.setattr(Memories, "delete", fail)
        with pytest.raises(StorageError):
            anna.forget([tea.id])
        if fault == "its record is damaged":
            execute(assistant._store.inner, "UPDATE store SET value='{}' WHERE prefix LIKE '%:%'")
        with Assistant.open(model=model) as again:
            assert again.user("bob").ask("Hi").text == "OK."
            with pytest.raises(StorageError):
                again.user("anna").ask("What do I like?")
    anna.forget([tea.id])
    assert anna.ask("Hi").used == [] and on_disk(home, "likes tea") == []


def test_a_turn_and_an_import_wait_for_an_erasure(anna, model, monkeypatch):
    gate, save = Gate(None), pending.save
    monkeypatch.setattr(pending, "save", lambda *given: gate(None) or save(*given))
    memory = anna.memories.save("Lives in Kazan")
    with ThreadPoolExecutor() as pool:
        erasure = pool.submit(anna.forget, [memory.id])
        gate.reached.wait()
        turn = pool.submit(anna.ask, "Where do I live?")
        upload = pool.submit(anna.import_file, io.BytesIO(b'["Likes tea"]'))
        assert not wait([turn, upload], timeout=1).done
        gate.opened.set()
    assert erasure.result().memories == (memory.id,) and turn.result().text == "OK."
    assert "Kazan" not in model.requests[0].text and facts(upload.result().added) == ["Likes tea"]
