"""The chat model that the settings name."""

from pathlib import Path

from langchain_core.language_models import BaseChatModel

from memory_tools.base.errors import SettingsError
from memory_tools.models import hosted
from memory_tools.settings import Settings

SMALL_MODEL_NOTICE = (
    "The embedded model is small and speaks only English, so expect slow and sometimes wrong "
    "answers. For a better one, set OPENAI_API_KEY or REMEMBRANCER_MODEL."
)


def is_small(settings: Settings) -> bool:
    return settings.chosen_model in (None, "local")


def smollm_folder(settings: Settings) -> Path:
    return settings.cache / "smollm2-1.7b-instruct-q8"


def needs_consent(settings: Settings) -> bool:
    """Whether chatting would start a large download that nobody has asked for."""
    return not (
        settings.chosen_model or settings.allow_download or smollm_folder(settings).exists()
    )


def open_chat_model(settings: Settings) -> BaseChatModel:
    if needs_consent(settings):
        raise SettingsError(
            "No chat model is set up. Set OPENAI_API_KEY, or allow the embedded model's 3.4 GB "
            "download with --yes or REMEMBRANCER_MODEL=local."
        )
    name = settings.chosen_model or "local"
    if name.partition(":")[0] != "local":
        return hosted.chat_model(name, settings.timeout)

    from memory_tools.models.local import llama  # slow to import, and not always needed
    from memory_tools.models.local.adapter import SmallChatModel

    return SmallChatModel(
        llama=llama.load(_gguf_file(name, settings), settings.cache), timeout=settings.timeout
    )


def _gguf_file(name: str, settings: Settings) -> Path:
    from memory_tools.models.local import smollm
    from memory_tools.models.local.downloads import cached

    wanted = name.partition(":")[2]
    if not wanted:
        folder = cached(smollm_folder(settings), smollm.REPO, "the chat model", smollm.convert)
        return folder / "model.gguf"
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
