"""The default storage: files in a bad state."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from helpers import facts
from memory_tools import Assistant, StorageError

AS_NOBODY = """
import os, sys
import memory_tools.assistant.assistant
from memory_tools.cli import main
main_arguments, sys.argv[1:] = sys.argv[1:], ["memories", "list"]
try:
    main()  # loads all that it needs while it can still read it
except SystemExit:
    pass
os.environ["REMEMBRANCER_HOME"] = main_arguments[0]
if os.geteuid() == 0:  # root may write to any file
    os.setuid(65534)
sys.argv[1:] = ["memories", "add", "Likes coffee"]
main()
"""


@pytest.mark.parametrize("name", ["memories.sqlite", "chats.sqlite"])
@pytest.mark.parametrize("intact", [0, 4096])
def test_a_damaged_file_is_named_and_left_alone(home, model, name, intact):
    with Assistant.open(model=model) as assistant:
        assistant.user("anna").ask("Hi")
    good = (home / name).read_bytes()
    damaged = good[:intact] + b"junk" * ((len(good) - intact) // 4)
    (home / name).write_bytes(damaged)
    with pytest.raises(StorageError, match=f"{name}.*backup"), Assistant.open(model=model) as again:
        again.user("anna").ask("Hi")
    assert (home / name).read_bytes() == damaged


def test_a_read_only_file_is_named_and_nothing_is_lost():
    with tempfile.TemporaryDirectory() as folder:
        with Assistant.open(home=folder) as assistant:
            assistant.user("anna").memories.save("Likes tea")
        Path(folder).chmod(0o777)
        (Path(folder) / "memories.sqlite").chmod(0o444)
        done = subprocess.run(
            [sys.executable, "-c", AS_NOBODY, folder], capture_output=True, text=True
        )
        assert done.returncode == 1 and "Traceback" not in done.stderr
        assert "memories.sqlite" in done.stderr and "Make it and its folder writable" in done.stderr
        (Path(folder) / "memories.sqlite").chmod(0o644)
        with Assistant.open(home=folder) as assistant:
            assert facts(assistant.user("anna").memories.all()) == ["Likes tea"]


def test_memory_storage_writes_no_file(home, model):
    with Assistant.open(model=model, store="memory") as assistant:
        assistant.user("anna").memories.save("Likes tea")
        assert facts(assistant.user("anna").ask("Hi").used) == ["Likes tea"]
    assert not home.exists()


def modes(home):
    return {path.name: path.stat().st_mode & 0o777 for path in home.glob("*.sqlite*")}


def test_only_their_owner_reads_the_databases_in_a_folder_that_was_there(home, model):
    home.mkdir(mode=0o755)
    with Assistant.open(model=model, embeddings="none") as assistant:
        assistant.user("anna").ask("Hi")
        assert list(modes(home).values()) == [0o600] * 6  # each with its -wal and -shm


@pytest.mark.parametrize("checkpointer", ["sqlite", "memory"])
def test_the_files_of_an_earlier_release_become_private(home, model, checkpointer):
    with Assistant.open(model=model, embeddings="none") as earlier:
        earlier.user("anna").ask("Hi")
        for name in modes(home):
            (home / name).chmod(0o644)
        with Assistant.open(model=model, embeddings="none", checkpointer=checkpointer):
            assert list(modes(home).values()) == [0o600] * 6
