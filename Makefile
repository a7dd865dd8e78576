PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
ENVIRONMENT := .venv/installed
TORCH := .venv/installed-torch
DEVELOPMENT := .venv/installed-development
INSTALL := .venv/bin/uv pip install --quiet --python .venv --system-certs --compile-bytecode --no-deps
# A Nextflow that is already on PATH is used as it is.
NEXTFLOW := $(or $(shell command -v nextflow),.venv/bin/nextflow)
LOCK := .venv/bin/uv pip compile --quiet --universal --python-version 3.15 --no-header --no-annotate pyproject.toml

.PHONY: setup torch demo test test-all lint lock images
setup: $(ENVIRONMENT) $(NEXTFLOW)

# Only the classifier needs it. The pipeline and the `saltus` command make this target when they first do.
torch: $(TORCH)

demo: setup
	$(NEXTFLOW) run . -profile test -work-dir demo/work --outdir demo/results -resume
	@echo "The genotypes are in demo/results/cohort/cohort.vcf.gz. Open the report: demo/results/report.html"

test: SELECTED := -m "not slow"
test test-all: setup $(DEVELOPMENT) .venv/bin/nextflow-strict
	.venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(SELECTED) $(PYTEST_ARGS)

lint: $(DEVELOPMENT)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

images:
	containers/push.sh "$(REGISTRY)"

lock: $(ENVIRONMENT)
	$(LOCK) --upgrade --all-extras --group dev --output-file tests/requirements.txt
	$(LOCK) --constraint tests/requirements.txt --output-file containers/requirements.txt
	$(LOCK) --constraint tests/requirements.txt --all-extras --output-file containers/requirements-torch.txt
	for flavour in "" -torch; do { \
	  printf '# Written by `make lock`.\nchannels: [conda-forge]\ndependencies:\n  - python=3.15\n  - pip\n  - pip:\n'; \
	  sed 's/.*/      - "&"/' containers/requirements$$flavour.txt; } > containers/environment$$flavour.yml; done

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Saltus needs Python 3.15 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

$(ENVIRONMENT): pyproject.toml containers/requirements.txt | .venv/bin/python
	test -x .venv/bin/uv || .venv/bin/python -m pip install --quiet $$(grep '^uv==' tests/requirements.txt)
	@echo "Installing the libraries. Four of them are compiled the first time, which takes a few minutes."
	$(INSTALL) --requirement containers/requirements.txt --editable .
	.venv/bin/python -m compileall -q bin/saltus
	touch $@

$(TORCH): containers/requirements-torch.txt | $(ENVIRONMENT)
	@echo "Installing PyTorch, which takes 6 GB."
	$(INSTALL) --requirement $<
	touch $@

$(DEVELOPMENT): tests/requirements.txt | $(TORCH)
	$(INSTALL) --requirement $<
	touch $@

.venv/bin/nextflow: | .venv/bin/python
	tools/install_nextflow.sh minimum $@

.venv/bin/nextflow-strict: | .venv/bin/python
	tools/install_nextflow.sh strict $@
