# `make test-all`: every test, with those that are too slow for each change. A tag runs it too, from ci.yml.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

jobs:
  test-all:
    # This image has Docker and Chrome.
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - uses: azure/setup-helm@v4
        with: {version: v4.2.0}
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends prometheus socat netcat-openbsd bind9-dnsutils
      # Several kind clusters need more than the default.
      - run: sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288
      - run: make test-all
      - if: failure()
        uses: actions/upload-artifact@v4
        with: {name: soak-logs, path: /tmp/nave-soak-seed-*, if-no-files-found: ignore}
