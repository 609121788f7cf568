# The checks of .ci/run, as parallel jobs.
name: ci

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - uses: actions/setup-node@v5
        with: {node-version: 22}
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends prometheus
      - run: make check-generated check-alerts vet lint

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends prometheus
      - run: make test

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      # Several kind clusters need more than the default.
      - run: sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288
      - run: make e2e

  all:
    if: github.ref_type == 'tag'
    uses: ./.github/workflows/nightly.yml

  dist:
    if: github.ref_type == 'tag'
    needs: [check, test, e2e, all]
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make dist PLATFORMS=all VERSION="$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist/}
