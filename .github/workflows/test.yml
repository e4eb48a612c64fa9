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
        postgres: [15, 16, 17, 18]
    container: postgres:${{ matrix.postgres }}
    env:
      COPT: -Werror
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test all
