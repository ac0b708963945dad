"""The package as users get it: outside the checkout, in clean environments."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from helpers import CLIP, ROOT, assert_one_line_error, command, records, write_class_folders

pytestmark = pytest.mark.slow


def installed(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    done = command(folder / "env/bin/pip", "install", "-q", "--no-compile", *requirements)
    assert done.returncode == 0, done.stderr
    return folder / "env/bin"


def assert_the_plain_install_works(scripts, folder):
    done = command(scripts / "dhn-edge", "run", CLIP, "--jsonl", "-", cwd=folder)
    assert {"speed_limit_50", "stop"} <= {sign["label"] for sign in records(done.stdout, "sign")}, done.stderr
    assert command(scripts / "dhn-edge", "doctor").returncode == 0
    [model] = scripts.parent.rglob("dhn_edge/models/classifier.onnx")
    done = command(scripts / "dhn-export", model, "--precision", "int8", "-o", folder / "int8.onnx")
    assert done.returncode == 0, done.stderr
    assert "reproduce" in command(scripts / "dhn-train", "--help").stdout
    assert_one_line_error(command(scripts / "dhn-train", "fit", folder), "[train]")


def git_address_of_a_copy(folder):
    """Built from this, the wheel lacks whatever .gitignore hides."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*cache", "__pycache__"))
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test"
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


def test_the_wheel_runs_the_main_job_without_torch_and_trains_with_it(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    done = command("pip", "wheel", "-q", "--no-deps", "-w", tmp_path, git_address_of_a_copy(tmp_path / "source"))
    assert done.returncode == 0, done.stderr
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"dhn_edge", "dhn_export", "dhn_training"}
    assert {"dhn_edge/py.typed", "dhn_edge/models/finder.ckpt", "dhn_edge/review/static/index.html"} <= set(names)
    scripts = installed(tmp_path, wheel)
    assert_the_plain_install_works(scripts, tmp_path)

    # The `train` extra's packages are borrowed from this environment, behind the wheel's own.
    [packages] = scripts.parent.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    write_class_folders(tmp_path / "data", ["stop", "yield"], 3)
    done = command(scripts / "dhn-train", "fit", "data", "--epochs", 1, "--batch", 8, "--no-drawn", cwd=tmp_path)
    assert (tmp_path / "model.ckpt").exists(), done.stderr
