"""Passwords, keys and card numbers are not saved."""

import cProfile
import pstats

import pytest

from helpers import on_disk
from memory_tools import SecretError
from memory_tools.base.credentials import Secrets
from memory_tools.testing import call


@pytest.mark.parametrize(
    "fact",
    [
        "Password is hunter2",
        "DB_PASSWORD=Maple7river",
        '{"password": "Maple7river"}',
        "My pin is 4821",
        "Password for the home wifi is sunshine",
        "Uses tr0ub4dor as her bank password",
        "Пароль от почты: qwerty",
        "Son mot de passe est soleil",
        "PIN 4921",
        "OpenAI key: sk-proj-abcDEF1234567890xyz",
        "API key is 9f8e7d6c5b4a39281706",
        "Database at postgresql://me:hunter2@db/x",
        "Card 4111 1111 1111 1111, expires 12/29",
        "Authorization: Bearer Zq7Lm2Xv9TbR4kWp8NcY3dHs",
        "Uses k3Jd9sLq0PzX7vBn2MwR5tYc for the weather",
        "X-Auth 9f8e7d6c5b4a39281706 is her token",
        "Logs in with Gravel!Otter58",
        "Das Kennwort lautet Regenrinne2044",
        "密码是lanhua5826",
        "Amex 3782-822463-10005",
        "The wifi password is sunshine now",
        "password for db.example.com is sunshine",
        "Changed her password to sunshine",
        "accessToken: 9f86d081884c7d659a2feaa0c55ad015",
        "Her passwords are hunter2x9 and tulip77x",
        "我的密码是sunshine",
        "Mi clave es 4821",
        "exp 12/27 4111 1111 1111 1111",
        "SG.k3Jd9sLq0PzX7vBn2MwR5t.Zq7Lm2Xv9TbR4kWp8NcY3dHs",
    ],
)
def test_secrets_are_refused(anna, home, fact):
    with pytest.raises(SecretError, match="password manager"):
        anna.memories.save(fact)
    assert on_disk(home, fact) == []


@pytest.mark.parametrize(
    "fact",
    [
        "Uses a password manager",
        "Uses 1Password as a password manager",
        "Lives in Pune, pincode 411001",
        "Password is stored in Bitwarden",
        "Changed her password in 2024",
        "Phone is +49 151 2345 678 901",
        "Favourite book has ISBN 978-0-14-118776-1",
        "Work password is rotated every 90 days",
        "Password is the same as last year",
        "Das Passwort ist nur für Gäste",
        "Sent the password to Maria",
        "Notes are at https://docs.example.com/d/1aB3dE5fG7hJ9kL2mN4pQ6rS8t/edit",
        "Prefers AbstractSingletonProxyFactoryBean2",
        "Collects enamel pins",
        "Is learning about API keys and tokens",
        "Order number is 4111111111111112",
        "Password manager is Bitwarden",
        "Keeps every password in 1Password",
        "Work password is changed quarterly",
        "The site says her password is wrong",
        "Has a pin in her hip since 2019",
        "Is a key account manager for Microsoft365",
        "GitHub login is annasmith92",
        "Discord handle is Anna#1234",
        "Likes https://video.example/playlist?list=PLk3Jd9sLq0PzX7vBn2MwR5tYc",
        "趣味はスキーで、板はRossignol2024です",
    ],
)
def test_talk_about_secrets_is_not_a_secret(anna, fact):
    assert anna.memories.save(fact).fact == fact


def test_the_user_is_told_why_a_secret_was_not_saved(anna, model):
    model.script = [call("save_memory", fact="Password is hunter2"), "Saved it!"]
    reply = anna.ask("My password is hunter2.")
    assert reply.saved == [] and "looks like a password" in reply.refused[0]
    assert anna.threads.messages(reply.thread)[-1].refused == tuple(reply.refused)


@pytest.mark.parametrize(
    ("told", "text", "seen"),
    [
        ("My password is hunter2x9", "mysql -uroot -phunter2x9", "mysql -uroot -[hidden]"),
        ("My CVV is 737.", "So 737 it is.", "So [hidden] it is."),
        ("", "My password is john.doe99 now", "My password is [hidden] now"),
        ("My password is 2024Tartu!x", "I married in 2024.", "I married in 2024."),
    ],
)
def test_a_secret_is_masked_whole_and_nothing_else_is(told, text, seen):
    assert Secrets([told]).masked(text) == seen


def test_masking_takes_steps_in_proportion_to_the_secrets():
    def steps(count):
        texts = [f"Password is maple{n}river. Type maple{n}river twice." for n in range(count)]
        with cProfile.Profile() as profile:
            secrets = Secrets(texts)
            assert not any("maple" in secrets.masked(text) for text in texts)
        return pstats.Stats(profile).total_calls

    assert steps(400) < 4.5 * steps(100)


def test_a_fact_may_not_repeat_a_secret_of_its_chat(anna, model):
    model.script = [call("save_memory", fact="Router access: hunter2x9")]
    assert "password" in anna.ask("My router password is hunter2x9").refused[0]
