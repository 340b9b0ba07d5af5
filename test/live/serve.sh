#!/usr/bin/env bash
# Serves the model that install.sh made, on 127.0.0.1. Arguments go to llama-server, such as --port 8081.
set -euo pipefail

here="$(cd "$(dirname "$0")" && pwd)"
dir="${COUNTERSIGN_LIVE_DIR:-$HOME/.cache/countersign/live}"
model="$dir/smollm2-135m-instruct-q8_0.gguf"

if [ ! -x "$dir/llama.cpp/bin/llama-server" ] || [ ! -f "$model" ]; then
  echo "llama.cpp or its model is not in $dir; run bash test/live/install.sh first" >&2
  exit 1
fi

# The context is small so that a test can fill it quickly. The prompt cache is off because it changes the rounding,
# so that a reply would depend on the requests that came before.
exec "$dir/llama.cpp/bin/llama-server" --model "$model" --alias smollm2 --chat-template-file "$here/chat-template.jinja" \
  --host 127.0.0.1 --offline --threads 1 --parallel 1 --ctx-size 1024 --predict 200 --temp 0 --seed 1 \
  --no-cache-prompt "$@"
