"""The chat model that the settings name."""

from pathlib import Path

from langchain_core.language_models import BaseChatModel

from memory_tools.base.errors import SettingsError
from memory_tools.models import hosted
from memory_tools.models.local.downloads import cached
from memory_tools.settings import Settings


def open_chat_model(settings: Settings) -> BaseChatModel:
    if settings.needs_consent:
        raise SettingsError(
            "No chat model is set up. Set OPENAI_API_KEY, or allow the embedded model's 6.2 GB "
            "download with --yes or REMEMBRANCER_MODEL=local."
        )
    name = settings.chosen_model or "local"
    if name.partition(":")[0] != "local":
        return hosted.chat_model(settings)

    from memory_tools.models.local import llama  # slow to import, and not always needed
    from memory_tools.models.local.adapter import SmallChatModel

    return SmallChatModel(
        llama=llama.load(_gguf_file(name, settings), settings.cache), timeout=settings.timeout
    )


def download_embedded_model(settings: Settings) -> Path:
    """Fetch SmolLM3, unless it is there. It takes over from a SmolLM2 when the models next load."""
    from memory_tools.models.local import smollm

    return cached(settings.new_model_folder, smollm.REPO, "the chat model", smollm.convert)


def _gguf_file(name: str, settings: Settings) -> Path:
    wanted = name.partition(":")[2]
    if not wanted:
        if not settings.embedded_model_folder.exists():
            download_embedded_model(settings)
        return settings.embedded_model_folder / "model.gguf"
    path = Path(wanted).expanduser()
    if path.is_file():
        return path
    parts = wanted.split("/", 2)
    if len(parts) < 3 or path.suffix != ".gguf" or path.is_absolute() or wanted.startswith("."):
        raise SettingsError(
            f"REMEMBRANCER_MODEL names {wanted}, and there is no such file. After local: give "
            "the path of a GGUF file, or OWNER/REPOSITORY/FILE.gguf on Hugging Face."
        )
    folder = cached(
        settings.cache / wanted.replace("/", "--"),
        repo=f"{parts[0]}/{parts[1]}",
        what="the chat model",
        build=lambda fetch, into: fetch(parts[2]).resolve().rename(into / "model.gguf"),
    )
    return folder / "model.gguf"
