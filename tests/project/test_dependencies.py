"""What pip would install on each kind of machine."""

import tomllib

import pytest
from packaging.requirements import Requirement

from helpers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
MACHINES = {
    "x86 Linux": ("linux", "x86_64", "6.8.0-generic"),
    "Windows": ("win32", "AMD64", "11"),
    "Arm server": ("linux", "aarch64", "6.8.0-nvidia-64k"),
    "Jetson": ("linux", "aarch64", "6.8.12-tegra"),
    "Windows on Arm": ("win32", "ARM64", "11"),
    "Mac": ("darwin", "arm64", "25.0.0"),
}


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("extra", [None, *PROJECT["optional-dependencies"]])
def test_exactly_one_onnx_runtime_and_one_opencv_are_installed(machine, extra):
    """The builds of each overwrite each other's files."""
    markers = dict(zip(("sys_platform", "platform_machine", "platform_release"), MACHINES[machine], strict=True))
    wanted = map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(extra, []))
    names = {each.name for each in wanted if not each.marker or each.marker.evaluate(markers)}
    assert [sum(name.startswith(family) for name in names) for family in ("onnxruntime", "opencv")] == [1, 1]
