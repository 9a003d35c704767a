# Builds, tests and lints each change with .ci/run. This file passes actionlint, and has not yet run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    # The image has no CUDA, so make fetches its own compilers. The tests use /dev/shm and mount namespaces.
    container:
      image: debian:12
      options: --init --shm-size 1g --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    timeout-minutes: 60
    env:
      CCACHE_DIR: /var/cache/ccache
      CCACHE_COMPILERCHECK: content
    steps:
      - name: Install git, make and ccache
        run: |
          apt-get update -qq
          apt-get install --yes --no-install-recommends ca-certificates ccache git make
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - run: bash .ci/run
