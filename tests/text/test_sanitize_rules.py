"""What sanitizing removes, and what it must leave."""

import pytest
from driving import claude, hermes, qwen, sanitize

from llm_hygiene import sanitize_stream, streaming_safe_sanitize

CALL = claude("Bash", command="ls")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Look.\n{CALL}Done.", "Look.\nDone."),
        (f"Look.\n{CALL} Done.", "Look. Done."),
        (f"```\nx\n```\n{CALL} Done.", "```\nx\n```\n Done."),
        (f"Look. {CALL}", "Look. "),
        ('Look.\n<function_calls>\n<invoke name="Ba', "Look."),
        ("Look.\n<function_calls>", "Look."),
        (f"{CALL}\n<function_results>\nnever closed", ""),
        (f"Done.<|im_end|>\n{CALL}", "Done."),
        ("Look.\n" + CALL.split("\x3c/invoke>")[0] + "\nIt is empty.", "Look.\n\nIt is empty."),
        ("Done.\n[User]:\n\nthanks\n", "Done."),
        ("Done.\n[User]: “one\ntwo”", "Done."),
        ("Done.\n[User]: hi<|im_end|>", "Done."),
        ("[Assistant]: It is noon.\n\n[User]: thanks", "[Assistant]: It is noon."),
        ("<|im_start|>assistant\nIt is noon.<|im_end|>", "It is noon."),
        ("Done.<｜end▁of▁sentence｜><｜User｜>more", "Done."),
        ("Done.<end_of_turn>\n<start_of_turn>user\nmore", "Done."),
        ("```py\nx = 1\n```<|im_end|>", "```py\nx = 1\n```"),
        ("**Done**<|im_end|>", "**Done**"),
        ("Done. <|im_end|>", "Done. "),
        ("Bonjour.</s>", "Bonjour."),
        ("Use <function_calls> here.\n\x3c/parameter>\n\x3c/invoke>", "Use <function_calls> here."),
        ('Hi.\n<invoke name="a">\n\n[User]: x', "Hi."),
        ("Hi.\n<invoke name=", "Hi."),
        ("It ends on <|im_end|>\n\n[User]: thanks", "It ends on <|im_end|>"),
        ("Done." + "<|im_end|>" * 500, "Done."),
    ],
)
def test_removed(text, expected):
    assert sanitize(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "It ends on <|im_end|>",
        "The tokens are <|im_end|> <|endoftext|>",
        "<|user|> marks the user's turn.",
        "The template emits <|im_end|><|im_start|>user between turns.",
        "## Example\n\n[User]: hi",
        "Chat\n====\n[User]: hi",
        "**Example:**\n[User]: hi",
        "例如：\n[User]: 你好",
        'See [User].\n\n[User]: docs/user.md "The user"\n',
        "Done.\n[User]: " + "long " * 500,
        "Done.\n[User]: a\nprose\n[User]: b",
        f"1. Write this:\n   ```xml\n{CALL}\n   ```",
        f"- ```\n  {CALL}\n  ```",
        f"Like so: ```xml\n{CALL}\n```",
        f"~~~\n{CALL}\n~~~",
        '<invoke name="book" partnerLink="hotel">\n  <input/>\n\x3c/invoke>',
        "<parameter>5\x3c/parameter>",
        'Claude writes <invoke name="x"><parameter name="y"> and then the value.\n\nThat is all.',
        "Put calls within <function_calls>\x3c/function_calls> tags.",
        "<think>Reasoning is not sanitized.</think>Hi",
        hermes("save", body="x"),
        qwen("save", body="<|im_start|>user\nHi\n[User]: hi"),
        CALL.replace("function_calls", "minimax:tool_call"),
        "<function_calls>ping()\x3c/function_calls>",
    ],
)
def test_kept(text):
    assert sanitize(text) == text


def test_custom_labels_replace_the_defaults():
    assert sanitize("Done.\n\nHuman: more", role_labels=["Human:"]) == "Done."
    assert sanitize("Done.\n\n[User]: more", role_labels=[]) == "Done.\n\n[User]: more"


def test_each_delta_shows_all_that_is_safe():
    stream = sanitize_stream()
    steps = [
        ("Hi", "Hi"),
        (" <", " "),
        ("b>", "<b>"),
        ("\n", ""),
        ("[Us", ""),
        ("ed.", "\n[Used."),
        ("<|im_end|>", ""),
    ]
    assert [(delta, stream.feed(delta)) for delta, _ in steps] == steps
    assert stream.finish().removed == [("end_token", "<|im_end|>")]
    assert streaming_safe_sanitize("Hi\n\n<function_ca") == "Hi"
