import json
import shutil
import subprocess
import sys
import tarfile

import pytest
from conftest import ROOT, saltus

UV = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Packages from a used checkout, whose own path has a name that .gitignore lists."""
    folder = tmp_path_factory.mktemp("built")
    checkout = folder / "work" / "saltus"
    for name in ("bin", "assets"):
        shutil.copytree(ROOT / name, checkout / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, checkout)
    (checkout / "patients.csv").write_text("sample,bam\n")
    (checkout / "demo" / "work").mkdir(parents=True)
    (checkout / "demo" / "work" / "staged.csv").symlink_to(checkout / "patients.csv")
    subprocess.run([*UV, "build", "--out-dir", folder, checkout], check=True)
    return folder


def test_the_source_package_holds_nothing_of_the_users(built):
    (archive,) = built.glob("*.tar.gz")
    with tarfile.open(archive) as packed:
        tops = {name.split("/")[1] for name in packed.getnames()}
    assert tops == {"bin", "assets", "pyproject.toml", "README.md", "LICENSE", ".gitignore", "PKG-INFO"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_calls_with_the_shipped_model(built, sample, tmp_path, source):
    subprocess.run([*UV, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    package = next(built.glob("*.whl")) if source == "wheel" else f"git+file://{ROOT}"
    subprocess.run([*UV, "pip", "install", "--python", tmp_path / "env", package], check=True)
    inputs = ["--bam", sample / "reads.bam", "--reference", sample / "reference.fa", "--library", sample / "library.fa"]
    subprocess.run([tmp_path / "env/bin/saltus", "call", *inputs, "--outdir", "out"], cwd=tmp_path, check=True)
    scores = json.loads(saltus("evaluate", tmp_path / "out/s1.vcf.gz", sample / "truth.tsv").stdout)
    assert scores["insertions"]["f1"] >= 0.95
