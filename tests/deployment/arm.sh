#!/usr/bin/env bash
# `make arm-test`: runs on_arm.py in an emulated arm64 Python. It needs Debian's debootstrap and qemu-user-static.
# Nothing is registered with the kernel. WORK is a folder in which the downloads stay between runs.
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
python=${PYTHON:-python3}
if [[ -z ${WORK:-} ]]; then
    WORK=$(mktemp -d)
    trap 'rm -rf "$WORK"' EXIT
fi
root=$WORK/arm64

if [[ ! -x $root/usr/bin/python3.11 ]]; then
    debootstrap --arch=arm64 --variant=minbase --include=python3,libstdc++6,libgomp1 --download-only bookworm "$WORK/debs"
    mkdir -p "$root"
    for package in "$WORK"/debs/var/cache/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
fi

# Without torch, which the CPU's engines don't import.
"$python" -c 'import sys, tomllib
print(*(name for name in tomllib.load(sys.stdin.buffer)["project"]["dependencies"] if not name.startswith("torch")), sep="\n")
' <"$source/pyproject.toml" >"$WORK/requirements.txt"
platforms=(--platform manylinux2014_aarch64)
for glibc in {17..36}; do platforms+=(--platform "manylinux_2_${glibc}_aarch64"); done
[[ -d $WORK/packages ]] || "$python" -m pip install --quiet --no-compile --target "$WORK/packages" "${platforms[@]}" \
    --python-version 3.11 --only-binary :all: --constraint "$source/requirements.lock" --requirement "$WORK/requirements.txt"

# It passes itself as the program's name, so that a child process is emulated too.
cat >"$root/usr/bin/python" <<WRAPPER
#!/bin/sh
exec qemu-aarch64-static -L "$root" -0 "\$0" "$root/usr/bin/python3.11" "\$@"
WRAPPER
chmod +x "$root/usr/bin/python"

PYTHONHOME=$root/usr PYTHONPATH=$source:$source/app:$source/trainer:$WORK/packages NUMBA_CACHE_DIR=$WORK/kernels \
    "$root/usr/bin/python" -P "$source/tests/deployment/on_arm.py"
