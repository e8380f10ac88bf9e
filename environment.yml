# The versions that made the committed results. pyproject.toml says what stratlib depends on.
# The Makefile adds NLTK's corpora, which conda-forge does not have for every platform.
name: stratlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - numpy=2.5.4
  - pytorch-cpu=2.13.0  # pip's build of torch brings several GB of CUDA
  - spacy=3.8.16
  - spacy-model-en_core_web_sm=3.8.0
  - pip:
      - -e .[dev]
      - conllu==6.2.6
      - dask==2026.11.0
      - distributed==2026.11.0
      - furo==2025.12.19
      - gensim==4.4.0
      - hypothesis==6.179.0
      - import-linter==2.18
      - ipykernel==7.4.0
      - ipywidgets==8.1.9
      - joblib==1.6.0
      - jupyterlab==4.7.0
      - latex2mathml==3.81.1
      - lazy_loader==0.6
      - matplotlib==3.11.2
      - mypy==2.5.0
      - myst-nb==1.4.0
      - nbconvert==7.18.0
      - nltk==3.10.3
      - numba==0.68.1
      - pandas==3.1.2
      - papermill==2.7.0
      - playwright==1.66.1
      - pyarrow==27.0.0
      - pytest==9.2.0
      - ruff==0.17.8
      - scikit-learn==1.10.0
      - scipy==1.18.1
      - sentence-transformers==6.3.0
      - sphinx==9.1.1
      - stanza==1.15.1
      - transformers==5.27.1
      - uv==0.14.0
