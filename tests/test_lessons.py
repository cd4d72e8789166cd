"""Runs each lesson. A claim that has stopped being true raises, and so fails its test."""

import copy
import os
import re

import nbformat
import pytest
from nbclient import NotebookClient

from helpers import ROOT

FOLDER = ROOT / "notebooks"
LESSONS = sorted(path.name for path in FOLDER.glob("*.ipynb"))


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def printed(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)


def run(notebook):
    return printed(NotebookClient(notebook, resources={"metadata": {"path": FOLDER}}).execute())


@pytest.mark.parametrize("name", LESSONS)
def test_it_runs_as_given_and_with_its_solutions(name, home):
    lesson = nbformat.read(FOLDER / name, as_version=4)
    solved = copy.deepcopy(lesson)
    for exercise, solution in zip(
        tagged(solved, "exercise"), tagged(solved, "solution"), strict=True
    ):
        exercise.source = re.search(r"```python\n(.*)```", solution.source, re.DOTALL)[1]
    as_given = run(lesson)
    assert as_given.count("Not yet.") == 2 and "Warning" not in as_given
    assert run(solved).count("✔ Solved.") == 2
    assert not home.exists()


@pytest.mark.parametrize("name", LESSONS)
def test_it_reads_well_as_committed(name):
    lesson = nbformat.read(FOLDER / name, as_version=4)
    assert "✔" in printed(lesson)
    assert not re.search(r"/(tmp|home|root|Users)/|Downloading|Warning", printed(lesson))
    for link in re.findall(
        r"\]\((.+?)\)",
        "".join(cell.source for cell in lesson.cells if cell.cell_type == "markdown"),
    ):
        assert (FOLDER / link).exists(), link


def test_the_postgres_cell(postgres):
    os.environ["LESSON_POSTGRES_URL"] = postgres.new_database()
    assert "✔ The same code works on PostgreSQL" in run(nbformat.read(FOLDER / LESSONS[-1], 4))
