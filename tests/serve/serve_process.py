"""The real command, in a process of its own."""

import contextlib
import os
import re
import subprocess
import sys

import httpx
from prometheus_client.parser import text_string_to_metric_families
from serve_upstream import CHAT, question

COMMAND = [sys.executable, "-m", "llm_hygiene", "serve"]


class Proxy:
    def __init__(self, process, log_path):
        self.process, self.log_path = process, log_path
        self.banner = ""
        while "/hygiene/metrics" not in self.banner:
            line = process.stdout.readline()
            assert line, self.log
            self.banner += line
        self.url = re.search(r"(http://\S+)/v1 ", self.banner)[1]
        self.port = int(self.url.rpartition(":")[2])

    @property
    def log(self):
        return self.log_path.read_text("utf-8")

    def request(self, method, path, **options):
        return httpx.request(method, self.url + path, **{"timeout": 30, "verify": False, **options})

    def ask(self, path=CHAT, headers=None, **fields):
        return self.request("POST", path, json=question(path, **fields), headers=headers)

    def stream(self, **fields):
        return httpx.stream("POST", self.url + CHAT, json=question(stream=True, **fields), timeout=30)

    def count(self, name, **labels):
        families = text_string_to_metric_families(self.request("GET", "/hygiene/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"llm_hygiene_{name}" and labels.items() <= sample.labels.items()
        )


@contextlib.contextmanager
def serving(log_path, *arguments, env=None):
    with (
        log_path.open("wb") as log,
        subprocess.Popen(
            [*COMMAND, *map(str, arguments), "--port", "0"],
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            yield Proxy(process, log_path)
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
