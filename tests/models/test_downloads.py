"""Model files, from a loopback stand-in for the hub."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from helpers import run_process
from memory_tools import Assistant, ModelError, SettingsError, reporting_to
from memory_tools.models.local.downloads import Published, cached, read_tensors

SIZE = 30_000_000


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        let_in = "owner/gated" in self.path and self.headers["Authorization"] == "Bearer hf_mine"
        self.send_response(200 if "owner/repo" in self.path or let_in else 404)
        self.send_header("X-Error-Code", "RepoNotFound")
        for name, value in {
            "ETag": '"abc"',
            "X-Repo-Commit": "0" * 40,
            "Content-Length": SIZE,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(bytes(SIZE))


@pytest.fixture
def hub(tmp_path):
    """For `run_process` only: the hub's client reads its address when it is imported."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        os.environ["REMEMBRANCER_CACHE"] = str(tmp_path / "cache")
        yield
        server.shutdown()


def test_a_download_states_its_size_and_a_bad_file_is_explained(hub):
    os.environ["REMEMBRANCER_MODEL"] = "local:owner/repo/model.gguf"
    done = run_process("ask", "Hi")
    assert "Downloading the chat model (30 MB): [####################] 100%" in done.stderr
    assert done.returncode == 1 and "not a GGUF model" in done.stderr


def test_the_hubs_token_works_from_a_file(hub, tmp_path):
    (tmp_path / ".env").write_text("HF_TOKEN=hf_mine")
    os.environ["REMEMBRANCER_MODEL"] = "local:owner/gated/model.gguf"
    assert "not a GGUF model" in run_process("ask", "Hi").stderr


def test_an_unknown_hub_file_is_explained(hub):
    os.environ["REMEMBRANCER_MODEL"] = "local:nobody/nothing/model.gguf"
    assert "HTTP 404" in run_process("ask", "Hi").stderr


@pytest.mark.parametrize(("fault", "seen"), [(KeyboardInterrupt,) * 2, (OSError, ModelError)])
def test_an_interrupted_build_leaves_no_half_model(tmp_path, fault, seen):
    def interrupted(_fetch, into):
        (into / "half").touch()
        raise fault

    folder = tmp_path / "cache" / "model"
    with pytest.raises(seen):
        cached(folder, Published("owner/repo"), "a model", interrupted)
    assert not folder.exists()
    cached(
        folder, Published("owner/repo"), "a model", lambda _fetch, into: (into / "whole").touch()
    )
    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert not list(folder.parent.glob("*.partial"))


def test_the_library_never_starts_the_large_download_unasked(tmp_path):
    os.environ["REMEMBRANCER_CACHE"] = str(tmp_path / "cache")
    with Assistant.open() as assistant, pytest.raises(SettingsError, match=r"6\.2 GB"):
        assistant.user("anna").ask("Hi")
    assert not (tmp_path / "cache").exists()


def test_weights_are_read_exactly(tmp_path):
    weights = np.arange(-6, 6, dtype="<f4").reshape(3, 4) / 8
    stored = {
        "BF16": (weights.view("<u4") >> 16).astype("<u2"),  # the upper half of a float32
        "F32": weights,
        "I64": np.arange(12),
    }
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for kind, numbers in stored.items():
        offsets = [len(data), len(data := data + numbers.tobytes())]
        header[kind] = {"dtype": kind, "shape": [3, 4], "data_offsets": offsets}
    text = json.dumps(header).encode()
    (file := tmp_path / "weights").write_bytes(len(text).to_bytes(8, "little") + text + data)
    read = {name: tensor.tolist() for name, tensor in read_tensors(file)}
    assert read == {"BF16": weights.tolist(), "F32": weights.tolist()}


def test_too_little_room_is_found_before_any_download(tmp_path):
    with pytest.raises(ModelError, match=r"needs 1000000\.0 GB in .* is free"):
        cached(tmp_path / "model", Published("owner/repo", space=1e15), "a model", pytest.fail)


def test_the_pinned_revision_is_fetched_and_two_bars_move_as_one(tmp_path, monkeypatch):
    def download(_repo, name, tqdm_class, revision, **_):
        written, received = tqdm_class(total=SIZE), tqdm_class(total=SIZE)  # as with Xet
        for bar in (received, received, written, received, written):
            bar.update(SIZE / 3)
        return f"{revision}/{name}"

    monkeypatch.setattr("memory_tools.models.local.downloads.hf_hub_download", download)
    shares, got = [], []
    with reporting_to(lambda _, share: shares.append(share)):
        model = Published("owner/repo", "abc")
        cached(tmp_path / "model", model, "it", lambda fetch, _: got.append(str(fetch("file"))))
    assert got == ["abc/file"] and shares == sorted(shares) and shares[-1] == 1
