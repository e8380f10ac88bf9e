# Every target first sets up the environment in .conda/, which needs the network only once.
ENV := $(CURDIR)/.conda
READY := .conda/.ready
# CONDA may name the program to use. GitHub's runners set it to the folder that conda is in.
INSTALLER := $(shell for name in "$(CONDA)" micromamba mamba conda "$(CONDA)/bin/conda"; do \
	path=$$(command -v "$$name") && test -f "$$path" && echo "$$path" && break; done)
INSTALL := CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(INSTALLER)"
ALONE := --override-channels --channel conda-forge --no-deps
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

# conda-forge's English model asks for its own spaCy, which is older than ours. So we unpack it aside.
$(READY): environment.yml pyproject.toml
	$(if $(INSTALLER),,$(error Install micromamba, mamba or conda first: https://conda-forge.org/download))
	$(INSTALL) env $(if $(wildcard .conda/conda-meta),update,create) \
		--prefix "$(ENV)" --file environment.yml
	$(INSTALL) create --prefix "$(ENV)-english" $(ALONE) python=3.12 spacy-model-en_core_web_sm=3.8.0
	cp -R .conda-english/lib/python3.12/site-packages/en_core_web_sm* .conda/lib/python3.14/site-packages
	rm -r .conda-english
	$(INSTALL) install --prefix "$(ENV)" $(ALONE) nltk_data=2022.05.27 || $(RUN) stratlib fetch corpora
	touch $@
