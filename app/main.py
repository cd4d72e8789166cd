"""The web app. Streamlit runs this file from the top after every click."""

from pathlib import Path

import streamlit as st

import access
import chat_box
import chat_page
import dialogs
import memories_page
import model_page
import projects_page
import review_page
import session
import sidebar
import transfer_page
import welcome
from memory_tools import RemembrancerError
from memory_tools.serve import sign_in
from safe_text import show_error

PAGES = {
    "chat": chat_page.show,
    "temporary": chat_page.show_temporary,
    "memories": memories_page.show,
    "projects": projects_page.show,
    "review": review_page.show,
    "transfer": transfer_page.show,
    "model": model_page.show,
}

st.set_page_config("Remembrancer", page_icon=session.FOLDER / "icon.svg")
st.html(session.FOLDER / "style.css")
with st.container(key="script"):
    katex = next(Path(st.__file__).parent.glob("static/static/js/katex.*.js")).name
    script = (session.FOLDER / "page.js").read_text("utf-8").replace("KATEX_FILE", katex)
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)

try:
    user = session.user()
    if sign_in.required():
        with st.container(key="watch"):
            access.watch(user)
        st.query_params.pop("sign_in", None)
    model_page.tell_of_switch(user)
    if session.page() != "temporary":
        st.session_state.pop("temporary", None)
        chat_box.drop_files("temporary")
    if session.page() != "transfer":
        st.session_state.pop("preview", None)  # it holds a whole file
    with st.sidebar:
        sidebar.show(user)
    with st.container():
        session.show_notices()
        transfer_page.show_if_importing(user)
    PAGES.get(session.page(), chat_page.show)(user)
    dialogs.show()
except access.SignedOutError as ended:
    st.session_state.clear()
    welcome.show_sign_in(str(ended))
except RemembrancerError as error:
    show_error(str(error))
    st.button("Start again", on_click=st.query_params.clear)
