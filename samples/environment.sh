# Sourced by samples/run.sh and tests/run.sh: makes .venv in the checkout and activates it.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export ORT_DISABLE_TELEMETRY=1 PIP_DISABLE_PIP_VERSION_CHECK=1
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
. .venv/bin/activate

# opencv-python links to these even where no window is opened, and server images lack them.
if command -v apt-get >/dev/null && ! python -c "import ctypes; [ctypes.CDLL(name) for name in ('libGL.so.1', 'libglib-2.0.so.0')]" 2>/dev/null; then
    echo "Installing libgl1 and libglib2.0-0, which OpenCV needs" >&2
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    { $as_root apt-get update -qq && $as_root apt-get install -y -qq libgl1 libglib2.0-0; } >&2
fi
