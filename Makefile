# Every target first sets up the environment in .conda/, which needs the network only once.
ENV := $(CURDIR)/.conda
READY := .conda/.ready
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
RUN := PATH="$(ENV)/bin:$$PATH" "$(ENV)/bin/python" -m
export PYTHONNOUSERSITE := 1

.PHONY: reproduce test lint lab env

# For example: make reproduce ARGS="--all --quick"
reproduce: $(READY)
	$(RUN) stratlib reproduce $(ARGS)

test: $(READY)
	$(RUN) pytest -n 2 $(ARGS)

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

lab: $(READY)
	$(RUN) jupyterlab notebooks $(ARGS)

env: $(READY)

$(READY): environment.yml pyproject.toml
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first: https://conda-forge.org/download))
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env \
		$(if $(wildcard .conda/conda-meta),update,create) --prefix "$(ENV)" --file environment.yml
	touch $@
