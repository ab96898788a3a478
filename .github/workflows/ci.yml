name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # .ci/installs clones this checkout by its git URL
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11" # the oldest that Leakline supports
      - uses: actions/setup-java@v5 # for Spark
        with:
          distribution: temurin
          java-version: "21"
      # .ci/services takes PostgreSQL, pgvector, Redis and MongoDB from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      # The runner comes with Google Chrome, which the browser tests use.
      - run: .ci/run
