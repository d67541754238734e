#!/usr/bin/env bash
# Gradescope runs this once, to build the image. Its own harness needs the system's python3 as it is.
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)

if ! python3 -c 'import ensurepip' 2>/dev/null; then
    apt-get update
    apt-get install -y python3-venv
fi
umask 022
python3 -m venv "$source/../venv"
"$source/../venv/bin/pip" install -q -r "$source/requirements.txt"
chmod 700 "$source"
