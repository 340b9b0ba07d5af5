#!/usr/bin/env bash
# Installs the official Python SDK of MCP from PyPI into an environment of its own, unless it is there already.
set -euo pipefail

dir="${COUNTERSIGN_PYTHON_MCP_DIR:-$HOME/.cache/countersign/python-mcp}"
version=2.4.1

if ! "$dir/bin/python" -c "from importlib.metadata import version; assert version('mcp') == '$version'" 2>/dev/null; then
  python3 -m venv "$dir"
  "$dir/bin/pip" install --quiet --disable-pip-version-check "mcp==$version"
fi
