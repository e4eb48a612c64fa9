name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        postgres: [15, 16, 17, 18, 19]
    container: postgres:${{ matrix.postgres }}
    env:
      COPT: -Werror
    steps:
      # The release test builds an earlier commit, so it needs git and the history.
      - run: apt-get update && apt-get install -y --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory "$PWD"
      # Version 1.0 does not build for 19, so its databases come from 18.
      - if: matrix.postgres > 18
        run: |
          apt-get install -y --no-install-recommends postgresql-18 postgresql-server-dev-18 "postgresql-server-dev-$PG_MAJOR"
          echo OLD_PG_CONFIG=/usr/lib/postgresql/18/bin/pg_config >>"$GITHUB_ENV"
      - run: scripts/test all

  lint:
    runs-on: ubuntu-latest
    container: node:20-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/lint install
      - run: for linter in format c shell perl python java javascript; do .ci/lint "$linter"; done

  workflow:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: docker://rhysd/actionlint:1.7.7
