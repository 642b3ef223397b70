"""Local models, on a real llama-server. The hub's GGUF repositories are played by a stand-in."""

import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
import pytest

import scwrap
from scwrap._local import serve
from scwrap._local.hub import choose_gguf
from scwrap._local.install import llama_server
from scwrap._local.models import locate

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PRELUDE = f"""
import os, signal, sys, time
from scwrap._local import serve
from scwrap._local.models import locate
SMALL = {SMALL!r}
signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs inherit it ignored.
"""


@pytest.fixture(scope="module")
def model():
    """The small model's file, with llama-server installed: the cache is warm from here on."""
    llama_server()
    return locate(SMALL)()


@pytest.fixture
def program(model):
    """Start Python on some code in its own process group, as a shell would."""
    with ExitStack() as stack:

        def start(code, **env):
            process = subprocess.Popen(
                [sys.executable, "-W", "error", "-c", PRELUDE + textwrap.dedent(code)],
                env=os.environ | {name: str(value) for name, value in env.items()},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def fake_server(tmp_path):
    """Write a script named llama-server, and return a PATH that finds it."""

    def write(body):
        script = tmp_path / "bin" / "llama-server"
        script.parent.mkdir()
        script.write_text(f"#!{sys.executable}\nimport os, socket, sys, time\n{body}\n")
        script.chmod(0o755)
        return str(script.parent)

    return write


class Hub(BaseHTTPRequestHandler):
    """The two routes that a download uses, for the repository `acme/tiny`."""

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        if path == "/api/models/acme/tiny":
            siblings = [{"rfilename": name} for name in hub.files]
            self.reply(json.dumps({"id": "acme/tiny", "sha": "a" * 40, "siblings": siblings}))
        elif path.startswith("/acme/tiny/resolve/"):
            name = path.split("/", 5)[5]
            if self.command == "GET":
                hub.downloads.append(name)
            self.reply(hub.files[name], hold=hub.flowing)
        else:
            code = "GatedRepo" if path.endswith("gated") else "RepoNotFound"
            self.reply("{}", 401, error=code)

    do_HEAD = do_GET

    def reply(self, body, status=200, error="", hold=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body[:4096]).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:6])
            if hold:
                hold.wait()
            self.wfile.write(body[6:])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.handle_error = lambda *_: None  # Some tests kill the client in mid-reply.
        hub.files = {"tiny-Q4_K_M.gguf": b"GGUF and then some weights"}
        hub.downloads = []
        hub.flowing = threading.Event()
        hub.flowing.set()
        hub.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": tmp_path / "hf",
            "HF_TOKEN": "dummy",
            "SCWRAP_CACHE": tmp_path / "cache",
            "PATH": llama_server().parent,
        }
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.flowing.set()
        hub.shutdown()


@pytest.fixture
def dead_url():
    """A loopback address at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def request(server, path):
    return httpx.get(server.url + path, headers={"Authorization": f"Bearer {server.api_key}"})


def listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url.strip()).port)) == 0


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def output(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return out.strip()


def failure(process):
    """The last line of the traceback."""
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (1, "")
    return err.splitlines()[-1]


# The server


async def test_a_vote_on_the_converted_model_makes_sense():
    prompt = [{"role": "user", "content": "What is the capital of France?"}]
    result = await scwrap.complete(
        prompt, model=f"local:{SMALL}", n=4, temperature=0.1, answer=re.compile("Paris|Lyon")
    )
    assert (result.answer, result.weighting) == ("Paris", "logprob")


def test_threads_and_spellings_of_one_model_share_a_server(model, monkeypatch):
    monkeypatch.setenv("HOME", str(model.parent))
    monkeypatch.setenv("SCWRAP_CACHE", str(model.parents[2]))
    with ThreadPoolExecutor(8) as pool:
        servers = pool.map(serve, [SMALL, SMALL.lower(), str(model), f"~/{model.name}"] * 2)
    assert len({server.url for server in servers}) == 1


def test_only_the_holder_of_the_key_can_use_the_server():
    server = serve(SMALL)
    assert server.url.startswith("http://127.0.0.1:")
    assert httpx.post(f"{server.url}/completion", json={"prompt": "Hi"}).status_code == 401
    assert request(server, "/").status_code == 404, "no web UI"
    assert server.api_key not in repr(server)


def test_each_slot_has_a_context_of_its_own():
    assert [slot["n_ctx"] for slot in request(serve(SMALL), "/slots").json()] == [4096] * 4


@pytest.mark.parametrize(("more", "share"), [({}, 4096), ({"LLAMA_ARG_CTX_SIZE": 1024}, 512)])
def test_tuning_variables_apply_and_other_llama_settings_do_not(program, more, share):
    code = """
        import httpx
        server = serve(SMALL)
        key = {"Authorization": f"Bearer {server.api_key}"}
        print([slot["n_ctx"] for slot in httpx.get(f"{server.url}/slots", headers=key).json()])
    """
    tuned = program(code, LLAMA_ARG_N_PARALLEL=2, LLAMA_ARG_API_PREFIX="/x", **more)
    assert output(tuned) == str([share, share])


def test_a_warm_start_is_silent_offline_and_light(program, dead_url):
    code = """
        serve(SMALL)
        print({"huggingface_hub", "rattler", "numpy", "filelock"} & set(sys.modules))
        print(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL)
    """
    assert program(code, HF_ENDPOINT=dead_url).communicate() == ("set()\nTrue\n", "")


def test_a_server_that_died_is_started_again(program, fake_server, tmp_path):
    path = fake_server(
        f"open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid()))\n"
        f"os.execv({str(llama_server())!r}, sys.argv)"
    )
    code = """
        first = serve(SMALL)
        print(first.url, flush=True)
        while first.running:
            time.sleep(0.01)
        print(serve(SMALL).url, flush=True)
        input()
    """
    process = program(code, PATH=path)
    assert listening(process.stdout.readline())
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    assert listening(process.stdout.readline())


# Its lifetime


@pytest.mark.parametrize("ending", ["return", "exception", "SIGINT", "SIGTERM", "SIGKILL"])
def test_the_server_ends_with_the_process(program, ending):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:  # The thread that starts it ends first.
            server = pool.submit(serve, SMALL).result()
        print(server.url, flush=True)
        assert input() == "return"
    """
    process = program(code)
    url = process.stdout.readline()
    assert listening(url)
    if ending.startswith("SIG"):
        os.killpg(process.pid, getattr(signal, ending))
    else:
        process.communicate(ending)
    eventually(lambda: not listening(url))


def test_ctrl_c_during_start_up_ends_the_server(program, fake_server, tmp_path):
    url = tmp_path / "url"
    path = fake_server(
        "port = int(sys.argv[sys.argv.index('--port') + 1])\n"
        "listener = socket.create_server(('127.0.0.1', port), backlog=4096)\n"
        f"open({str(url)!r}, 'w').write(f'http://127.0.0.1:{{port}}')\n"
        "time.sleep(120)"
    )
    code = """
        try:
            serve(SMALL)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            input()
    """
    process = program(code, PATH=path)
    eventually(lambda: url.exists() and url.read_text())
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    assert not listening(url.read_text())


def test_a_ctrl_c_that_the_program_survives_leaves_the_server_up(program):
    code = """
        first = serve(SMALL)
        try:
            os.killpg(0, signal.SIGINT)
            time.sleep(60)
        except KeyboardInterrupt:
            time.sleep(0.3)
            print(serve(SMALL) is first, first.url, flush=True)
        input()
    """
    same, url = program(code).stdout.readline().split()
    assert same == "True"
    assert listening(url)


def test_a_forked_child_neither_ends_the_server_nor_keeps_it_alive(program):
    code = """
        server = serve(SMALL)
        if os.fork() == 0:
            sys.exit()
        os.wait()
        if os.fork() == 0:
            print(server.url, flush=True)
        sys.stdin.read()
    """
    process = program(code)
    url = process.stdout.readline()
    assert listening(url)
    process.kill()
    eventually(lambda: not listening(url))


# Bad input


def test_a_cut_off_model_fails_with_the_end_of_the_log(model, tmp_path):
    with model.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(3_000_000))
    with pytest.raises(RuntimeError, match=r"(?s)file is complete.*log ends.*failed to load"):
        serve(str(tmp_path / "cut.gguf"))


def test_the_log_is_shown_as_plain_text_without_the_key(model, fake_server, tmp_path, monkeypatch):
    body = r"sys.exit('\x1b[31mno\x1b[0m\x07 room ' + os.environ['LLAMA_API_KEY'])"
    monkeypatch.setenv("PATH", fake_server(body))
    (tmp_path / "a.gguf").write_bytes(b"GGUF")
    with pytest.raises(RuntimeError, match=r"(?s)status 1.*log ends:\n\\x1b.*no.* room \[key\]$"):
        serve(str(tmp_path / "a.gguf"))


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("gone.gguf", FileNotFoundError, "no model file"),
        ("models/gone.gguf", FileNotFoundError, "no model file"),
        ("models/small/gone.gguf", FileNotFoundError, "no model file"),
        ("~nobody-at-all/gone.gguf", FileNotFoundError, "no model file"),
        ("llama3", FileNotFoundError, "owner/repo"),
        ("models", ValueError, "is a folder"),
        ("./models", ValueError, "is a folder"),
        ("page.gguf", ValueError, "not a GGUF file"),
    ],
)
def test_a_bad_path_is_refused_before_any_set_up(spec, error, message, tmp_path, monkeypatch):
    (tmp_path / "models" / "small").mkdir(parents=True)
    (tmp_path / "page.gguf").write_text("<html>")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCWRAP_CACHE", "cache")
    with pytest.raises(error, match=message):
        serve(spec)
    assert not Path("cache").exists()


def test_a_missing_extra_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("SCWRAP_CACHE", str(tmp_path))
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ImportError, match=r'missing: gguf.*pip install "\.\[local\]"'):
        serve("")


def test_hub_problems_name_the_fix_before_any_download(program, hub):
    hub.files = {"model.safetensors": b""}
    code = """
        for spec in ("acme/typo", "acme/gated", "acme/tiny", "acme/a--b"):
            try:
                serve(spec)
            except (OSError, ValueError) as error:
                print(error)
    """
    unknown, gated, checkpoint, malformed = output(program(code, **hub.env)).splitlines()
    assert "Check the spelling" in unknown
    assert "Accept its terms" in gated
    assert "convert_hf_to_gguf.py" in checkpoint
    assert "acme/a--b" in malformed
    assert not hub.env["SCWRAP_CACHE"].exists()


def test_with_no_network_the_error_suggests_a_file(program, hub, dead_url):
    error = failure(program("serve('')", **hub.env | {"HF_ENDPOINT": dead_url}))
    assert error.startswith("ConnectionError: Could not reach the Hugging Face hub")
    assert "local:model.gguf" in error


def test_an_unreachable_conda_forge_suggests_installing_by_hand(program, model, tmp_path, dead_url):
    proxies = dict.fromkeys(["HTTPS_PROXY", "https_proxy"], dead_url)
    proxies |= dict.fromkeys(["NO_PROXY", "no_proxy"], "")
    process = program(f"serve({str(model)!r})", PATH="", SCWRAP_CACHE=tmp_path, **proxies)
    assert "put llama-server on PATH" in failure(process)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_an_unwritable_cache_names_the_variable(model, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("SCWRAP_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(OSError, match="Set SCWRAP_CACHE"):
        serve(str(model))


# Hub downloads

FETCH = "print(locate('acme/tiny')().read_text())"


def test_a_split_hub_model_is_served_and_then_needs_no_hub(program, hub, model, tmp_path, dead_url):
    splitter = shutil.which("llama-gguf-split", path=llama_server().resolve().parent)
    split = [splitter, "--split-max-tensors", "200", model, tmp_path / "tiny-Q8_0"]
    subprocess.run(split, check=True, capture_output=True)
    parts = {f"Q8_0/{path.name}": path.read_bytes() for path in sorted(tmp_path.glob("*.gguf"))}
    hub.files |= parts
    code = "serve('acme/tiny:q8_0')"
    out, err = program(code, **hub.env).communicate()
    assert (out, hub.downloads, len(parts)) == ("", list(parts), 2)
    assert "downloading" in err
    assert output(program(code, **hub.env | {"HF_ENDPOINT": dead_url})) == ""


def test_a_killed_download_leaves_nothing_behind_for_the_next(program, hub):
    hub.flowing.clear()
    first = program(FETCH, **hub.env)
    eventually(lambda: hub.downloads)
    first.kill()
    hub.flowing.set()
    assert output(program(FETCH, **hub.env)) == "GGUF and then some weights"
    models = hub.env["SCWRAP_CACHE"] / "models"
    assert [path.name for path in models.glob("*/*")] == ["tiny-Q4_K_M.gguf"]


def test_two_processes_download_one_copy(program, hub):
    hub.flowing.clear()
    first = program(FETCH, **hub.env)
    eventually(lambda: hub.downloads)
    second = program(FETCH.replace("tiny", "tiny:Q4_K_M"), **hub.env)
    assert "waiting for another process" in second.stderr.readline()
    hub.flowing.set()
    assert output(first) == output(second) == "GGUF and then some weights"
    assert len(hub.downloads) == 1


def test_a_download_that_is_not_a_gguf_is_not_kept(program, hub):
    hub.files = {"tiny.gguf": b"<html>Sign in to this network</html>"}
    assert "not a GGUF file" in failure(program(FETCH, **hub.env))
    assert not list(hub.env["SCWRAP_CACHE"].rglob("*.gguf"))


FILES = [
    "README.md",
    "mmproj-F16.gguf",
    "m-BF16.gguf",
    "m-big-F16.gguf",
    "m-IQ4_XS.gguf",
    "m-Q6_K_L.gguf",
    "m-UD-Q4_K_M.gguf",
    "m.q4_k_m.gguf",
    "Q8_0/m-00002-of-00002.gguf",
    "Q8_0/m-00001-of-00002.gguf",
    "m-Q2_K-00001-of-00002.gguf",
]
SPLIT = ["Q8_0/m-00001-of-00002.gguf", "Q8_0/m-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("quant", "file", "chosen"),
    [
        (None, None, ["m.q4_k_m.gguf"]),
        ("f16", None, ["m-big-F16.gguf"]),
        ("UD-Q4_K_M", None, ["m-UD-Q4_K_M.gguf"]),
        ("Q8_0", None, SPLIT),
        (None, SPLIT[1], SPLIT),
        (None, "m-IQ4_XS.gguf", ["m-IQ4_XS.gguf"]),
    ],
)
def test_the_right_files_are_chosen_from_a_repository(quant, file, chosen):
    assert choose_gguf("a/b", FILES, quant, file) == chosen


@pytest.mark.parametrize(
    ("quant", "file", "message"),
    [
        ("Q6_K", None, "has no Q6_K.*m-Q6_K_L.gguf"),
        (None, "other.gguf", "has no other.gguf.*m-BF16.gguf"),
        ("Q2_K", None, "lacks 'm-Q2_K-00002-of-00002.gguf'"),
    ],
)
def test_a_choice_that_the_repository_lacks_is_explained(quant, file, message):
    with pytest.raises(ValueError, match=message):
        choose_gguf("a/b", FILES, quant, file)
