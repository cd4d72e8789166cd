"""Runs each lesson. A claim that has stopped being true raises, and so fails its test."""

import copy
import os
import re
import runpy
import shutil
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from helpers import ROOT
from memory_tools import load_settings
from memory_tools.models.local import minilm

FOLDER = ROOT / "notebooks"
LESSONS = sorted(path.name for path in FOLDER.glob("*.ipynb"))
CAPSTONE = "09-your-assistant.ipynb"


@pytest.fixture
def course(tmp_path):
    """A copy of the course, so that the app that a developer made in lesson 9 is left alone."""
    for name in ("notebooks", "memory_tools"):
        ignored = shutil.ignore_patterns("my_assistant", "__pycache__")
        shutil.copytree(ROOT / name, tmp_path / "clone" / name, ignore=ignored)
    shutil.copy(ROOT / "langgraph.json", tmp_path / "clone")
    return tmp_path / "clone" / "notebooks"


def read(name):
    return nbformat.read(FOLDER / name, as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def printed(cells):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    data = [output.get("data", {"text/plain": output.get("text", "")}) for output in outputs]
    return "".join(each.get("text/markdown") or each["text/plain"] for each in data)


def solved(lesson):
    lesson = copy.deepcopy(lesson)
    pairs = zip(tagged(lesson, "exercise"), tagged(lesson, "solution"), strict=True)
    for exercise, solution in pairs:
        exercise.source = re.search(r"```python\n(.*)```", solution.source, re.DOTALL)[1]
    return lesson


def run(lesson, course):
    return NotebookClient(copy.deepcopy(lesson), resources={"metadata": {"path": course}}).execute()


def undefined_or_unused_names(*files):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "-q", "--select", "F", *files]
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.parametrize("name", LESSONS)
def test_it_runs_as_given_and_with_its_solutions(name, course, home):
    lesson = read(name)
    exercises = len(tagged(lesson, "exercise"))
    as_given = run(lesson, course)
    assert printed(as_given.cells).count("Not yet.") == exercises >= 2
    assert "warning" not in printed(as_given.cells).lower()
    assert printed(run(solved(lesson), course).cells).count("✔ Solved.") == exercises
    assert not home.exists()
    excerpts = printed(tagged(as_given, "product"))
    reading_path = r"memory_tools/(tools|middleware|agent|memories/memories)\.py"
    assert name == CAPSTONE or re.search(reading_path, excerpts)
    assert printed(tagged(lesson, "product")) == excerpts, (
        f"The source has changed. Run: uv run jupyter execute --inplace notebooks/{name}"
    )


@pytest.mark.parametrize("name", LESSONS)
def test_it_reads_well_as_committed(name):
    cells = read(name).cells
    assert "✔" in printed(cells)
    assert not re.search(r"/(tmp|home|root|work|Users)/|Downloading|Warning", printed(cells))
    text = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for link in re.findall(r"\]\((.+?)\)", text):
        assert link.startswith("https://") or (FOLDER / link).exists(), link


def test_each_lesson_leaves_a_whole_agent_that_differs_from_the_last(tmp_path):
    agent_after = runpy.run_path(FOLDER / "sources.py")["agent_after"]
    agents = {tmp_path / f"after_{number}.py": agent_after(number) for number in range(1, 9)}
    for file, code in agents.items():
        file.write_text(code, "utf-8")
    assert len(set(agents.values())) == 8
    assert undefined_or_unused_names(*agents) == ""


def test_no_case_of_the_evaluation_hangs_on_the_processor():
    cases = runpy.run_path(FOLDER / "cases.py")
    embed = minilm.load(load_settings().cache).embed_documents
    facts = np.array(embed(cases["FACTS"]))
    for said, fact in cases["TUNING"] + cases["UNSEEN"]:
        for query in (said[-1], " ".join(said[-2:])):
            scores = dict(zip(cases["FACTS"], facts @ embed([query])[0], strict=True))
            assert abs(scores.pop(fact) - sorted(scores.values())[-3]) > 0.04, query


def test_the_capstone_leaves_an_app_and_keeps_the_learners_edits(course):
    app = course / "my_assistant" / "app.py"
    app.parent.mkdir()
    app.write_text("# my own work\n")
    run(solved(read(CAPSTONE)), course)
    assert 80 <= len(app.read_text("utf-8").splitlines()) <= 120
    assert undefined_or_unused_names(app) == ""
    assert [file.read_text() for file in app.parent.glob("app-*.py")] == ["# my own work\n"]


def test_the_postgres_cell(postgres, course):
    os.environ["LESSON_POSTGRES_URL"] = postgres.new_database()
    lesson = run(read("08-to-production.ipynb"), course)
    assert "✔ The same agent works on PostgreSQL" in printed(lesson.cells)


def with_model(name, model):
    lesson = read(name)
    for cell in lesson.cells:
        cell.source = cell.source.replace("use_model(None)", f"use_model({model!r})")
    return lesson


def test_the_switch_takes_a_providers_model(openai, course):
    openai.script = ["Hello.", "Who knows?"] * 10
    output = printed(run(with_model(LESSONS[0], "openai:gpt-6-luna"), course).cells)
    assert "ai: Who knows?" in output and "Your model did otherwise" in output


@pytest.mark.large_model
def test_the_embedded_model_chooses_its_own_tools(course):
    output = printed(run(with_model("02-tools.ipynb", "local"), course).cells)
    assert "ai: save_memory(" in output and "✔ The fact is in the store." in output
