# The versions that made the committed results. pyproject.toml says what stratlib depends on.
# The Makefile adds spaCy's English model and NLTK's corpora.
name: stratlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - gensim=4.4.0  # its only build for Python 3.14 is conda-forge's, and it has none for 3.15
  - numpy=2.5.5
  - pip:
      - -e .[dev]
      - conllu==6.2.6
      - dask==2027.1.0
      - distributed==2027.1.0
      - furo==2025.12.19
      - hypothesis==6.179.0
      - import-linter==2.18
      - ipykernel==7.4.0
      - ipywidgets==8.1.9
      - joblib==1.6.0
      - jupyterlab==4.7.1
      - latex2mathml==3.81.1
      - lazy_loader==0.6
      - matplotlib==3.11.2
      - mypy==2.5.0
      - myst-nb==1.4.0
      - nbconvert==7.18.0
      - nltk==3.10.4
      - numba==0.68.1
      - pandas==3.1.2
      - papermill==2.7.0
      - playwright==1.66.1
      - pyarrow==27.0.0
      - pytest==9.2.0
      - ruff==0.17.9
      - scikit-learn==1.10.0
      - scipy==1.18.1
      - sentence-transformers==6.4.0
      - spacy==3.8.21
      - sphinx==9.2.0
      - stanza==1.15.1
      - torch==2.15.0  # see the extra `stanza`
      - transformers==5.27.1
      - uv==0.14.1
