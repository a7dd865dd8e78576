#!/usr/bin/env bash
# build.sh ENGINE IMAGE: build IMAGE, a tag or a .sif path, unless it exists.
set -euo pipefail
engine=$1 image=$2
recipes=$(cd "$(dirname "$0")" && pwd)

requirements=requirements.txt
[[ $(basename "$image") == saltus-torch* ]] && requirements=requirements-torch.txt

announce() { echo "Building the image $image. This happens once, and takes a few minutes."; }

if [[ $image != *.sif ]]; then
    "$engine" image inspect "$image" >/dev/null 2>&1 && exit 0
    announce
    exec "$engine" build --network host --build-arg "REQUIREMENTS=$requirements" --tag "$image" "$recipes" >&2
fi

[[ -f $image ]] && exit 0
announce
mkdir -p "$(dirname "$image")"
scratch=$(mktemp -d "$(cd "$(dirname "$image")" && pwd)/building.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
# The default level takes minutes, for a few per cent. Engines that lack the setting ignore it.
export APPTAINER_MKSQUASHFS_ARGS=${APPTAINER_MKSQUASHFS_ARGS:--Xcompression-level 1}
if docker info >/dev/null 2>&1; then
    # Converting needs no privileges, and reuses the Docker image if there is one.
    name=$(basename "$image" .sif)
    bash "$0" docker "${name/./:}" >&2
    docker save --output "$scratch/image.tar" "${name/./:}"
    "$engine" build "$scratch/image.sif" "docker-archive://$scratch/image.tar" >&2
else
    (cd "$recipes" && "$engine" build --fakeroot --build-arg "REQUIREMENTS=$requirements" "$scratch/image.sif" saltus.def >&2)
fi
mv "$scratch/image.sif" "$image"
