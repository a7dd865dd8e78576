#!/bin/sh
# packages.sh REQUIREMENTS: make the image's Python packages those of a lock file.
exec uv pip sync --python /opt/venv --no-cache --system-certs --compile-bytecode "$1"
