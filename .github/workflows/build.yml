name: Build and test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    env:
      CMAKE_ARGS: -DGGML_NATIVE=OFF # the frozen folder must run on other processors too
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Qt's system libraries
        if: runner.os == 'Linux'
        run: >
          sudo apt-get update && sudo apt-get install -y libegl1 libxcb-cursor0 libxcb-icccm4
          libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0 libxkbcommon-x11-0
      - run: python packaging/launch.py --engine source install
      - run: python packaging/launch.py test
      - run: python packaging/launch.py check wheel
      - run: python packaging/launch.py freeze
      - run: python packaging/launch.py check frozen
      - run: tar -czf branchline.tar.gz -C dist . # keeps links and file modes
      - uses: actions/upload-artifact@v4
        with:
          name: branchline-${{ matrix.system }}
          path: branchline.tar.gz
