name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  nightly:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: >- # all but the first two are for the stand-in lab's namespaces
        --init --shm-size=1g --cap-add SYS_ADMIN
        --security-opt apparmor=unconfined --security-opt systempaths=unconfined
    timeout-minutes: 90 # for a night whose cache is empty
    steps:
      - name: Install git, without which the checkout is no repository
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: make nightly
        env:
          INFLUX: ${{ vars.INFLUX_URL }} # nothing is published while this is unset
          INFLUX_TOKEN: ${{ secrets.INFLUX_TOKEN }}
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: sed 's/^/    /' build/nightly/*/summary.txt >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            build/nightly/*
            !build/nightly/*/runs
      - uses: actions/upload-artifact@v6
        if: ${{ failure() }}
        with:
          name: runs
          path: build/nightly/*/runs
          retention-days: 7
