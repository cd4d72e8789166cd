"""Connecting a provider or a server of one's own."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from memory_tools import (
    HOSTED_MODEL,
    PROVIDERS,
    Connection,
    RemembrancerError,
    connect,
    list_models,
    load_settings,
)
from safe_text import literal, show_error


def show(current: Connection | None, on_connected: Callable[[str | None], None]) -> None:
    st.subheader("A provider, or your own server", anchor=False)
    names = list(PROVIDERS)
    provider = st.selectbox(
        "Provider",
        names,
        names.index(current.provider) if current else 0,
        format_func=lambda name: PROVIDERS[name].label,
        key="provider",
    )
    kept = Connection.from_environment(provider)
    usual = HOSTED_MODEL.partition(":")[2] if provider == "openai" else None
    model = current.model if current and current.provider == provider else usual
    # A form, so that what is typed and the click that follows arrive together.
    with st.form(f"connect_{provider}", border=False, enter_to_submit=False):
        to = _where(kept)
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
            tokens = st.number_input(hint, 1_000, value=load_settings().context_tokens, step=1_000)
        connecting = st.form_submit_button("Try it and connect", type="primary")
    try:
        if listing:
            st.session_state[f"models_{provider}"] = list_models(to)
            st.rerun()
        if connecting:
            with st.spinner(f"Trying a short chat with {literal(to.host)}"):
                warning = connect(replace(to, model=chosen or ""), tokens)
            on_connected(warning)
            st.rerun()
    except RemembrancerError as error:
        show_error(f"{error} Nothing was changed.")
    st.caption("Your messages and memories will go there. The key is kept in your data folder.")


def _where(kept: Connection) -> Connection:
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
