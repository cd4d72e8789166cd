"""Model files: fetched from Hugging Face once, converted, and kept in the cache folder."""

import io
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import gguf
import numpy as np
from filelock import FileLock
from gguf.utility import SafetensorsLocal
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError
from numpy.typing import NDArray
from tqdm import tqdm

from memory_tools.base import progress
from memory_tools.base.errors import ModelError, RemembrancerError, describe
from memory_tools.settings import Settings

Fetch = Callable[[str], Path]
"""Downloads one file of the model's repository."""


class Hub(NamedTuple):
    """How to reach Hugging Face. What is None is left to its library."""

    token: str | None = None
    endpoint: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.variable("HF_TOKEN") or None, settings.variable("HF_ENDPOINT") or None)


def cached(
    folder: Path,
    repo: str,
    what: str,
    build: Callable[[Fetch, Path], object],
    hub: Hub | None = None,
) -> Path:
    """Return `folder`, first having `build` fill it if it does not exist.

    It appears by one rename, so an interrupted download or conversion leaves no half of a model.
    Whole files that were downloaded wait for the next attempt and are deleted after it.
    """
    if folder.exists():
        return folder
    work = folder.with_name(f"{folder.name}.partial")
    try:
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not folder.exists():
                shutil.rmtree(work / "built", ignore_errors=True)
                (work / "built").mkdir(parents=True)
                fetch = partial(_fetch, hub or Hub(), repo, what, work / "hub")
                build(fetch, work / "built")
                (work / "built").rename(folder)
                shutil.rmtree(work, ignore_errors=True)
    except RemembrancerError:
        raise
    except Exception as error:  # the network, the disk or a converter
        raise ModelError(
            f"Cannot prepare {what} in {folder.parent}: {describe(error)}. Check the free space "
            "there and your connection to huggingface.co, then try again."
        ) from error
    return folder


def read_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """The weights in a safetensors file, one at a time, so that a large model fits in memory."""
    for name, tensor in SafetensorsLocal(path).tensors.items():
        if tensor.dtype in ("F32", "F16", "BF16"):  # any other is a table of positions
            numbers = gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType[tensor.dtype])
            yield name, np.array(numbers).reshape(tensor.shape)  # a copy, as the file will go


def _fetch(hub: Hub, repo: str, what: str, into: Path, name: str) -> Path:
    report = progress.reporter()

    class Bar(tqdm):  # type: ignore[type-arg]
        """The hub reports to a tqdm bar. This one draws nothing and passes the news on."""

        def __init__(self, **options: Any) -> None:
            total, initial = options.get("total"), options.get("initial", 0)
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total and self.total > 20e6:
                report(f"Downloading {what} ({_size(self.total)})", min(self.n / self.total, 1))

    try:
        path = hf_hub_download(
            repo, name, cache_dir=into, tqdm_class=Bar, token=hub.token, endpoint=hub.endpoint
        )
    except HfHubHTTPError as error:
        raise ModelError(
            f"Hugging Face did not give us {repo}/{name} (HTTP {error.response.status_code}). "
            "Check the name; a gated model also needs HF_TOKEN."
        ) from error
    return Path(path)


def _size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
