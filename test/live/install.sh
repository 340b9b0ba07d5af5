#!/usr/bin/env bash
# Installs llama.cpp from conda-forge and makes the model's file, unless they are there already.
set -euo pipefail

here="$(cd "$(dirname "$0")" && pwd)"
dir="${COUNTERSIGN_LIVE_DIR:-$HOME/.cache/countersign/live}"
model="$dir/smollm2-135m-instruct-q8_0.gguf"

if [ ! -x "$dir/llama.cpp/bin/llama-server" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "llama.cpp is not in $dir, and micromamba is not on the PATH; install micromamba and run this again" >&2
    exit 1
  fi
  # Another version may lead the model to other words, so the version is exact.
  micromamba create -y -q -p "$dir/llama.cpp" --override-channels -c conda-forge 'llama.cpp=9222=cpu*'
fi

if [ ! -f "$model" ]; then
  work="$(mktemp -d "$dir/convert-XXXXXX")"
  trap 'rm -rf "$work"' EXIT
  python3 -m venv "$work/python"
  "$work/python/bin/pip" install -q gguf==0.19.0 huggingface_hub==2.8.0 ml_dtypes==0.7.0 safetensors==0.8.0
  HF_HUB_DISABLE_TELEMETRY=1 "$work/python/bin/python" "$here/make-gguf.py" "$work/f32.gguf"
  "$dir/llama.cpp/bin/llama-quantize" "$work/f32.gguf" "$work/q8_0.gguf" Q8_0 1
  # Moved last, so that an interrupted install leaves no half-written model behind.
  mv "$work/q8_0.gguf" "$model"
fi
