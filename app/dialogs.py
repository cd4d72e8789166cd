"""The one open dialog. It is kept here, so that it stays open when the page is drawn again."""

import functools
import secrets
from collections.abc import Callable
from typing import Any, Concatenate, NoReturn, ParamSpec

import streamlit as st

from access import SignedOutError
from memory_tools import RemembrancerError
from safe_text import show_error

P = ParamSpec("P")


def dialog(
    title: str, **options: Any
) -> Callable[[Callable[Concatenate[str, P], None]], Callable[P, None]]:
    """Calling the function opens it. It is given a new key each time, to start its widgets anew."""

    def decorate(body: Callable[Concatenate[str, P], None]) -> Callable[P, None]:
        @st.dialog(title, on_dismiss=_drop, **options)
        @functools.wraps(body)
        def draw(*args: Any, **kwargs: Any) -> None:
            try:
                body(*args, **kwargs)
            except SignedOutError:
                close()
            except RemembrancerError as error:
                show_error(str(error))

        def open(*args: P.args, **kwargs: P.kwargs) -> None:
            drawing = functools.partial(draw, secrets.token_hex(4), *args, **kwargs)
            st.session_state["dialog"] = (st.query_params.to_dict(), drawing)

        return open

    return decorate


def show() -> None:
    place, draw = st.session_state.get("dialog", (None, None))
    if draw and place == st.query_params.to_dict():
        draw()
    else:
        _drop()


def close() -> NoReturn:
    _drop()
    st.rerun()


def _drop() -> None:
    st.session_state.pop("dialog", None)
