"""Runs the real app and drives it with Chromium."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection

from playwright.sync_api import expect, sync_playwright

from helpers import COMMAND, free_port

PATIENCE = 1_000 * int(os.environ.get("BROWSER_SECONDS", 60))
expect.set_options(timeout=PATIENCE)
_IDLE = '[data-test-script-state="notRunning"]:not(:has(.st-key-live, [data-stale="true"]))'


def status(port, host="localhost"):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/", headers={"Host": host})
        return connection.getresponse().status
    except OSError:
        return None
    finally:
        connection.close()


@contextmanager
def running_app(port=None, command=COMMAND, options=()):
    port = port or free_port()
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    app = subprocess.Popen([command, "--port", str(port), *options], env=environment)
    try:
        deadline = time.monotonic() + 120
        while status(port) != 200:
            assert app.poll() is None and time.monotonic() < deadline, "the app did not start"
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        app.kill()
        app.wait()


@contextmanager
def open_page(**options):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = chromium.new_context(**options).new_page()
        page.set_default_timeout(PATIENCE)
        yield page
        chromium.close()


def settle(page):
    """Wait until Streamlit has finished drawing."""
    for _ in range(3):  # it is briefly idle between two runs as well
        page.wait_for_timeout(250)
        page.wait_for_selector(_IDLE, timeout=4 * PATIENCE)


def say(page, text):
    settle(page)
    box = page.get_by_placeholder("Message Remembrancer")
    sent = page.get_by_label("Chat message from user")
    before = sent.count()
    box.fill(text)
    expect(page.get_by_test_id("stChatInputSubmitButton")).to_be_enabled()
    box.press("Enter")
    expect(sent).to_have_count(before + 1)


def click(page, name):
    settle(page)
    page.get_by_role("button").filter(has=page.get_by_text(name, exact=True)).last.click()


def press(page, key):
    """Click the icon button that has this Streamlit key."""
    settle(page)
    page.locator(f".st-key-{key} button:visible").click()


def menu(page, title, action):
    settle(page)
    page.get_by_role("button", name=f"More for {title}").first.click()
    page.get_by_role("menuitem", name=action, exact=True).click()


def add_user(page, name):
    press(page, "add_user")
    page.get_by_role("textbox", name="Name").fill(name)
    page.get_by_role("dialog").get_by_role("button", name="Add").click()
    page.wait_for_url(f"**user={name}*")


def messages(page):
    return page.get_by_test_id("stChatMessage")


def last_reply(page):
    settle(page)
    return page.locator(".reply").last.inner_text()
