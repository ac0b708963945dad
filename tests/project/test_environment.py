"""How the README's two commands choose their Python, on machines where `python3` is another version."""

import shutil
import sys
from pathlib import Path

import pytest

from helpers import ROOT, assert_one_line_error, command, write

WANTED = (ROOT / ".python-version").read_text().strip()
REAL_PYTHON = Path(sys.executable).resolve()


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.fixture
def machine(tmp_path):
    """A checkout, and a PATH with another version's `python3` and a pyenv shim whose version is not selected."""
    for name in ("samples/environment.sh", ".python-version"):
        write(tmp_path / "my checkout" / name, (ROOT / name).read_text())
    other_version = "import sys; sys.version_info = (3, 99); exec(sys.argv[2])"
    write(tmp_path / "bin/python3", f'#!/bin/sh\nexec "{REAL_PYTHON}" -c "{other_version}" "$@"').chmod(0o755)
    write(tmp_path / f"bin/python{WANTED}", "#!/bin/sh\necho command not found >&2; exit 127").chmod(0o755)
    for name in ("dirname", "uname"):
        link(tmp_path / "bin" / name, shutil.which(name))
    return tmp_path


def enter(machine):
    script = 'set -euo pipefail; . "$0"; python -c "import sys; print(sys.prefix, sys.version)"'
    variables = {"PATH": f"{machine}/bin:{machine}/later", "HOME": str(machine)}
    return command(shutil.which("bash"), "-c", script, machine / "my checkout/samples/environment.sh", env=variables)


@pytest.mark.parametrize("place", [f"later/python{WANTED}", f".pyenv/versions/{WANTED}.2/bin/python3"])
def test_the_wanted_python_replaces_a_venv_of_another_version_once(machine, place):
    venv = machine / "my checkout/.venv"
    link(machine / place, REAL_PYTHON)
    link(venv / "bin/python", machine / "bin/python3")
    done = enter(machine)
    assert done.stdout.startswith(f"{venv} {WANTED}."), done.stderr
    installed = write(venv / "installed", "")
    assert (enter(machine).stdout, installed.exists()) == (done.stdout, True)


def test_without_it_one_line_says_how_to_get_it_and_the_old_venv_stays(machine):
    installed = write(machine / "my checkout/.venv/installed", "")
    assert_one_line_error(enter(machine), f"needs Python {WANTED}", f"uv python install {WANTED}")
    assert installed.exists()
