"""Long-term memory for LangChain agents: three tools, a middleware, and an assistant built on them.

The public names are listed in __init__.pyi. Each is imported on first use, because LangChain takes
seconds to import and `remembrancer --help` should not.
"""

import logging

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

logging.getLogger(__name__).addHandler(logging.NullHandler())
