"""The proxy's log: one line a record on standard error, with no key, prompt or model text."""

import logging
import traceback


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """An exception's message may quote a header or a body, so only its type and place are shown."""
        lines = record.getMessage().splitlines()
        line = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {lines[0] if lines else ''}"
        if record.exc_info and record.exc_info[0]:
            kind, _, trace = record.exc_info
            line += f": {kind.__name__}"
            for frame in traceback.extract_tb(trace)[-1:]:
                line += f" at {frame.filename}:{frame.lineno}"
        return line


def start() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    # Other libraries' warnings quote what they could not read, such as a cookie.
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("llm_hygiene").setLevel(logging.INFO)
