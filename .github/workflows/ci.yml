name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  NO_COLOR: "1"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - if: matrix.os == 'ubuntu-24.04'
        run: |
          deno fmt --check
          deno lint
          git ls-files -z 'src/*.ts' 'scripts/*.ts' 'examples/*.ts' ':!*_test.ts' | xargs -0 deno check
      - run: deno task test
      - if: matrix.os == 'ubuntu-24.04'
        run: deno task hosts

  compile:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: The tag must name the version in the source
        run: |
          version=$(deno eval 'import { VERSION } from "./src/version.ts"; console.log(VERSION)')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and src/version.ts says $version"
            exit 1
          fi
      - run: deno task release --compile-only
      - uses: actions/upload-artifact@v6
        with:
          name: compiled
          path: dist/binaries
          if-no-files-found: error

  sign:
    needs: compile
    runs-on: macos-15
    timeout-minutes: 20
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: compiled
          path: binaries
      - name: Sign the macOS binaries ad hoc, with Apple's own tool
        run: |
          for binary in binaries/darwin-*/warlog-mcp-proxy; do
            codesign --force --sign - --identifier warlog-mcp-proxy "$binary"
            codesign --verify --strict "$binary"
          done
      - uses: actions/upload-artifact@v6
        with:
          name: signed
          path: binaries
          if-no-files-found: error

  pack:
    needs: sign
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v7
        with:
          name: signed
          path: dist/binaries
      - run: >-
          deno task release --pack-only
          --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: deno task release:check npm clone
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: |
            dist/warlog-mcp-proxy-*
            dist/SHA256SUMS
            dist/install.*
            dist/homebrew
            dist/winget
          compression-level: 0
          if-no-files-found: error

  run-archives:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: dist
      - run: deno task release:check archive

  # The only job that may write. It runs none of the project's code or dependencies.
  publish:
    needs: run-archives
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
      - id: files
        run: |
          sha256sum --check SHA256SUMS
          echo "sbom=$(ls ./*.cdx.json)" >> "$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: |
            warlog-mcp-proxy-*
            install.*
            SHA256SUMS
      - uses: actions/attest-sbom@v3
        with:
          subject-path: |
            warlog-mcp-proxy-*.tar.gz
            warlog-mcp-proxy-*.zip
          sbom-path: ${{ steps.files.outputs.sbom }}
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mapfile -t files < <(find . -type f)
          flags=(--repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" "${files[@]}"
