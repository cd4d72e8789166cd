"""Choosing the chat model: the first screen, and the page to change it later."""

import time

import streamlit as st

import background
import connect_form
import session
from memory_tools import EMBEDDED_MODEL_NOTICE, InUse, User, connect, load_settings, model_in_use
from memory_tools.serve import sign_in
from safe_text import literal, show_error


def ready() -> bool:
    """Whether the chat can be shown. If not, this shows what has to happen first."""
    in_use = model_in_use()
    if not in_use.model:
        st.title("Welcome to Remembrancer", anchor=False)
        st.caption("An assistant that remembers you. First, choose the model that it talks with.")
        _choices(in_use)
        return False
    loading = background.loading_models()
    if loading.task and not loading.done:
        st.title("Getting ready", anchor=False)
        st.caption("This happens once. It is safe to close the app and come back.")
        background.follow(loading)
        return False
    if loading.error:
        with st.container():
            show_error(loading.error)
            with st.container(horizontal=True):
                st.button("Try again", on_click=background.loading_models.clear)
                link()
    return True


def link() -> None:
    st.button("Check the model", on_click=lambda: session.go(session.user().id, page="model"))


def show(user: User) -> None:
    settings, in_use = load_settings(), model_in_use()
    st.title("Model", anchor=False)
    if in_use.model:
        name = "the embedded model" if settings.uses_embedded_model else literal(in_use.model)
        st.markdown(f"You are talking to **{name}**. {_destinations(in_use)}")
    if settings.uses_embedded_model and settings.has_old_model and not sign_in.required():
        st.info("You have SmolLM2. SmolLM3 understands much more, and speaks more languages.")
        st.button(
            "Download SmolLM3 (6.2 GB; keeps 1.9 GB)", on_click=_start_chatting, args=[None, True]
        )
    if in_use.model and settings.uses_embedded_model:
        st.caption(EMBEDDED_MODEL_NOTICE)
    _choices(in_use)


def _destinations(in_use: InUse) -> str:
    chat, embedder = in_use.messages_go_to, in_use.embedder_host
    said = [f"Your messages and memories go to **{literal(chat)}**."] if chat else []
    said += [f"All that you write goes to **{literal(embedder)}** for search."] if embedder else []
    return " ".join(said) or "Nothing leaves this computer."


def _choices(in_use: InUse) -> None:
    if sign_in.required():  # the model is everyone's, so no one user may change it
        st.caption("Whoever runs this app chooses the model, with `REMEMBRANCER_MODEL` or a key.")
        return
    if in_use.overruled_by:
        st.info(
            f"It is set by {literal(in_use.overruled_by)}. Remove that and restart to choose here."
        )
        return
    with st.container(border=True):
        connect_form.show(in_use.connection, on_connected=_start_chatting)
    with st.container(border=True):
        st.subheader("The embedded model", anchor=False)
        downloaded = load_settings().embedded_model_folder.exists()
        st.caption(
            "It needs no key, and runs on this computer. It is small, so it is slow and sometimes "
            "wrong. Tested in English, French and Russian. "
            + ("Already downloaded." if downloaded else "Downloads 6.2 GB once; keeps 1.9 GB.")
        )
        st.button("Use the embedded model", on_click=_use_embedded)


def _use_embedded() -> None:
    with session.reporting_errors():
        _start_chatting(connect(None))


def _start_chatting(warning: str | None, new_model: bool = False) -> None:
    background.loading_models.clear()
    loading, deadline = background.loading_models(new_model), time.monotonic() + 3
    while not (loading.task or loading.done) and time.monotonic() < deadline:
        time.sleep(0.1)  # long enough to learn whether there is a download to show
    if warning:
        st.session_state["error"] = warning
    session.go(session.user().id)
