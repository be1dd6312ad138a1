"""`python -m llm_hygiene` is the `llm-hygiene` command."""

import sys

from llm_hygiene._cli import main

sys.exit(main())
