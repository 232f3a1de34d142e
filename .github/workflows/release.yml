# Attaches binaries, wheels and npm packages to a draft release. It publishes to no registry.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  binary:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu, file: a2akit }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, file: a2akit }
          - { runner: macos-14, target: aarch64-apple-darwin, file: a2akit }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, file: a2akit.exe }
    runs-on: ${{ matrix.runner }}
    env:
      # Without this, aws-lc needs an assembler on Windows.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: python -m pip install --requirement packaging/requirements.txt
      - run: python packaging/build.py --only binary dist
      - run: cp "target/release/$FILE" . && tar czf "dist/a2akit-$TARGET.tar.gz" "$FILE" LICENSE README.md
        env:
          FILE: ${{ matrix.file }}
          TARGET: ${{ matrix.target }}
      - run: python -m pip install --no-index dist/*.whl && a2akit --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  portable:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: python packaging/build.py --only portable dist
      - uses: actions/upload-artifact@v4
        with:
          name: portable
          path: dist/*

  draft:
    needs: [binary, portable]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.whl *.tgz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*.tar.gz ./*.whl ./*.tgz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
