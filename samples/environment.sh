# Sourced by samples/run.sh and tests/run.sh: makes .venv in the checkout, with the Python of .python-version, and
# activates it. Set PYTHON to name an interpreter that is not on the PATH.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export ORT_DISABLE_TELEMETRY=1 PIP_DISABLE_PIP_VERSION_CHECK=1
wanted=$(<.python-version)

# A name proves nothing: a pyenv shim exists for each version, and fails unless that version is selected.
is_wanted() {
    "$1" -c "import sys; sys.exit('%d.%d' % sys.version_info[:2] + sys.abiflags != '$wanted')" </dev/null &>/dev/null
}

candidates() {
    printf '%s\n' "${PYTHON:-}"
    type -ap "python$wanted" python3 python || true
    printf '%s\n' "${PYENV_ROOT:-${HOME:-}/.pyenv}/versions/$wanted"*/bin/python3
    uv python find --no-project "$wanted" 2>/dev/null || true
}

make_venv() {
    local python
    while IFS= read -r python; do
        if is_wanted "$python"; then
            "$python" -m venv --clear --without-pip .venv </dev/null
            return
        fi
    done <<<"$(candidates)"
    echo "error: this needs Python $wanted; install it with \`uv python install $wanted\` or \`pyenv install $wanted\`, or from python.org" >&2
    return 1
}

install_project() {
    [ -x .venv/bin/pip ] || python -m ensurepip --default-pip >/dev/null
    python -m pip install -q -e "$1" >&2
}

is_wanted .venv/bin/python || make_venv
. .venv/bin/activate

# opencv-python links to these even where no window is opened, and server images lack them.
if command -v apt-get >/dev/null && ! python -c "import ctypes; [ctypes.CDLL(name) for name in ('libGL.so.1', 'libglib-2.0.so.0')]" 2>/dev/null; then
    echo "Installing libgl1 and libglib2.0-0, which OpenCV needs" >&2
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    { $as_root apt-get update -qq && $as_root apt-get install -y -qq libgl1 libglib2.0-0; } >&2
fi
