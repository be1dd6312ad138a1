"""Dialects that no table lists: known ones under a made-up vendor's tags, and a user's own."""

import string

from rendering import (
    DIALECTS,
    INVOKE,
    PAIR,
    PARAMETER,
    Dialect,
    dumps,
    envelope,
    named,
    python,
    raw,
    renamed,
    tagged,
)

import llm_hygiene

QWEN = "<tool_call>\n<function=%s>\n%s</function>\n</tool_call>"
# Each is written with `tags`, which renames a template.
RENAMEABLE = [
    lambda tags: Dialect(envelope(tags("<tool_call>\n%s\n</tool_call>"))),
    lambda tags: Dialect(tagged(tags(QWEN), tags("<parameter={key}>\n{value}\n\x3c/parameter>\n"))),
    lambda tags: Dialect(tagged(tags("<tool_call>%s\n%s</tool_call>"), tags(PAIR))),
    lambda tags: Dialect(
        tagged(tags(INVOKE), tags(PARAMETER)), tags("<function_calls>\n%s\n\x3c/function_calls>")
    ),
    lambda tags: Dialect(tagged(INVOKE, PARAMETER), tags("<tool_call>\n%s\n</tool_call>")),
    lambda tags: Dialect(named(tags("<function=%s>%s</function>"))),
    lambda tags: Dialect(
        named(tags("<|tool_call_begin|>functions.%s:0<|tool_call_argument_begin|>%s<|tool_call_end|>"))
    ),
    lambda tags: Dialect(python(), tags("<|tool_call_start|>[%s]<|tool_call_end|>"), ", "),
]


def word(rng):
    return "q" + "".join(rng.choices(string.ascii_lowercase + string.digits, k=rng.randint(2, 9)))


def random_renaming(rng):
    vendor = word(rng)
    if rng.random() < 0.15:
        dsml = DIALECTS["deepseek-dsml"]
        bars = f"｜{vendor.upper()}｜"
        return Dialect(
            dsml.changed(lambda text: text.replace("｜DSML｜", bars)).call,
            dsml.section.replace("｜DSML｜", bars),
        )
    prefix, suffix = rng.choice(
        [(f"{vendor}:", ""), (f"{vendor}_", ""), (f"{vendor}|", ""), ("", f":{vendor}")]
    )
    return rng.choice(RENAMEABLE)(lambda template: renamed(template, prefix, suffix))


def random_custom(rng):
    """A writer of calls, and the `llm_hygiene.Dialect` that its sample yields."""
    left, right = rng.choice(
        [("<<", ">>"), ("«", "»"), ("⟦", "⟧"), ("@@", "@@"), ("<", ">"), ("[[", "]]"), ("§", "§")]
    )
    call, key, end = (f"{left}{word(rng)}" for _ in range(3))
    opener, closer = call + rng.choice([" ", ":", right, right + "\n"]), rng.choice(["", "\n"]) + end + right

    def fields(name, arguments):
        written = "".join(f"{key} {k}{right}{raw(value)}{left}/{right}" for k, value in arguments.items())
        return f"{opener}{name}{right}{written}{closer}"

    written = Dialect(
        rng.choice(
            [
                lambda name, arguments: opener + dumps({"tool": name, "with": arguments}) + closer,
                lambda name, arguments: opener + dumps({name: arguments}) + closer,
                lambda name, arguments: f"{opener}{name} with {dumps(arguments)}{closer}",
                lambda name, arguments: f"{opener}{name}{right}{dumps(arguments)}{closer}",
                fields,
                fields,
            ]
        )
    )
    return written, llm_hygiene.Dialect(
        word(rng), written.render([("get_weather", {"city": "Oslo", "days": 2})])
    )
