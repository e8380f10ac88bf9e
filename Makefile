# Every target first sets up the environment in .conda/, which needs the network only once.
ENV := $(CURDIR)/.conda
READY := .conda/.ready
# CONDA may name the program to use. GitHub's runners set it to the folder that conda is in.
INSTALLER := $(shell for name in "$(CONDA)" micromamba mamba conda "$(CONDA)/bin/conda"; do \
	path=$$(command -v "$$name") && test -f "$$path" && echo "$$path" && break; done)
INSTALL := CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(INSTALLER)"
RUN := PATH="$(ENV)/bin:$$PATH" "$(ENV)/bin/python" -m
export PYTHONNOUSERSITE := 1

.PHONY: reproduce test lint bench docs lab env

# For example: make reproduce ARGS="--all --quick"
reproduce: $(READY)
	$(RUN) stratlib reproduce $(ARGS)

# Each file stays with one worker, so that its fixtures are built once.
test: $(READY)
	$(RUN) pytest -n 2 --dist loadfile $(ARGS)

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

# For example: make bench ARGS="--quick --out trial". The machine should be idle.
bench: $(READY)
	for script in $(filter-out %/common.py,$(wildcard benchmarks/*.py)); do \
		PATH="$(ENV)/bin:$$PATH" "$(ENV)/bin/python" $$script $(ARGS) || exit; done

docs: $(READY)
	$(RUN) sphinx --quiet --fail-on-warning --conf-dir docs . build/site $(ARGS)
	@echo "Open build/site/docs/index.html"

# It serves the whole checkout, so that the notebooks' links to the docs work.
lab: $(READY)
	$(RUN) jupyterlab . --LabApp.default_url=/lab/tree/notebooks $(ARGS)

env: $(READY)

$(READY): environment.yml pyproject.toml
	$(if $(INSTALLER),,$(error Install micromamba, mamba or conda first: https://conda-forge.org/download))
	$(INSTALL) env $(if $(wildcard .conda/conda-meta),update,create) \
		--prefix "$(ENV)" --file environment.yml
	$(INSTALL) install --prefix "$(ENV)" --override-channels --channel conda-forge \
		--no-deps nltk_data=2022.05.27 || $(RUN) stratlib fetch corpora
	touch $@
