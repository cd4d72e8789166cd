"""Signing in, in Chromium, against a local OpenID provider."""

from pathlib import Path

import pytest

from browser import click, expect, open_page, running_app, settle
from helpers import free_port, run_process
from servers import listening, program

SECRETS = """
[auth]
redirect_uri = "http://127.0.0.1:{app}/oauth2callback"
cookie_secret = "a-secret-that-is-only-for-this-test"
client_id = "remembrancer"
client_secret = "secret"
server_metadata_url = "http://127.0.0.1:{provider}/.well-known/openid-configuration"
"""


def write_secrets(text):
    Path(".streamlit").mkdir()
    Path(".streamlit/secrets.toml").write_text(text)


def stay_here(page):
    """The provider's page links a style sheet on the internet."""
    page.route(lambda address: not address.startswith("http://127.0.0.1"), lambda r: r.abort())


def sign_in(page):
    click(page, "Sign in")
    page.get_by_placeholder("sub").fill("id-7")
    page.get_by_role("button", name="Authorize").click()
    expect(page.get_by_text("What should I remember?")).to_be_visible()


def test_the_network_is_not_served_without_sign_in():
    done = run_process("--host", "0.0.0.0")
    assert done.returncode == 1 and "--no-sign-in" in done.stderr


@pytest.mark.parametrize(("text", "advice"), [("[auth", "Correct its TOML"), ("[auth]", "lacks")])
def test_broken_settings_do_not_turn_sign_in_off(text, advice):
    write_secrets(text)
    done = run_process("--port", str(free_port()))
    assert done.returncode == 1 and advice in done.stderr


@pytest.mark.browser
@pytest.mark.server
def test_the_user_is_the_subject_whatever_the_url_says(assistant, openai):
    mock = program("oidc-provider-mock", "authlib")
    assistant.user("alice@example.com").memories.save("Likes tea")
    assistant.user("bob").memories.save("Has a secret")
    app, provider = free_port(), free_port()
    write_secrets(SECRETS.format(app=app, provider=provider))
    command = [mock, "--port", str(provider)]
    with listening(command, provider), running_app(app) as url, open_page() as page:
        stay_here(page)
        page.goto(f"{url}/?user=bob&page=memories")
        expect(page.get_by_text("Sign in, so that")).to_be_visible()
        expect(page.locator("body")).not_to_contain_text("Has a secret")
        click(page, "Sign in")
        page.get_by_placeholder("sub").fill("alice@example.com")
        page.get_by_role("button", name="Authorize").click()
        expect(page.get_by_text("What should I remember?")).to_be_visible()
        expect(page.get_by_text("demo-anna")).to_have_count(0)
        page.goto(f"{url}/?user=bob&page=memories")
        expect(page.get_by_test_id("stText").last).to_have_text("Likes tea")
        settle(page)
        expect(page.get_by_role("combobox")).to_have_count(0)
        click(page, "Model")
        expect(page.get_by_text("Whoever runs this app")).to_be_visible()


@pytest.mark.browser
@pytest.mark.server
def test_a_session_ends_everywhere_and_a_failed_sign_in_is_explained(assistant, openai, home):
    mock, app, provider = program("oidc-provider-mock", "authlib"), free_port(), free_port()
    write_secrets(SECRETS.format(app=app, provider=provider))
    command = [mock, "--port", str(provider)]
    with running_app(app) as url, open_page() as page:
        stay_here(page)
        page.goto(url)
        click(page, "Sign in")
        expect(page.get_by_text("provider cannot be reached")).to_be_visible()
        with listening(command, provider):
            click(page, "Sign in")
            page.get_by_role("button", name="Deny").click()
            expect(page.get_by_text("did not sign you in")).to_be_visible()
            claims = {"name": "Vera Ives"}
            page.request.put(f"http://127.0.0.1:{provider}/users/id-7", data=claims)
            sign_in(page)
            cookies, other = page.context.cookies(), page.context.new_page()
            other.goto(f"{url}/?page=memories")
            expect(other.get_by_text("0 memories of Vera Ives")).to_be_visible()
            with page.expect_response("**/auth/logout"):
                click(page, "Sign out")
            expect(other.get_by_text("Your session has ended")).to_be_visible()
            other.context.add_cookies(cookies)
            other.reload()
            expect(other.get_by_text("Your session has ended")).to_be_visible()
            other.goto(f"{url}/oauth2callback")  # where a provider sends whoever has signed out
            expect(other.get_by_text("You have signed out")).to_be_visible()
            sign_in(other)
            cookies = other.context.cookies()
    (home / ".env").write_text("REMEMBRANCER_SESSION_HOURS=0.0001")
    with running_app(app) as url, open_page() as page:
        page.context.add_cookies(cookies)
        page.goto(url)
        expect(page.get_by_text("Your session has ended")).to_be_visible()
    assert assistant.access.is_guarded()
