#!/bin/sh
# Turns a bare Debian into the image. It holds dependencies only: Nextflow brings bin/ to each task.
set -eu
apt-get update
apt-get install --yes --no-install-recommends ca-certificates procps python3 python3-venv
rm -rf /var/lib/apt/lists/*
python3 -m venv /opt/venv
/opt/venv/bin/pip install --no-cache-dir uv
/opt/venv/bin/uv pip sync --python /opt/venv --no-cache --system-certs --compile-bytecode /opt/requirements.txt
