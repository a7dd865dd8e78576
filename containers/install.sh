#!/bin/sh
# Turns a bare Debian into the image. It holds dependencies only: Nextflow brings bin/ to each task.
set -eu
apt-get update
apt-get install --yes --no-install-recommends ca-certificates libstdc++6 procps
# Needed only here: cutadapt, dnaio, edlib and pyopal have no wheels for this Python, and are compiled.
build_tools="g++ make python3 python3-venv"
apt-get install --yes --no-install-recommends $build_tools

# Debian's Python is too old for Saltus, so it only fetches conda-forge's.
python3 -m venv /tmp/bootstrap
/tmp/bootstrap/bin/pip install --no-cache-dir "py-rattler==0.30.*" uv
RATTLER_CACHE_DIR=/tmp/bootstrap/cache /tmp/bootstrap/bin/python - <<END
import asyncio, rattler
machine = rattler.VirtualPackage.detect()
packages = asyncio.run(rattler.solve(["conda-forge"], ["python 3.15.* *_cp315"], virtual_packages=machine))
asyncio.run(rattler.install(packages, "/opt/python", show_progress=False))
END
/opt/python/bin/python -m venv --without-pip /opt/venv
mv /tmp/bootstrap/bin/uv /usr/local/bin/
sh /opt/packages.sh /opt/requirements.txt

apt-get purge --yes --auto-remove $build_tools
rm -rf /var/lib/apt/lists/* /tmp/bootstrap
