#!/usr/bin/env bash
# Runs the state tests on Mesa's software Vulkan device: with all layers offloaded, then with some.
# Then the launcher's trial, and the fit across two cards, for which the device is listed twice.
# Needs glslc (Debian's; conda-forge's fails on one shader) and micromamba. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/vulkan

if [ ! -d "$work/sdk" ]; then
    micromamba create -y -q -p "$work/sdk" -c conda-forge libvulkan-headers libvulkan-loader spirv-headers mesa-lavapipe
fi
if [ ! -d "$work/engine" ]; then
    CMAKE_PREFIX_PATH=$work/sdk CMAKE_ARGS="-DGGML_VULKAN=ON -DVulkan_GLSLC_EXECUTABLE=$(command -v glslc)" \
        .venv/bin/pip install --no-deps --no-cache-dir --target "$work/engine" \
        "$(grep -o 'llama-cpp-python==[0-9.]*' pyproject.toml)"
fi

VK_DRIVER_FILES=$(echo "$work"/sdk/share/vulkan/icd.d/lvp_icd*.json)
export VK_DRIVER_FILES GGML_VK_VISIBLE_DEVICES=0 PYTHONPATH=$work/engine LD_LIBRARY_PATH=$work/sdk/lib
.venv/bin/python -m app doctor | grep 'Device: llvmpipe'
for layers in 99 3; do
    .venv/bin/pytest -m state --gpu-layers "$layers" "$@"
done
.venv/bin/python packaging/trial.py 2>/dev/null | grep card
GGML_VK_VISIBLE_DEVICES=0,0 .venv/bin/pytest tests/engine/test_fit.py -k two_cards "$@"
