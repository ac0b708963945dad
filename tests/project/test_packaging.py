"""The package as users get it: outside the checkout, in clean environments."""

import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.metadata import requires

import pytest

from helpers import CLIP, ROOT, assert_one_line_error, command, program, records, write_class_folders

pytestmark = pytest.mark.slow

RUNTIME_TESTS = [
    "backends",
    "cameras",
    "classifier",
    "embedding",
    "operators",
    "paper_operators",
    "pipeline",
    "recordings",
    "review_store",
]


def installed(python, folder, *requirements):
    subprocess.run([python, "-m", "venv", folder / "env"], check=True)
    done = command(folder / "env/bin/pip", "install", "-q", "--no-compile", *requirements)
    assert done.returncode == 0, done.stderr
    return folder / "env/bin"


def assert_the_plain_install_works(scripts, folder):
    done = command(scripts / "dhn-edge", "run", CLIP, "--jsonl", "-", cwd=folder)
    assert len(records(done.stdout, "sign")) == 5, done.stderr
    assert command(scripts / "dhn-edge", "doctor").returncode == 0
    [model] = scripts.parent.rglob("dhn_edge/models/classifier.onnx")
    done = command(scripts / "dhn-export", model, "--precision", "int8", "-o", folder / "int8.onnx")
    assert done.returncode == 0, done.stderr
    assert "reproduce" in command(scripts / "dhn-train", "--help").stdout
    assert_one_line_error(command(scripts / "dhn-train", "fit", folder), "[train]")


def test_the_wheel_runs_the_main_job_without_torch_and_trains_with_it(tmp_path):
    assert command("pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT).returncode == 0
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"dhn_edge", "dhn_export", "dhn_training"}
    assert {"dhn_edge/py.typed", "dhn_edge/models/finder.ckpt", "dhn_edge/review/static/classes.png"} <= set(names)
    scripts = installed(sys.executable, tmp_path, wheel)
    assert_the_plain_install_works(scripts, tmp_path)

    # The `train` extra's packages are borrowed from this environment, behind the wheel's own.
    [packages] = scripts.parent.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    write_class_folders(tmp_path / "data", ["stop", "yield"], 3)
    done = command(scripts / "dhn-train", "fit", "data", "--epochs", 1, "--batch", 8, "--no-drawn", cwd=tmp_path)
    assert (tmp_path / "model.ckpt").exists(), done.stderr


def test_a_git_address_installs_on_python_3_10_with_the_oldest_libraries_and_passes_the_runtimes_tests(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", ".venv", ".*cache", "__pycache__"))
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test"
    subprocess.run(commit, shell=True, cwd=source, check=True)
    floors = (re.match(r"(numpy|opencv-python|onnxruntime[\w-]*)>=([\d.]+)(.*)", line) for line in requires("dhn-edge"))
    oldest = [f"{floor[1]}=={floor[2]}.0.*{floor[3]}" for floor in floors if floor]
    assert len(oldest) == 4
    for_tests = ("pytest", "hypothesis", "font-font-awesome", "font-roboto", "pyyaml")
    scripts = installed(program("python3.10"), tmp_path, f"git+{source.as_uri()}", *oldest, *for_tests)
    assert_the_plain_install_works(scripts, tmp_path)
    files = [source / "tests" / f"test_{name}.py" for name in RUNTIME_TESTS]
    done = command(scripts / "pytest", "-q", "-m", "not slow", *files, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-4000:]
