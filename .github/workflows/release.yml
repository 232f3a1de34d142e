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
          # A Linux binary needs the glibc that it was built with, so it is built in an older one.
          - { runner: ubuntu-24.04, image: "buildpack-deps:jammy", target: x86_64-unknown-linux-gnu, file: a2akit }
          - { runner: ubuntu-24.04-arm, image: "buildpack-deps:jammy", target: aarch64-unknown-linux-gnu, file: a2akit }
          - { runner: macos-15, target: aarch64-apple-darwin, file: a2akit }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, file: a2akit.exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    env:
      # Without this, aws-lc needs an assembler on Windows.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v6
      # It also installs rustup, which the container lacks.
      - uses: dtolnay/rust-toolchain@stable
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - run: python -m pip install --requirement packaging/requirements.txt
      - run: python packaging/build.py --only binary dist
      - run: cp "target/dist/$FILE" . && tar czf "dist/a2akit-$TARGET.tar.gz" "$FILE" LICENSE README.md
        env:
          FILE: ${{ matrix.file }}
          TARGET: ${{ matrix.target }}
      - run: python -m pip install --no-index dist/*.whl && a2akit --version
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/*

  portable:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - run: python packaging/build.py --only portable dist
      - uses: actions/upload-artifact@v6
        with:
          name: portable
          path: dist/*

  draft:
    needs: [binary, portable]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.whl *.tgz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*.tar.gz ./*.whl ./*.tgz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
