"""Runs one job again and again, killed after its first write, after its second, and so on.

    python crasher.py JOB DATA_FOLDER THREAD

Each run works on its own copy of the folder, DATA_FOLDER-1, -2, … The last one is not killed.
"""

import itertools
import os
import shutil
import signal
import sys

import langchain_openai  # noqa: F401  (imported once, before the forks)
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from memory_tools import Assistant
from memory_tools.testing import ScriptedModel, call

JOBS = {
    "forget": lambda assistant, thread: assistant.user("anna").confirm(thread, approve=True),
    "everything": lambda assistant, _: assistant.user("anna").erase_everything(),
    "turn": lambda assistant, thread: assistant.user("anna").ask("I play the theremin.", thread),
    "upgrade": lambda assistant, _: assistant.user("anna@example.com"),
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

    watch(SqliteStore, "batch", lambda ops: isinstance(ops[0], PutOp))
    for name in ("put", "put_writes", "delete_thread"):
        watch(SqliteSaver, name)


def main(job, folder, thread):
    for writes in itertools.count(1):
        copy = shutil.copytree(folder, f"{folder}-{writes}")
        if os.fork() == 0:
            script = [call("save_memory", fact="Plays the theremin")] if job == "turn" else []
            model, embeddings = ScriptedModel(script=script), DeterministicFakeEmbedding(size=8)
            with Assistant.open(home=copy, model=model, embeddings=embeddings) as assistant:
                die_after(writes)
                JOBS[job](assistant, thread)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.wait()[1])
        if code != -signal.SIGKILL:
            sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
