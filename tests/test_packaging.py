import subprocess
import sys
import zipfile

import pytest

from helpers import CLIP, ROOT, assert_one_line_error, command, records


@pytest.mark.slow
def test_a_plain_install_of_the_wheel_runs_the_main_job_without_torch(tmp_path):
    assert command("pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT).returncode == 0
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"dhn_edge", "dhn_export", "dhn_training"}
    assert {"dhn_edge/py.typed", "dhn_edge/models/finder.ckpt", "dhn_edge/review/static/classes.png"} <= set(names)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    scripts = tmp_path / "env" / "bin"
    assert command(scripts / "pip", "install", "-q", "--no-compile", wheel).returncode == 0
    done = command(scripts / "dhn-edge", "run", CLIP, "--jsonl", "-", cwd=tmp_path)
    assert len(records(done.stdout, "sign")) == 5, done.stderr
    assert command(scripts / "dhn-edge", "doctor").returncode == 0
    assert_one_line_error(command(scripts / "dhn-train", "fit", tmp_path), "[train]")
