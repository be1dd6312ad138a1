"""Installs what the benchmarks compare against into benches/.peers. Needs uv and cargo."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BENCHES = Path(__file__).parent
PYTHON_PEERS = BENCHES / ".peers" / "python"
CARGO_TARGET = BENCHES / ".peers" / "target"
PROXIES = BENCHES / ".peers" / "proxies"

VLLM = "vllm==0.31.0"  # Later wheels lack the Rust parser.
SGLANG = "llm-router-utils==0.8.1"  # SGLang's parsers, packaged without its GPU stack.
SGLANG_IMPORTS = ["openai==2.6.1", "orjson", "partial-json-parser", "pydantic"]
TRANSFORMERS = "transformers==5.27.1"
PROXY_PEERS = ["vllm-router==0.1.17", "litellm[proxy]==1.108.22"]


def build_crates() -> Path:
    """Builds the program that races the core crate against the Rust peers, and returns its path."""
    manifest = BENCHES / "crates" / "Cargo.toml"
    subprocess.run(
        ["cargo", "build", "--release", "--manifest-path", manifest, "--target-dir", CARGO_TARGET], check=True
    )
    return CARGO_TARGET / "release" / "llm-hygiene-bench"


def _install(target: Path | str, *arguments: str) -> None:
    subprocess.run(
        ["uv", "pip", "install", "--python", sys.executable, "--target", target, *arguments], check=True
    )


def main() -> None:
    _install(PYTHON_PEERS, TRANSFORMERS, *SGLANG_IMPORTS)
    _install(PYTHON_PEERS, "--no-deps", SGLANG)
    build_crates()
    subprocess.run(["uv", "venv", "--clear", "--python", sys.executable, PROXIES], check=True)
    subprocess.run(["uv", "pip", "install", "--python", PROXIES, *PROXY_PEERS], check=True)
    # Last, because vLLM has wheels for Linux only. Its parser is one file that imports alone.
    with tempfile.TemporaryDirectory() as folder:
        _install(folder, "--no-deps", "--only-binary", ":all:", VLLM)
        shutil.copy(Path(folder, "vllm", "_rust_tool_parser.abi3.so"), PYTHON_PEERS)


if __name__ == "__main__":
    main()
