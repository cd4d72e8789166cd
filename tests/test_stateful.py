"""Random saves, replaces, forgets and restarts by several users, against a plain model."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers import facts, on_disk, texts
from memory_tools import Assistant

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


TestMemories = Memories.TestCase
TestMemories.settings = settings(
    max_examples=20,
    stateful_step_count=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
