import os
import shutil
from pathlib import Path

import platformdirs
import pytest
from langchain.agents.middleware import model_retry

import servers
from memory_tools import Assistant
from memory_tools.settings import Settings
from memory_tools.testing import ScriptedModel
from openai_server import OpenAIServer

CACHE = Path(os.environ.get("REMEMBRANCER_CACHE") or platformdirs.user_cache_path("remembrancer"))
PROVIDERS = ("ANTHROPIC_", "AZURE_", "COMPATIBLE_", "GEMINI_", "GOOGLE_", "OLLAMA_", "OPENROUTER_")
MARKER_OF_FIXTURE = {
    "postgres": "server",
    "mongodb": "server",
    "redis": "server",
    "course": "notebook",
}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


def pytest_configure():
    # The embedder's threads spin while they wait for each other. When another worker has the other
    # core, two of them take five times as long as one.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_xdist_auto_num_workers(config):
    """Each worker takes seconds to start, which a run of one file does not win back."""
    one_file = len(config.args) == 1 and ".py" in config.args[0]
    return 0 if one_file else 2


def pytest_itemcollected(item):
    """A test that uses one of these fixtures needs no marker of its own."""
    for fixture, marker in MARKER_OF_FIXTURE.items():
        if fixture in item.fixturenames:
            item.add_marker(marker)


def pytest_runtest_setup(item):
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        pytest.skip("needs Chromium on PATH")
    if (
        item.get_closest_marker("large_model")
        and not Settings(cache=CACHE).embedded_model_folder.exists()
    ):
        pytest.skip("needs the embedded chat model: run `remembrancer ask --yes hello` once")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test gets an empty data folder, and none of the developer's keys or settings."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(("REMEMBRANCER_", "OPENAI_", "LANGSMITH_", *PROVIDERS)):
            del os.environ[name]
    os.environ["REMEMBRANCER_HOME"] = str(tmp_path / "home")
    os.environ["REMEMBRANCER_CACHE"] = str(CACHE)
    os.environ["REMEMBRANCER_USER"] = "anna"
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "home"
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    """LangChain retries a model at once. A wait that a server asks for is still kept."""
    monkeypatch.setattr(model_retry, "calculate_delay", lambda *_, **__: 0)


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def assistant(model):
    with Assistant.open(model=model) as assistant:
        yield assistant


@pytest.fixture
def anna(assistant):
    return assistant.user("anna")


@pytest.fixture
def bob(assistant):
    return assistant.user("bob")


@pytest.fixture
def openai():
    """A loopback server that the real OpenAI client is pointed at."""
    with OpenAIServer() as server:
        os.environ["OPENAI_BASE_URL"] = server.url
        os.environ["OPENAI_API_KEY"] = "sk-test-0123456789"
        yield server


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mongodb():
    with servers.mongodb() as url:
        yield url


@pytest.fixture
def redis():
    with servers.redis() as url:
        yield url
