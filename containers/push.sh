#!/usr/bin/env bash
# push.sh REGISTRY [IMAGE...]: build the images, add the AWS command line that Batch needs, and push them.
set -euo pipefail
registry=${1:?Give the registry: make images REGISTRY=host/folder}
shift
recipes=$(cd "$(dirname "$0")" && pwd)
# As subworkflows/runtime.nf names them.
version=$(cd "$recipes" && cat Dockerfile install.sh packages.sh requirements.txt requirements-torch.txt | openssl md5 -r | cut -c1-12)

for name in ${@:-saltus saltus-torch}; do
    bash "$recipes/build.sh" docker "$name:$version"
    docker build --network host --tag "$registry/$name:$version" - <<END
FROM $name:$version
RUN apt-get update && apt-get install --yes --no-install-recommends awscli
END
    docker push "$registry/$name:$version"
done
echo "Run with --registry $registry"
