#!/usr/bin/env bash
# Sets up .venv, then rescues the call in a sample of model output.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/install
llm-hygiene clean examples/data/output.txt --tools examples/data/tools.json
