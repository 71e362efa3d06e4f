"""The command as a process among others: pipes, signals, redirection and its cache."""

import os
import signal
import subprocess
import sys
import time

import pytest

from samecluster import ReplicableKMeans

COMMAND = [sys.executable, "-m", "samecluster"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("x\n" + "123456789\n987654321\n" * 9)
    ReplicableKMeans(2).fit("a.csv").save("model.json")


def test_output_to_dev_stdout_is_appended(tmp_path, command):
    (tmp_path / "all.csv").write_text("earlier\n")
    with (tmp_path / "all.csv").open("a") as output:
        subprocess.run(
            [*COMMAND, "predict", "model.json", "a.csv", "-o", "/dev/stdout"],
            stdout=output,
            check=True,
        )
    expected = command("predict", "model.json", "a.csv").stdout
    assert (tmp_path / "all.csv").read_text() == "earlier\n" + expected


def test_a_pipe_that_closes_before_the_table_gives_141():
    script = """
import os
from samecluster.cli import app, main, output
@app.command()
def table():
    unread, written = os.pipe()
    os.close(unread)
    os.dup2(written, 1)
    output.say_table(["a"], [[1]])
main()
"""
    assert subprocess.run([sys.executable, "-c", script, "table"]).returncode == 141


def test_a_dumb_terminal_gets_whole_numbers():
    script = "from samecluster.cli.output import say_table; say_table('a' * 20, [[10**9] * 20])"
    terminal = os.environ | {"TERM": "dumb", "FORCE_COLOR": "1"}
    shown = subprocess.check_output([sys.executable, "-c", script], env=terminal, text=True)
    assert shown.count("1000000000") == 20


@pytest.mark.parametrize("error", ["EOFError", "KeyError"])
def test_a_crash_is_no_verdict(error):
    script = (
        f"from samecluster.cli import app, main\n@app.command()\ndef x(): raise {error}\nmain()"
    )
    result = subprocess.run([sys.executable, "-c", script, "x"], capture_output=True, text=True)
    assert (result.returncode, error in result.stderr) == (70, True)


def test_a_hangup_removes_temporary_files(tmp_path):
    (spool := tmp_path / "spool").mkdir()
    with subprocess.Popen(
        [*COMMAND, "predict", "model.json", "-", "--spool-dir", spool],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        while not any(spool.glob("*/*")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 130
    assert list(spool.iterdir()) == []


def test_a_damaged_or_full_cache_only_costs_time(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "from samecluster.exact.compiled import compiled\n@compiled\ndef f(x): return x + 1\n"
    )

    def hits(start=""):
        script = f"{start}\nfrom kernel import f\nassert f(1) == 2\nprint(len(f.stats.cache_hits))"
        cached = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
        return int(subprocess.check_output([sys.executable, "-c", script], env=cached))

    assert hits("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))") == 0
    assert hits() == 0
    next(tmp_path.glob("cache/*/*.nbi")).write_bytes(b"")
    assert (hits(), hits()) == (0, 1)
