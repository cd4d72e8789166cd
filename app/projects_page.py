"""Projects, which keep memories and chats apart; and the picker and the dialog to move things."""

from collections.abc import Callable

import streamlit as st

import dialogs
import groups_section
import session
from memory_tools import Memory, Project, User, limits
from memory_tools.base.receipt import counted
from safe_text import literal, show_note

_OUTSIDE = "No project"


def show(user: User) -> None:
    st.title("Projects and groups", anchor=False)
    st.subheader("Projects", anchor=False)
    st.caption(
        "Each has its own memories, chats and instructions, and reads your general memories."
    )
    box = ("new_project", "New project", "A name, such as “Novel”", limits.MAX_NAME)
    session.one_line_form(*box, "Make it", clears=True, type="primary", on_click=_make, args=[user])
    for project in user.projects.all():
        with st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center"):
            with st.container():
                show_note("", "link", (project.name, session.url(user.id, project=project.id)))
            name, id = project.name, project.id
            session.icon_button("Rename", name, "edit", f"rename_{id}", _rename, user, project)
            session.icon_button("Delete", name, "delete", f"delete_{id}", _delete, user, project)
    groups_section.show(user)


def picker(user: User) -> None:
    """For the sidebar. A person with no projects does not see it."""
    if not (names := dict(user.projects.all())):
        return

    def go() -> None:
        session.go(user.id, project=st.session_state["project"], page=st.query_params.get("page"))

    st.session_state["project"] = st.query_params.get("project", "")
    st.selectbox(
        "Project",
        ["", *names],
        format_func=lambda id: names.get(id, _OUTSIDE),
        key="project",
        on_change=go,
    )


def where(user: User, memory: Memory) -> str:
    """Where a memory lives, if there is more than one place that it could."""
    if memory.group:
        by = f" by {memory.shared_by}" if memory.shared_by else ""
        return f"shared{by} with {memory.group}"
    if not (project := user.current_project):
        return ""
    return f"in {project.name}" if memory.project else "general"


@dialogs.dialog("Move this chat")
def move_chat(key: str, user: User, thread: str) -> None:
    def move(to: str | None) -> None:
        user.move_chat(thread, to)
        session.go(user.id, project=user.projects.named(to).id if to else None, thread=thread)

    st.caption("The memories that were learned in it stay here. Move those on the Memories page.")
    _destinations(key, user, move)


@dialogs.dialog("Move or share this memory")
def move_or_share(key: str, user: User, memory: Memory) -> None:
    st.text(memory.fact)
    _destinations(key, user, lambda to: user.move_memory(memory.id, to))
    for number, group in enumerate(dict.fromkeys([*user.groups, *memory.shared_with])):
        is_shared = group in memory.shared_with
        label = f"{'Take back from' if is_shared else 'Share with'} {literal(group)}"
        if st.button(label, f"{key}_group_{number}", icon=":material/group:"):
            (user.unshare if is_shared else user.share)(memory.id, group)
            session.tell("Taken back." if is_shared else "Shared.")
            dialogs.close()


def _destinations(key: str, user: User, move: Callable[[str | None], object]) -> None:
    here, names = user.current_project, dict(user.projects.all())
    if others := [id for id in ["", *names] if id != (here.id if here else "")]:
        with st.container(horizontal=True, wrap=False, vertical_alignment="bottom"):
            to = st.selectbox("To", others, format_func=lambda id: names.get(id, _OUTSIDE), key=key)
            if st.button("Move", type="primary"):
                move(names.get(to))
                session.tell("Moved.")
                dialogs.close()


def _make(user: User) -> None:
    with session.reporting_errors():
        session.go(user.id, project=user.projects.open(st.session_state["new_project"]).id)


@dialogs.dialog("Rename this project")
def _rename(key: str, user: User, project: Project) -> None:
    with st.form(key, border=False):
        name = st.text_input("Name", project.name, limits.MAX_NAME, f"{key}_name")
        if st.form_submit_button("Rename", type="primary"):
            user.projects.rename(user.projects.get(project.id).name, name)
            dialogs.close()


@dialogs.dialog("Delete this project?")
def _delete(key: str, user: User, project: Project) -> None:
    inside, name = user.within(project.id), user.projects.get(project.id).name
    memories = counted(len(inside.memories.all(include_expired=True)), "memory", "memories")
    chats = counted(len(inside.threads.all()), "chat")
    st.markdown(f"**{literal(name)}** goes, with its instructions, {memories} and {chats}.")
    st.caption("It cannot be undone. To keep something, move it out first.")
    if st.button("Delete project", key, type="primary"):
        session.tell(f"Erased {user.delete_project(name)}.")
        session.go(user.id, project=None, page="projects")
        dialogs.close()
