name: tox

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tox:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        env: [lint, types, py311, plain, keras, torch, gpytorch, all, lowest, plugin, benchmarks]
        python: ["3.11"]
        include:
          - { env: py312, python: "3.12" }
          - { env: py313, python: "3.13" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: matrix.env == 'plain'
        run: sudo apt-get update && sudo apt-get install -y texlive-latex-recommended lmodern
      - run: pip install tox
      - run: tox run -e ${{ matrix.env }}
