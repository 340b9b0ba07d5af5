#!/usr/bin/env bash
# Installs moto, cfn-lint, actionlint and the Node that Lambda runs from conda-forge, unless they are there already.
set -euo pipefail

dir="${COUNTERSIGN_MOTO_DIR:-$HOME/.cache/countersign/moto}"
# launch.py reaches into moto's internals, so the version is exact.
moto_version=5.1.22
# A test compares this with the runtime in the stack's template.
node_version=24

install_into() {
  local folder=$1 verb=create
  shift
  if ! command -v micromamba >/dev/null; then
    echo "$folder lacks $1, and micromamba is not on the PATH; install micromamba and run this again" >&2
    exit 1
  fi
  if [ -d "$folder/conda-meta" ]; then verb=install; fi
  micromamba "$verb" -y -q -p "$folder" --override-channels -c conda-forge "$@"
}

if ! [ -x "$dir/bin/actionlint" ] ||
  ! "$dir/bin/python" -c "import cfnlint, moto; assert moto.__version__ == '$moto_version'" 2>/dev/null; then
  install_into "$dir" "moto=$moto_version" python=3.12 flask flask-cors antlr4-python3-runtime jsonpath-ng docker-py \
    pyyaml joserfc openapi-spec-validator pyparsing graphql-core aws-xray-sdk cfn-lint actionlint
fi

# Node has an environment of its own, so that it need not agree with moto on the versions of shared libraries.
if [[ "$("$dir/node/bin/node" --version 2>/dev/null)" != "v$node_version."* ]]; then
  install_into "$dir/node" "nodejs=$node_version"
fi
