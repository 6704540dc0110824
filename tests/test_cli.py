import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import gazear
from support import cli, command, eventually, rows

ROOT = Path(__file__).parent.parent


def test_label_train_and_retrieve(visit, tmp_path):
    catalog = shutil.copy(visit / "objects.yaml", tmp_path)
    cli("run", visit / "recording", "--objects", catalog, "--mode", "manual")
    assert "3 relevant" in cli("train", tmp_path / "gazear.db", "--model", tmp_path / "m.json", "--kind", "gp").stdout
    shown = cli("run", visit / "recording", "--objects", catalog, "--model", tmp_path / "m.json", "--out", tmp_path)
    pressed = {row["object"] for row in rows(tmp_path / "sessions.csv") if row["label"] == "1"}
    assert pressed <= set(re.findall(r"relevant +(\w+)", shown.stdout)) and len(pressed) == 3


def test_the_demo_says_it_is_simulated_and_leaves_nothing(tmp_path):
    shown = cli("demo", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}).stdout
    assert "simulated" in shown and "Trained" in shown and "relevant" in shown
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nowhere", "nowhere does not exist"),
        ("run recording --objects no.yaml", "cannot read no.yaml"),
        ("run recording --out recording", "the recording itself"),
        ("run recording --video recording/scene.mp4", "the recording itself"),
        ("run recording --out objects.yaml", "cannot write objects.yaml"),
        ("run recording --model objects.yaml", "no usable model"),
        ("run recording --store objects.yaml", "cannot use the store"),
        ("run recording --seconds 0", "above 0"),
        ("train no.db", "cannot read no.db"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(visit, arguments, message):
    before = {path: path.stat().st_mtime_ns for path in visit.rglob("*")}
    assert message in cli(*arguments.split(), status=2, cwd=visit).stderr
    assert {path: path.stat().st_mtime_ns for path in visit.rglob("*")} == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_closes_the_open_session(tmp_path, number):
    with subprocess.Popen(command("run", "demo", "--out", tmp_path), stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if "harbour" in line)
        eventually(lambda: rows(tmp_path / "sessions.csv"))
        process.send_signal(number)
        process.communicate()
    assert process.returncode == 0
    assert rows(tmp_path / "sessions.csv")[-1]["end_reason"] == "stopped"


def test_the_space_bar_labels(tmp_path):
    keyboard, terminal = pty.openpty()
    arguments = command("run", "demo", "--mode", "manual", "--store", tmp_path / "s.db")
    with subprocess.Popen(arguments, stdin=terminal, stdout=subprocess.PIPE, text=True) as process:
        for awaited, key in (("harbour", b" "), (" press ", b"q")):
            next(line for line in process.stdout if awaited in line and " s " in line)
            os.write(keyboard, key)
        process.communicate()
    os.close(keyboard), os.close(terminal)
    assert [each.label for each in gazear.Store(tmp_path / "s.db").sessions()].count(True) == 1


def test_importing_loads_no_heavy_library():
    program = "import sys, gazear.cli; print([name for name in ('cv2', 'numpy', 'av') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("teach", "Trained.*\n.*generated"),
        ("async_events", "relevant"),
        ("own_detector", "colourful"),
        ("feedback_search", "informative"),
        ("choice", "Preferred: orchard"),
    ],
)
def test_examples(name, expected):
    assert re.search(expected, subprocess.check_output([sys.executable, ROOT / f"examples/{name}.py"], text=True))


def test_the_museum_example(data):
    folder = data / "recordings/museum_painting"
    arguments = [sys.executable, ROOT / "examples/museum.py", folder / "recording", folder / "objects.yaml"]
    assert subprocess.check_output(arguments, text=True).startswith("painting 0.2")
