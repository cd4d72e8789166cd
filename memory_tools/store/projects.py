"""The list of a person's projects. What is in each has a namespace of its own."""

import secrets
from contextlib import AbstractContextManager
from typing import NamedTuple

from memory_tools.base.errors import InputError, NotFoundError
from memory_tools.base.limits import MAX_NAME, MAX_PROJECTS, checked
from memory_tools.context import Context, within
from memory_tools.store.store import FORMAT, Store, readable


class Project(NamedTuple):
    id: str
    name: str


class Projects:
    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._namespace = store, store.namespace(within(owner), "projects")

    def all(self) -> list[Project]:
        """By name."""
        items = self._store.items(self._namespace)
        found = (Project(item.key, readable(item.value)["name"]) for item in items)
        return sorted(found, key=lambda project: (project.name.casefold(), project.name))

    def ids(self) -> list[str]:
        """Those of all of a person's places: first "", for what is outside any project."""
        return ["", *(project.id for project in self.all())]

    def find(self, name: str) -> Project | None:
        name = _tidy(name)
        return next((project for project in self.all() if project.name == name), None)

    def named(self, name: str) -> Project:
        if project := self.find(name):
            return project
        raise NotFoundError(f"There is no project {name!r}. List the projects to see their names.")

    def get(self, id: str) -> Project:
        if item := self._store.get(self._namespace, id):
            return Project(id, readable(item.value)["name"])
        raise NotFoundError("That project has been deleted. Pick another, or make a new one.")

    def open(self, name: str) -> Project:
        """The one with this name, which is made if there is none."""
        if project := self.find(name):
            return project
        with self._lock():
            if len(self.all()) >= MAX_PROJECTS:
                raise InputError(
                    f"You have the limit of {MAX_PROJECTS} projects. Delete one first."
                )
            return self.find(name) or self._put(Project(secrets.token_hex(6), _tidy(name)))

    def rename(self, name: str, to: str) -> Project:
        with self._lock():
            project = self.named(name)
            if self.find(to) not in (None, project):
                raise InputError("Another project has that name. Choose a different one.")
            return self._put(Project(project.id, _tidy(to)))

    def unlist(self, id: str) -> None:
        """The last step of erasing one."""
        with self._lock():
            self._store.delete(self._namespace, id)

    def _put(self, project: Project) -> Project:
        value = {"v": FORMAT, "name": project.name}
        self._store.put(self._namespace, project.id, value, index=False)
        return project

    def _lock(self) -> AbstractContextManager[None]:
        busy = "Another process is changing your projects. Try again in a moment."
        return self._store.lock(self._namespace, wait=10, busy=busy)


def _tidy(name: str) -> str:
    return " ".join(checked(name, "project's name", MAX_NAME).split())
