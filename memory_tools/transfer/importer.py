"""Adds what a file holds and a user lacks.

Nothing is written until the whole file has been read. Whatever is already there is recognised, so
an import that was interrupted is finished by running it again.
"""

import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from memory_tools.base import clock, progress
from memory_tools.base.errors import NotFoundError
from memory_tools.base.limits import batches
from memory_tools.base.receipt import counted
from memory_tools.chats.chat import Chat
from memory_tools.chats.message import Stored
from memory_tools.memories.memory import Memory, wordings
from memory_tools.transfer.contents import Contents, PackedChat
from memory_tools.transfer.past import PastImports
from memory_tools.transfer.plan import ImportPlan, NewMessages, plan_import
from memory_tools.transfer.report import Choice, ImportReport, Skipped
from memory_tools.transfer.rows import some_of
from memory_tools.user_memory import UserMemory

_MEMORIES_AT_ONCE, _CHATS_AT_ONCE = 256, 25
_YET_TO_BE_MADE = "new"
"""No project has this id, so nothing is stored under it."""


class Importer:
    def __init__(self, memory: UserMemory, ttl: timedelta | None) -> None:
        """`ttl` is how long an idle chat is kept."""
        self._memory, self._ttl = memory, ttl
        self._memories, self._threads = memory.memories, memory.threads

    def preview(self, contents: Contents) -> ImportReport:
        return _report(self._plans(contents))

    def run(self, contents: Contents, without: Collection[Choice]) -> ImportReport:
        self._memory.finish_erasing()  # first, or an erasure that has begun would give way to us
        with self._memory.eraser.import_lock(60, "Another import is running. Let it finish first."):
            self._memory.finish_erasing()
            id, plans = secrets.token_hex(4), self._plans(contents)
            for plan in plans:
                plan.leave_out(without)
            is_noted = _report(plans).changes_anything
            projects = [self._memory.projects.open(name).id for name in contents.projects]
            parts = list(zip(self._importers(projects), plans, strict=True))
            for importer, plan in parts if is_noted else ():
                importer._write(id, plan)
        for importer, plan in parts:
            importer._embed(plan)
        return replace(_report(plans), id=id if is_noted else None)

    def _plans(self, contents: Contents) -> list[ImportPlan]:
        found = map(self._memory.projects.find, contents.projects)
        importers = self._importers([it.id if it else _YET_TO_BE_MADE for it in found])
        return list(map(Importer._plan, importers, [contents, *contents.projects.values()]))

    def _importers(self, projects: list[str]) -> list["Importer"]:
        """A file with projects says where each part goes, whichever project we are in."""
        within = (self._memory.within(id) for id in ["", *projects])
        return [Importer(memory, self._ttl) for memory in within] if projects else [self]

    def _write(self, id: str, plan: ImportPlan) -> None:
        self._give_ids(plan)
        PastImports(self._memory).note(id, plan)
        if plan.preferences:
            self._memories.preferences.update(**plan.preferences)
        self._add_chats(plan.chats)  # first, since they can be searched without a vector
        for entry in plan.newer:  # before the new, one of which may say what these did
            self._update(entry.memory)
        self._add_memories(plan)

    def _embed(self, plan: ImportPlan) -> None:
        chats = ((self._threads.chat(new.chat.thread.id), new.numbers) for new in plan.chats)
        self._threads.index.embed_soon(
            [key for chat, numbers in chats for key in chat.keys(numbers)]
        )

    def _plan(self, contents: Contents) -> ImportPlan:
        plan = plan_import(contents, self._memories.all(include_expired=True))
        preferences = self._memories.preferences
        ours = preferences.own().changed()
        for name, value in contents.preferences.changed().items():
            if name not in ours and (name == "instructions" or not preferences.general):
                plan.preferences[name] = value  # a project takes no switch, which holds outside it
            elif name == "instructions" and value != ours[name]:
                reason = "You have your own. Add these to them on the Memories page."
                plan.skipped.append(Skipped.safely("Instructions", reason, value))
        there = {record.id for record in self._threads.records()} if contents.chats else set()
        for chat in sorted(contents.chats, key=lambda chat: chat.thread.updated_at, reverse=True):
            if chat.thread.id not in there:
                plan.chats.append(NewMessages(chat, chat.length))
            elif lacking := _lacking(chat, copy := self._threads.chat(chat.thread.id)):
                plan.chats.append(NewMessages(chat, len(lacking), copy.record()))
            else:
                plan.chats_known.append(chat.thread.id)
        oldest = clock.now() - self._ttl if self._ttl else None
        if idle := sum(bool(oldest and new.chat.thread.updated_at < oldest) for new in plan.chats):
            plan.warnings.append(
                f"REMEMBRANCER_THREAD_TTL will soon delete {counted(idle, 'chat')} of these as "
                "idle. Remove that setting to keep them."
            )
        return plan

    def _give_ids(self, plan: ImportPlan) -> None:
        """Now, so that the record of the import can name them before they are written."""
        own = [entry.memory.id for entry in plan.new if entry.memory.id]
        taken = {"", *(memory.id for memory in self._memory.eraser.everywhere.memories(own))}
        spares = self._memories.unused_ids(len(plan.new))
        for at, (entry, spare) in enumerate(zip(plan.new, spares, strict=True)):
            if entry.memory.id in taken:
                plan.new[at] = replace(entry, memory=replace(entry.memory, id=spare))
            taken.add(entry.memory.id)

    def _add_memories(self, plan: ImportPlan) -> None:
        task = f"Importing {counted(len(plan.new), 'memory', 'memories')}"
        rounds, plan.new = batches(plan.new, _MEMORIES_AT_ONCE), []
        for number, batch in enumerate(rounds, 1):
            added = {m.fact for m in self._memories.add_many([e.memory for e in batch])}
            for entry in batch:  # a chat may have saved the same fact since the plan was made
                (plan.new if entry.memory.fact in added else plan.known).append(entry)
            progress.reporter()(task, number / len(rounds))

    def _update(self, memory: Memory) -> None:
        def with_our_wordings(stored: Memory) -> Memory:
            history = dict.fromkeys([*memory.history, *wordings(stored)])
            return replace(memory, history=tuple(sorted(history, key=lambda wording: wording.at)))

        with suppress(NotFoundError):
            self._memories.revise(memory.id, with_our_wordings)

    def _add_chats(self, chats: list[NewMessages]) -> None:
        rounds = batches(chats, _CHATS_AT_ONCE)
        for number, batch in enumerate(rounds, 1):
            self._threads.add_many([(n.chat.thread, n.chat.messages) for n in batch if not n.ours])
            for new in (new for new in batch if new.ours):
                self._extend(new.chat)
            progress.reporter()(f"Importing {counted(len(chats), 'chat')}", number / len(rounds))

    def _extend(self, theirs: PackedChat) -> None:
        with self._memory.locked_chat(theirs.thread.id, wait=60) as ours:
            record = ours.record()
            ours.append(
                _lacking(theirs, ours),
                updated_at=max(record.updated_at, theirs.thread.updated_at),
                pending_forget=theirs.thread.pending_forget,
                off_record_since=record.off_record_since or theirs.thread.off_record_since,
            )


def _report(plans: list[ImportPlan]) -> ImportReport:
    whole = sum((plan.report() for plan in plans[1:]), plans[0].report())
    whole.warnings = list(dict.fromkeys(whole.warnings))
    if projects := plans[0].contents.projects:
        whole.warnings.append(f"Some of it goes in these projects: {some_of(projects)}.")
    return whole


def _lacking(theirs: PackedChat, ours: Chat) -> list[Stored]:
    """What we have stays as it is, since something in it may have been forgotten or edited."""
    have = {*ours.record().replaced, *(message.id for message in ours.messages())}
    return [message for message in theirs.messages if message.id not in have]
