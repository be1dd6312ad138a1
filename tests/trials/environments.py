"""Environments of their own for the trials. Needs `uv`."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import llm_hygiene

TESTS = Path(__file__).resolve().parent.parent
HOME = Path(tempfile.gettempdir()) / "llm-hygiene-trials"


def python_with(requirements: list[str]) -> Path:
    """The interpreter of an environment with these packages, which is kept for the next run.

    It also sees the `llm_hygiene` that this interpreter does, whose native module suits every Python.
    """
    name = re.sub(r"[^\w.]+", "-", requirements[0]).strip("-")
    python = HOME / name / "bin" / "python"
    subprocess.run(
        ["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, HOME / name], check=True
    )
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "--python", python, "pytest", *requirements], check=True
    )
    [packages] = (HOME / name).glob("lib/*/site-packages")
    link = packages / "llm_hygiene"
    link.unlink(missing_ok=True)
    link.symlink_to(Path(llm_hygiene.__file__).parent)
    return python
