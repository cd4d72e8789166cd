"""Random sequences of what people do, checked against a plain model after every step.

`Memories` has several users save, replace, forget and restart, on real files. `Changes` has one
user change her mind in every way, while the model fails and the process is killed at any write.
"""

import itertools
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from langchain_core.embeddings import DeterministicFakeEmbedding

from archives import chatgpt, file
from faults import HTTPError, Storage, unsalted_hash
from helpers import facts, on_disk, texts
from memory_tools import Assistant, ModelError
from memory_tools.testing import ScriptedModel, call

# Each user has words of their own, so a word on disk can be traced to one user.
WORDS = {
    "u4": ["Quokka", "Zeppelin", "Marzipan", "Obelisk"],
    "u42": ["Fjord", "Kumquat", "Xylophone", "Bonsai"],
    "U4.x": ["Самовар", "Валенок", "Тюльпан", "Бегемот"],
}
users, numbers = st.sampled_from(sorted(WORDS)), st.integers(0, 3)


class Memories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.wordings = {user: {} for user in WORDS}  # id: its words, the current one last
        self.chats = {user: {} for user in WORDS}  # id: its word, or None once forgotten
        self.open()

    def open(self):
        self.assistant = Assistant.open(
            home=self.folder.name, embeddings=DeterministicFakeEmbedding(size=8)
        )

    def teardown(self):
        self.assistant.close()
        self.folder.cleanup()

    def current(self, user, word):
        return next((id for id, words in self.wordings[user].items() if words[-1] == word), None)

    def pick(self, user, number):
        ids = list(self.wordings[user])
        return ids[number % len(ids)] if ids else None

    @rule(user=users, number=numbers)
    def save(self, user, number):
        word = WORDS[user][number]
        id = self.assistant.user(user).memories.save(f"Likes {word}").id
        assert id == self.current(user, word) or (
            not self.current(user, word) and id not in self.wordings[user]
        )
        self.wordings[user].setdefault(id, [word])

    @rule(user=users, which=numbers, number=numbers)
    def replace(self, user, which, number):
        id, word = self.pick(user, which), WORDS[user][number]
        if id:
            twin = self.current(user, word)
            self.assistant.user(user).memories.save(f"Likes {word}", replaces=id)
            if twin != id:
                self.wordings[user][id] += self.wordings[user].pop(twin, [word])

    @rule(user=users, number=numbers)
    def chat(self, user, number):
        word = WORDS[user][number]
        self.chats[user][
            self.assistant.user(user).threads.add([("user", f"Likes {word}. Bye.")]).id
        ] = word

    @rule(user=users, which=numbers)
    def forget(self, user, which):
        if id := self.pick(user, which):
            self.assistant.user(user).forget([id])
            gone = set(self.wordings[user].pop(id))
            self.chats[user] = {t: None if w in gone else w for t, w in self.chats[user].items()}
            gone -= {word for words in self.wordings[user].values() for word in words}
            assert on_disk(Path(self.folder.name), *gone) == []

    @rule()
    def restart(self):
        self.assistant.close()
        self.open()

    @invariant()
    def agrees_with_the_model(self):
        for name, expected in self.wordings.items():
            user = self.assistant.user(name)
            assert {m.id: (m.fact, sorted(facts(m.history))) for m in user.memories.all()} == {
                id: (f"Likes {words[-1]}", sorted(f"Likes {word}" for word in words[:-1]))
                for id, words in expected.items()
            }
            assert {memory.id for memory in user.memories.recall("likes", 10)} == expected.keys()
            for thread, word in self.chats[name].items():
                assert texts(user, thread) == [
                    f"Likes {word}. Bye." if word else "[forgotten] Bye."
                ]


FACTS = [f"Likes {word}" for word in WORDS["u4"] + WORDS["u42"][:2]]
some_fact, which = st.sampled_from(FACTS), st.sampled_from(range(12))


def kills(writes):
    """The write at which the process dies, or None. A job with fewer writes just ends."""
    return st.sampled_from([*range(writes, 0, -1), None])


def wordings(*memories):
    return {fact for memory in memories for fact in [memory.fact, *facts(memory.history)]}


class View:
    """What a user has at one moment."""

    def __init__(self, user):
        self.memories = {memory.id: memory for memory in user.memories.all(include_expired=True)}
        self.facts = sorted(facts(self.memories.values()))
        self.wordings = wordings(*self.memories.values())
        self.chats = {thread.id: texts(user, thread.id) for thread in user.threads.all()}
        self.imports = [past.id for past in user.imports()]

    def saying(self, fact):
        return next((memory for memory in self.memories.values() if memory.fact == fact), None)

    def facts_with(self, changes):
        """The facts, once the memories with these ids have a new one, or None."""
        changed = {id: memory.fact for id, memory in self.memories.items()} | changes
        return sorted(set(changed.values()) - {None})


class Changes(RuleBasedStateMachine):
    """Each rule says what must hold after it, given `self.now`, the view from before it."""

    def __init__(self):
        super().__init__()
        self.model, self.storage, self.numbers = ScriptedModel(), Storage(), itertools.count()
        self.order = {}  # ids are random, so things are picked by when they were first seen
        self.taught = {}  # a memory's id: the message that last changed it, and its fact before
        self.holders = {}  # the id of a memory or chat that only imports brought: those imports
        self.unsure = set()  # those of them that were touched, and which an undo may keep
        self.open()
        self.look()

    def open(self):
        self.assistant = self.storage.open(self.model)
        self.anna = self.assistant.user("anna")

    def teardown(self):
        self.assistant.close()

    def look(self):
        self.now = View(self.anna)
        found = {id: memory.fact for id, memory in self.now.memories.items()} | {
            id: lines[0] for id, lines in self.now.chats.items()
        }
        self.order |= dict.fromkeys(sorted(found, key=found.get))
        self.holders = {id: held for id, held in self.holders.items() if id in found}
        self.unsure &= self.holders.keys()
        return self.now

    def pick(self, ids, number):
        ids = [id for id in reversed(self.order) if id in ids]
        return ids[number % len(ids)] if ids else None

    def touch(self, id, *, hers):
        """If it is now `hers`, undoing an import must keep it."""
        self.taught.pop(id, None)
        if hers:
            self.holders.pop(id, None)
        else:
            self.unsure.add(id)

    def whole(self, job, kill):
        """Do a job that a kill leaves either done or not begun. In that case, do it again."""
        before = self.now
        if kill:
            self.assistant.close()
            self.storage.run(self.model, job, killed_at=kill)
            self.open()
        if not kill or vars(View(self.anna)) == vars(before):
            job(self.anna)
        return before, self.look()

    def harmless(self, job, kill):
        """Do a job. A kill, which is tried on a copy, may leave it half done but loses nothing."""
        before, copy = self.now, kill and self.storage.copy()
        job(self.anna)
        after = self.look()
        if kill:
            copy.run(self.model, job, killed_at=kill)
            with copy.open(self.model) as assistant:
                left = View(assistant.user("anna"))
            assert before.wordings & after.wordings <= left.wordings
            assert set(before.facts) & set(after.facts) <= set(left.facts)
            assert left.wordings <= before.wordings | after.wordings
            assert before.chats.keys() <= left.chats.keys()
            assert all(lines == after.chats[id] for id, lines in left.chats.items())
        return before, after

    def again(self, thread, text, steps, fails, kill, **options):
        """If it `fails`, the model does so at a first try, in place of its last step."""

        def job(anna, steps=steps):
            self.model.script = list(steps)
            anna.start_again(thread, text, **options).reply()

        if fails:
            with pytest.raises(ModelError):
                job(self.anna, [*steps[:-1], HTTPError(500)])
            assert vars(View(self.anna)) == vars(self.now)
        return self.whole(job, kill)

    def last_message(self, thread):
        return self.anna.threads.messages(thread)[-2].id

    def note_saved(self, fact, thread, *, was_known, before=None):
        id = self.now.saying(fact).id
        self.touch(id, hers=True)
        if not was_known:
            self.taught[id] = (self.last_message(thread), before)

    @initialize()
    def begin(self):
        self.import_facts(FACTS[:2], None)
        self.import_chats([0], None)
        self.say(FACTS[2], None, None)

    @rule(fact=some_fact, chat=st.none() | which, replacing=st.none() | which)
    def say(self, fact, chat, replacing):
        before, n = self.now, next(self.numbers)
        thread = None if chat is None else self.pick(before.chats, chat)
        was_known = fact in before.facts
        id = None if was_known or replacing is None else self.pick(before.memories, replacing)
        lines = [*before.chats.get(thread, []), f"{fact}. Message {n}.", f"Reply {n}."]
        self.model.script = [call("save_memory", fact=fact, replaces=id), lines[-1]]
        thread = self.anna.ask(lines[-2], thread).thread
        numbered = re.compile(r"(?:Message|Reply) \d+").findall
        assert numbered(self.model.requests[-1].text) == numbered(str(lines[:-1]))
        assert self.look().chats == before.chats | {thread: lines}
        assert self.now.facts == before.facts_with({id: fact})
        self.touch(thread, hers=True)
        self.note_saved(fact, thread, was_known=was_known, before=id and before.memories[id].fact)

    @rule(chat=which, fails=st.booleans(), kill=kills(12))
    def regenerate(self, chat, fails, kill):
        thread, reply = self.pick(self.now.chats, chat), f"Reply {next(self.numbers)}."
        before, after = self.again(thread, None, [reply], fails, kill)
        assert after.chats == before.chats | {thread: [*before.chats[thread][:-1], reply]}
        assert after.memories == before.memories
        self.touch(thread, hers=False)

    @rule(chat=which, fact=some_fact, undoing=st.booleans(), fails=st.booleans(), kill=kills(24))
    def edit(self, chat, fact, undoing, fails, kill):
        thread, n = self.pick(self.now.chats, chat), next(self.numbers)
        message, lines = self.last_message(thread), [f"{fact}. Message {n}.", f"Reply {n}."]
        undo = {
            id: old
            for id, (by, old) in self.taught.items()
            if undoing and by == message and old not in [fact, *self.now.facts]
        }
        steps = [call("save_memory", fact=fact), lines[1]]
        options = {"message": message, "undo": list(undo)}
        before, after = self.again(thread, lines[0], steps, fails, kill, **options)
        assert after.chats == before.chats | {thread: before.chats[thread][:-2] + lines}
        undone = {id: old for id, old in undo.items() if before.memories[id].fact != fact}
        if any(old for id, old in undo.items() if id not in undone):  # an update, said again
            assert set(after.facts) - set(undo.values()) == set(before.facts)
        else:
            assert after.facts == before.facts_with(undone | {"new": fact})
        for id in undo:
            self.touch(id, hers=False)
        self.touch(thread, hers=True)
        self.note_saved(fact, thread, was_known=fact in before.facts)

    def undoable(self):
        return [id for id, (_, old) in self.taught.items() if old not in self.now.facts]

    @precondition(undoable)
    @rule(memory=which, kill=kills(4))
    def undo(self, memory, kill):
        id = self.pick(self.undoable(), memory)
        message, old = self.taught[id]
        before, after = self.harmless(lambda anna: anna.memories.undo(id, message), kill)
        assert after.facts == before.facts_with({id: old}) and after.chats == before.chats
        self.touch(id, hers=False)

    @precondition(lambda self: self.now.memories)
    @rule(memory=which, pin=st.booleans())
    def pin_or_end(self, memory, pin):
        id, memories = self.pick(self.now.memories, memory), self.anna.memories
        was_pinned = self.now.memories[id].pinned
        changed = memories.pin(id) if pin else memories.expire(id, "2020-01-01")
        assert self.now.memories | {id: changed} == self.look().memories
        self.touch(id, hers=pin and not was_pinned)

    @precondition(lambda self: len(self.now.memories) > 1)
    @rule(first=which, second=which, kill=kills(5))
    def merge(self, first, second, kill):
        one = self.now.memories[self.pick(self.now.memories, first)]
        into = self.now.memories[self.pick(self.now.memories.keys() - {one.id}, second)]
        options = {"pinned": one.pinned, "expires": one.expires, "merge": True, "was": one}
        before, after = self.harmless(
            lambda anna: anna.memories.edit(one.id, into.fact, **options), kill
        )
        both = after.saying(into.fact)
        assert after.facts == before.facts_with({one.id: None})
        assert wordings(both) == wordings(one, into)
        assert both.pinned == (one.pinned or into.pinned)
        assert both.expired == (one.expired and into.expired)
        self.touch(into.id, hers=False)
        self.touch(one.id, hers=True)

    def restorable(self):
        memories = self.now.memories.values()
        return [m.id for m in memories if m.history and m.history[-1].fact not in self.now.facts]

    @precondition(restorable)
    @rule(memory=which, kill=kills(4))
    def restore(self, memory, kill):
        id = self.pick(self.restorable(), memory)
        before, after = self.harmless(lambda anna: anna.memories.restore(id), kill)
        was, now = before.memories[id], after.memories[id]
        old = was.history[-1]
        assert (now.fact, now.expires, now.source) == (old.fact, old.expires, old.source)
        assert facts(now.history) == [*facts(was.history), was.fact]
        assert after.memories == before.memories | {id: now}
        self.touch(id, hers=False)

    def bring(self, document, kill):
        """Import it. What the user has stays as it is, even an edited message."""
        before, after = self.harmless(lambda anna: anna.import_file(file(document)), kill)
        assert before.memories.items() <= after.memories.items()
        assert all(after.chats[id] == lines for id, lines in before.chats.items())
        assert after.imports[1:] == before.imports
        for id in {*after.memories, *after.chats} - {*before.memories, *before.chats}:
            self.holders[id] = {after.imports[0]}
        return before, after

    def also_held(self, ids):
        for id in self.holders.keys() & ids:
            self.holders[id].add(self.now.imports[0])

    @precondition(lambda self: len(self.now.imports) < 6)
    @rule(some=st.lists(some_fact, max_size=3, unique=True), kill=kills(3))
    def import_facts(self, some, kill):
        # Each file has something new, or there would be no import to undo.
        listed = [*some, f"Owns {next(self.numbers):03} stamps"]
        before, after = self.bring(listed, kill)
        assert set(listed) - before.wordings <= set(after.facts) <= {*listed, *before.facts}
        self.also_held({memory.id for fact in listed if (memory := after.saying(fact))})

    @precondition(lambda self: len(self.now.imports) < 6)
    @rule(some=st.lists(st.integers(0, 1), unique=True), kill=kills(3))
    def import_chats(self, some, kill):
        names = [*(f"old {n}" for n in some), f"new {next(self.numbers):03}"]
        document = [chatgpt(name, name, f"Of {name}.", "Yes.", "More?", "No.") for name in names]
        # Another user has none of them, so their preview lists each with its id.
        ids = {chat.id for chat in self.assistant.user("bob").preview_import(file(document)).chats}
        before, after = self.bring(document, kill)
        assert after.chats.keys() == before.chats.keys() | ids
        self.also_held(ids)

    @precondition(lambda self: self.now.imports)
    @rule(past=which, kill=kills(10))
    def undo_import(self, past, kill):
        id = self.now.imports[past % len(self.now.imports)]
        last_held = {thing for thing, held in self.holders.items() if held == {id}}
        must_go = last_held - self.unsure
        self.holders = {thing: held - {id} for thing, held in self.holders.items() if held != {id}}
        before, after = self.whole(lambda anna: anna.undo_import(id), kill)
        had, has = before.memories | before.chats, after.memories | after.chats
        assert must_go <= had.keys() - has.keys() <= last_held
        assert all(had[thing] == has[thing] for thing in has)
        assert after.imports == [other for other in before.imports if other != id]
        gone = [before.memories[thing].fact for thing in must_go & before.memories.keys()]
        gone += [before.chats[thing][0] for thing in must_go & before.chats.keys()]
        assert self.storage.holds(*(text for text in gone if text not in FACTS)) == []

    @precondition(lambda self: self.now.memories)
    @rule(memory=which)
    def forget(self, memory):
        before, id = self.now, self.pick(self.now.memories, memory)
        self.anna.forget([id])
        after = self.look()
        assert after.facts == before.facts_with({id: None})
        gone = wordings(before.memories[id]) - after.wordings
        assert self.storage.holds(*gone, *map(unsalted_hash, gone)) == []
        for thread, lines in before.chats.items():
            assert len(after.chats[thread]) == len(lines)
            if after.chats[thread] != lines:
                self.touch(thread, hers=False)
        self.touch(id, hers=False)

    @invariant()
    def no_fact_is_there_twice(self):
        assert len(set(self.now.facts)) == len(self.now.facts)


seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
TestMemories = Memories.TestCase
TestMemories.settings = settings(seeded, max_examples=8, stateful_step_count=30)
TestChanges = Changes.TestCase
# Shrinking a failure takes minutes. To have it, leave `phases` out.
TestChanges.settings = settings(
    seeded, max_examples=8, stateful_step_count=25, phases=[Phase.generate]
)
