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


class Published(NamedTuple):
    repo: str
    revision: str | None = None
    """The commit that our converter was tested with. None is the newest."""
    space: float = 0
    """The bytes that its download and its conversion need together, if we know."""


class Hub(NamedTuple):
    """How to reach Hugging Face. What is None is left to its library."""

    token: str | None = None
    endpoint: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.variable("HF_TOKEN") or None, settings.variable("HF_ENDPOINT") or None)


def cached(
    folder: Path,
    model: Published,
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
                arrived = sum(file.lstat().st_size for file in work.rglob("*"))
                _require_space(model.space - arrived, work, what)
                fetch = partial(_fetch, hub or Hub(), model, what, work / "hub")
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


def _fetch(hub: Hub, model: Published, what: str, into: Path, name: str) -> Path:
    report, furthest = progress.reporter(), 0.0

    class Bar(tqdm):  # type: ignore[type-arg]
        """The hub reports to tqdm bars, with Xet to two at once. These pass the news on."""

        def __init__(self, **options: Any) -> None:
            total, initial = options.get("total"), options.get("initial", 0)
            super().__init__(total=total, initial=initial, file=io.StringIO())
            self.size = total or 0
            _require_space(self.size - initial, into.parent, what)

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.n += n or 0
            if self.size > 20e6:
                furthest = max(furthest, min(self.n / self.size, 1))
                report(f"Downloading {what} ({_size(self.size)})", furthest)

    where: dict[str, Any] = {"revision": model.revision, "cache_dir": into, **hub._asdict()}
    try:
        return Path(hf_hub_download(model.repo, name, tqdm_class=Bar, **where))
    except HfHubHTTPError as error:
        raise ModelError(
            f"Hugging Face did not give us {model.repo}/{name} (HTTP "
            f"{error.response.status_code}). Check the name; a gated model also needs HF_TOKEN."
        ) from error


def _require_space(needed: float, work: Path, what: str) -> None:
    if (free := shutil.disk_usage(work).free) < needed:
        raise ModelError(
            f"Downloading {what} needs {_size(needed)} in {work.parent}, and {_size(free)} is "
            "free. Make room, or set REMEMBRANCER_CACHE to a folder on another disk."
        )


def _size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
