# postBuild installs the package, so that pyproject.toml stays the one list of dependencies.
name: concordwidgets
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jupyterlab>=4.4
  - pip
