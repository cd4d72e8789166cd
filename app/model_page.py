"""Choosing the chat model: the first screen, and the page to change it later."""

from dataclasses import replace

import streamlit as st

import background
import session
from memory_tools import (
    PROVIDERS,
    Connection,
    InUse,
    RemembrancerError,
    User,
    connect,
    list_models,
    model_in_use,
)
from memory_tools.serve import sign_in
from memory_tools.settings import EMBEDDED_MODEL_NOTICE, HOSTED_MODEL
from safe_text import literal, show_error

_LOADING, _SWITCHING = ("models",), ("switch",)


def ready() -> bool:
    """Whether the chat can be shown. If not, this shows what has to happen first."""
    in_use = model_in_use(session.settings())
    if not in_use.model:
        st.title("Welcome to Remembrancer", anchor=False)
        st.caption("An assistant that remembers you. First, choose the model that it talks with.")
        _choices(in_use)
        return False
    loading = _loading()
    if loading.task and not loading.done:
        st.title("Getting ready", anchor=False)
        st.caption("This happens once. It is safe to close the app and come back.")
        background.follow(loading)
        return False
    if loading.error:
        with st.container():
            show_error(loading.error)
            with st.container(horizontal=True):
                st.button("Try again", on_click=_load_anew)
                link()
    return True


def _loading() -> background.Job:
    """The job that starts the models. The first call starts it."""
    assistant, started = session.assistant(), background.jobs().get(_LOADING)
    return started or background.start(_LOADING, lambda _: assistant.load_models())


def _load_anew() -> None:
    background.jobs().pop(_LOADING, None)


def link() -> None:
    st.button("Check the model", on_click=lambda: session.go(session.user().id, page="model"))


def show(user: User) -> None:
    settings = session.settings()
    in_use = model_in_use(settings)
    st.title("Model", anchor=False)
    if in_use.model:
        name = "the embedded model" if settings.uses_embedded_model else literal(in_use.model)
        st.markdown(f"You are talking to **{name}**. {_destinations(in_use)}")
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
        _connect_form(in_use.connection)
        _show_switch()
    with st.container(border=True):
        st.subheader("The embedded model", anchor=False)
        downloaded = session.settings().embedded_model_folder.exists()
        st.caption(
            "It needs no key, and runs on this computer. It is small, so it is slow and sometimes "
            "wrong. It takes notes in seven languages. "
            + ("Already downloaded." if downloaded else "Downloads 6.2 GB once; keeps 1.9 GB.")
        )
        st.button("Use the embedded model", on_click=_switch, args=[None], disabled=_is_trying())


def _connect_form(current: Connection | None) -> None:
    st.subheader("A provider, or your own server", anchor=False)
    names = list(PROVIDERS)
    provider = st.selectbox(
        "Provider",
        names,
        names.index(current.provider) if current else 0,
        format_func=lambda name: PROVIDERS[name].label,
        key="provider",
    )
    settings = session.settings()
    try:
        kept = Connection.from_environment(provider, settings=settings)
    except RemembrancerError as error:
        show_error(str(error))
        return
    usual = HOSTED_MODEL.partition(":")[2] if provider == "openai" else None
    model = current.model if current and current.provider == provider else usual
    # A form, so that what is typed and the click that follows arrive together.
    with st.form(f"connect_{provider}", border=False, enter_to_submit=False):
        to = _address_and_key(kept)
        listed: list[str] = st.session_state.get(f"models_{provider}", [])
        with st.container(horizontal=True, vertical_alignment="bottom"):
            options = list(dict.fromkeys([*filter(None, [model]), *listed]))
            chosen = st.selectbox(
                "Model" if kept.about.listing else "Deployment",
                options,
                placeholder="Type its name",
                accept_new_options=True,
            )
            listing = kept.about.listing and st.form_submit_button("List the models")
        with st.expander("Context size", type="compact"):
            hint = "Tokens that the model can read. Lower it for a small model on your own server."
            tokens = st.number_input(hint, 1_000, value=settings.context_tokens, step=1_000)
        connecting = st.form_submit_button(
            "Try it and connect", type="primary", disabled=_is_trying()
        )
    try:
        if listing:
            st.session_state[f"models_{provider}"] = list_models(to)
            st.rerun()
        if connecting:
            _switch(replace(to, model=chosen or ""), tokens)
            st.rerun()
    except RemembrancerError as error:
        show_error(f"{error} Nothing was changed.")
    st.caption("Your messages and memories will go there. The key is kept in your data folder.")


def _address_and_key(kept: Connection) -> Connection:
    left, right = st.columns(2)
    address = left.text_input("Address", kept.url, placeholder="http://localhost:8080/v1")
    key = right.text_input(
        "API key",
        key=f"api_key_{kept.provider}",
        type="password",
        autocomplete="off",
        placeholder="The one that is kept" if kept.key else "None" if kept.about.keyless else "",
    )
    to = Connection(kept.provider, "", address, key.strip())
    # A key that is kept goes only to the address that it was kept for.
    return replace(to, key=kept.key) if not to.key and to.url == kept.url else to


def _switch(to: Connection | None, tokens: int | None = None) -> None:
    """In the background, so that it happens whole though the person leaves the page."""
    if _is_trying():
        return
    assistant = session.assistant()

    def switch(job: background.Job) -> None:
        job.result = connect(to, tokens, assistant.settings, stop=job.stopping)
        loading = background.start(_LOADING, lambda _: assistant.load_models())
        for _ in range(30):  # long enough to learn whether there is a download to show
            if loading.ended.wait(0.1) or loading.task:
                break

    task = f"Trying a short chat with {to.host}" if to else "Switching"
    background.start(_SWITCHING, switch, background.Job(task=task))


def _is_trying() -> bool:
    job = background.jobs().get(_SWITCHING)
    return bool(job and not job.done)


def _show_switch() -> None:
    if (job := background.jobs().get(_SWITCHING)) and not job.done:
        background.follow(job)
        st.button("Cancel", "cancel", on_click=job.stopping.set)
    elif job:
        st.rerun()  # it has ended since the page began


def tell_of_switch(user: User) -> None:
    """On whichever page the person is, once it has ended."""
    if not (job := background.jobs().get(_SWITCHING)) or not job.done:
        return
    background.jobs().pop(_SWITCHING, None)
    if job.error or job.result:
        st.session_state["error"] = job.result or f"{job.error} Nothing was changed."
    if not job.error:
        session.tell(f"Connected to {model_in_use(session.settings()).model}.")
        if session.page() == "model":
            session.go(user.id)
