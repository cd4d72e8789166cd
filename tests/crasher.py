"""Runs one job again and again, killed after its first write, after its second, and so on.

    echo '["JOB", "DATA_FOLDER", "THREAD"]' | python crasher.py

Each run works on its own copy of the folder, DATA_FOLDER-1, -2, … The last one is not killed, and
its exit code is printed. One process takes many jobs, a line each, since starting it is slow.
"""

import gc
import itertools
import json
import os
import shutil
import signal
import sys
import tempfile
import traceback

from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from memory_tools import Assistant
from memory_tools.testing import ScriptedModel, call


def edit(assistant, thread):
    anna = assistant.user("anna")
    undo = [anna.memories.find("Works night shifts").id]
    anna.start_again(thread, "I work day shifts.", undo=undo).reply()


JOBS = {
    "forget": lambda assistant, thread: assistant.user("anna").confirm(thread, approve=True),
    "everything": lambda assistant, _: assistant.user("anna").erase_everything(),
    "turn": lambda assistant, thread: assistant.user("anna").ask("I play the theremin.", thread),
    "upgrade": lambda assistant, _: assistant.user("anna@example.com"),
    "regenerate": lambda assistant, thread: assistant.user("anna").start_again(thread).reply(),
    "edit": edit,
    "undo": lambda assistant, _: assistant.user("anna").undo_import(),
}
SCRIPTS = {
    "turn": [call("save_memory", fact="Plays the theremin")],
    "edit": [call("save_memory", fact="Works day shifts")],
}


def die_after(writes):
    count = itertools.count(1)

    def watch(owner, name, is_write=lambda *_: True):
        real = getattr(owner, name)

        def watched(self, *arguments, **options):
            result = real(self, *arguments, **options)
            if is_write(*arguments) and next(count) == writes:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(owner, name, watched)

    watch(SqliteStore, "batch", lambda ops: any(isinstance(op, PutOp) for op in ops))
    for name in ("put", "put_writes", "delete_thread"):
        watch(SqliteSaver, name)


def opened(job, home, **options):
    model = ScriptedModel(script=list(SCRIPTS.get(job, [])))
    embeddings = DeterministicFakeEmbedding(size=8)
    return Assistant.open(home=home, model=model, embeddings=embeddings, **options)


def crash(job, folder, thread):
    for writes in itertools.count(1):
        copy = shutil.copytree(folder, f"{folder}-{writes}")
        if os.fork() == 0:
            try:
                with opened(job, copy) as assistant:
                    die_after(writes)
                    JOBS[job](assistant, thread)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.wait()[1])
        if code != -signal.SIGKILL:
            break
    return code


def warm_up():
    """Load what a turn needs once, and not after each fork."""
    with tempfile.TemporaryDirectory() as home, opened("turn", home, store="memory") as assistant:
        JOBS["turn"](assistant, None)
    gc.freeze()


if __name__ == "__main__":
    warm_up()
    for line in sys.stdin:
        print(crash(*json.loads(line)), flush=True)
