"""Choosing the chat model: the first screen, and the page to change it later."""

import os
import time

import streamlit as st

import background
import session
from memory_tools import (
    EMBEDDED_MODEL_NOTICE,
    HOSTED_MODEL,
    Settings,
    User,
    checked_key,
    load_settings,
    save_variable,
)
from memory_tools.serve import sign_in
from safe_text import literal, show_error


def ready() -> bool:
    """Whether the chat can be shown. If not, this shows what has to happen first."""
    settings = load_settings()
    if not (settings.chosen_model or settings.allow_download):
        st.title("Welcome to Remembrancer", anchor=False)
        st.caption("An assistant that remembers you. First, choose the model that it talks with.")
        _choices(settings)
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
            st.button("Try again", on_click=background.loading_models.clear)
    return True


def show(user: User) -> None:
    settings = load_settings()
    st.title("Model", anchor=False)
    if settings.chosen_model or settings.allow_download:
        name = (
            "the embedded model"
            if settings.uses_embedded_model
            else literal(str(settings.chosen_model))
        )
        st.markdown(f"You are talking to **{name}**.")
    if settings.uses_embedded_model and settings.has_old_model and not sign_in.required():
        st.info("You have SmolLM2. SmolLM3 understands much more, and speaks more languages.")
        st.button("Download SmolLM3 (6.2 GB; keeps 1.9 GB)", on_click=_use_new_model)
    if settings.model:
        if settings.uses_embedded_model:
            st.caption(EMBEDDED_MODEL_NOTICE)
        st.caption("It is set by `REMEMBRANCER_MODEL`. Change that setting and restart to switch.")
    else:
        _choices(settings)


def _choices(settings: Settings) -> None:
    if sign_in.required():  # the model is everyone's, so no one user may change it
        st.caption("Whoever runs this app chooses the model, with `REMEMBRANCER_MODEL` or a key.")
        return
    hosted, embedded = st.columns(2, border=True)
    with hosted, st.form("key_form", border=False):
        st.subheader("OpenAI", anchor=False)
        st.caption(
            f"Quick and capable, in any language ({HOSTED_MODEL.partition(':')[2]}). Your messages "
            "and memories are sent to OpenAI. The key is kept in your data folder."
        )
        st.text_input("API key", key="api_key", type="password", autocomplete="off")
        st.form_submit_button("Use this key", type="primary", on_click=_use_key, args=[settings])
    with embedded:
        st.subheader("Embedded", anchor=False)
        st.caption(
            "Needs no key, and nothing leaves this computer. It is small, so it is slow and "
            "sometimes wrong. Tested in English, French and Russian."
        )
        downloaded = settings.embedded_model_folder.exists()
        st.caption("Already downloaded." if downloaded else "Downloads 6.2 GB once; keeps 1.9 GB.")
        st.button("Use the embedded model", on_click=_use_embedded, args=[settings])
    st.caption("For Ollama, Anthropic and others, set `REMEMBRANCER_MODEL`: see docs/models.md.")


def _use_key(settings: Settings) -> None:
    with session.reporting_errors():
        save_variable(settings.home, "OPENAI_API_KEY", checked_key(st.session_state["api_key"]))
        _start_chatting()


def _use_embedded(settings: Settings) -> None:
    with session.reporting_errors():
        save_variable(settings.home, "REMEMBRANCER_ALLOW_DOWNLOAD", "true")
        if os.environ.get("OPENAI_API_KEY"):
            save_variable(settings.home, "OPENAI_API_KEY", None)
        _start_chatting()


def _use_new_model() -> None:
    _start_chatting(new_model=True)


def _start_chatting(*, new_model: bool = False) -> None:
    background.loading_models.clear()
    loading, deadline = background.loading_models(new_model), time.monotonic() + 3
    while not (loading.task or loading.done) and time.monotonic() < deadline:
        time.sleep(0.1)  # long enough to learn whether there is a download to show
    session.go(session.user().id)
