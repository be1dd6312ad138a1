#!/usr/bin/env bash
# Installs the wheel, the sdist and the last commit's git URL, each into a clean venv outside the checkout,
# and runs the main job from each. Needs maturin; set PYTHON to try another interpreter.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=${PYTHON:-python3}

(cd "$root" && maturin build --quiet --release --locked --interpreter "$python" --out "$work" && maturin sdist --out "$work")
cd "$work"
for source in "$work"/*.whl "$work"/*.tar.gz "git+file://$root"; do
  "$python" -m venv --clear venv
  venv/bin/pip install --quiet --no-cache-dir "$source"
  venv/bin/llm-hygiene clean "$root/examples/data/output.txt" --tools "$root/examples/data/tools.json" >turn.json
  grep --quiet '"outcome": "rescued"' turn.json
  echo "ok: $source"
done
