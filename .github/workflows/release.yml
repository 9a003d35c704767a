# Builds the packages for a tag such as v0.2.0, and attaches them to a draft release. This file passes actionlint, and
# has not yet run on GitHub.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - name: Install what make package needs
        run: |
          apt-get update -qq
          apt-get install --yes --no-install-recommends ca-certificates dpkg-dev file git make python3-pip xz-utils
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the program's version
        run: grep -F "project(gpuvet VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: make package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages
          if-no-files-found: error

  draft:
    needs: packages
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Create a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*
