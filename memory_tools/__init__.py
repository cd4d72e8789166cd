"""Long-term memory for LangChain agents: three tools, a middleware, and an assistant built on them.

The public names are listed in __init__.pyi. Each is imported on first use, because LangChain takes
seconds to import and `remembrancer --help` should not.
"""

import logging

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    try:
        return _load(name)
    except ModuleNotFoundError as error:
        if not str(error.name).startswith(f"{__name__}."):
            raise
        raise ImportError(
            f"{name} is not in remembrancer-slim. For the full install, run `pip uninstall "
            "remembrancer-slim`, and then `pip install .` in a clone of the repository."
        ) from None


logging.getLogger(__name__).addHandler(logging.NullHandler())
