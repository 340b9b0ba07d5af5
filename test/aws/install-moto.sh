#!/usr/bin/env bash
# Installs moto, cfn-lint and actionlint from conda-forge, unless they are there already.
set -euo pipefail

dir="${COUNTERSIGN_MOTO_DIR:-$HOME/.cache/countersign/moto}"
# launch.py reaches into moto's internals, so the version is exact.
version=5.1.22

if [ -x "$dir/bin/actionlint" ] &&
  "$dir/bin/python" -c "import cfnlint, moto; assert moto.__version__ == '$version'" 2>/dev/null; then
  exit 0
fi
if ! command -v micromamba >/dev/null; then
  echo "moto $version is not in $dir, and micromamba is not on the PATH; install micromamba and run this again" >&2
  exit 1
fi

verb=create
if [ -d "$dir/conda-meta" ]; then verb=install; fi
micromamba "$verb" -y -q -p "$dir" --override-channels -c conda-forge python=3.12 "moto=$version" flask flask-cors \
  antlr4-python3-runtime jsonpath-ng docker-py pyyaml joserfc openapi-spec-validator pyparsing graphql-core \
  aws-xray-sdk cfn-lint actionlint
