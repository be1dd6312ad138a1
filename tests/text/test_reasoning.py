"""Think blocks, framing, drafts and trapped calls."""

import pytest
from driving import TOOLS, clean, decoded, hermes, qwen, streamed

from llm_hygiene import Hygiene

PING, SAVE = hermes("ping"), hermes("save", body="x")
ANALYSIS = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
BLOCKS = [
    *(f"<{tag}>Hm.</{tag}>" for tag in ["think", "thinking", "seed:think", "mm:think", "longcat_think"]),
    *("[THINK]Hm.[/THINK]", "◁think▷Hm.◁/think▷", "<|channel>thought\nHm.\n<channel|>"),
    "<|START_THINKING|>Hm.<|END_THINKING|>",
]


@pytest.mark.parametrize("block", BLOCKS)
def test_a_think_block_is_split_or_kept(block):
    text = f"{block}\n\nHi"
    assert (clean(text).reasoning, clean(text).text) == ("Hm.", "Hi")
    assert (clean(text, reasoning="keep").reasoning, clean(text, reasoning="keep").text) == ("", text)


@pytest.mark.parametrize(
    ("text", "options", "reasoning", "answer"),
    [
        ("Hm.</think>Hi", {"starts_in_reasoning": True}, "Hm.", "Hi"),
        ("<think>\nHm.</think>Hi", {"starts_in_reasoning": True}, "Hm.", "Hi"),
        ("Hm.</think>Hi", {}, "", "Hm.</think>Hi"),
        ("Hi\n</think>\n", {}, "", "Hi"),
        ("Hi\n" + "◁/think▷" * 9, {}, "", "Hi"),
        ("Use <think>x</think>", {}, "", "Use <think>x</think>"),
        ("<think>Say `</think>` next.</think>Hi", {}, "Say `</think>` next.", "Hi"),
        ("<think>A lone ` here.</think>Hi", {}, "A lone ` here.", "Hi"),
        (f"{ANALYSIS}<|channel|>final<|message|>Hi<|return|>", {}, "Hm.", "Hi"),
        (f"{ANALYSIS}<|channel|>final<|message|>Hi", {"reasoning": "keep"}, "", "Hm.\n\nHi"),
        (f"{ANALYSIS}<|channel|>fin", {}, "Hm.", ""),
        (f"{ANALYSIS}<|channel|>final<|message|>[ping()]", {}, "Hm.", "[ping()]"),
        ("<think>Say </thinking> now.</mm:think>Hi", {}, "Say </thinking> now.", "Hi"),
        ("analysis用户问好。assistantfinalHi", {}, "用户问好。", "Hi"),
        ("<unused94>thought\nHm.<unused95>Hi", {}, "Hm.", "Hi"),
        ("<|START_RESPONSE|>Hi<|END_RESPONSE|>", {}, "", "Hi"),
        ("<|START_TEXT|>Hi<|END_TEXT|><|END_OF_TURN_TOKEN|>", {}, "", "Hi"),
    ],
)
def test_reasoning_and_framing(text, options, reasoning, answer):
    turn = clean(text, **options)
    assert (turn.outcome, turn.reasoning, turn.text) == ("answer", reasoning, answer)


@pytest.mark.parametrize(
    ("text", "names", "reasoning"),
    [
        (f"<think>Hm.\n{PING}\n{SAVE}\n</think>\n<|im_end|>", ["ping", "save"], "Hm."),
        (f"<think>{PING} No.\n{SAVE}</think>", ["save"], f"{PING} No."),
        (f"<think>{PING} No.</think>", [], f"{PING} No."),
        (f"<think>{PING}</think>Hi", [], PING),
        (f"<think>{PING}</think>[save(body='x')]", ["save"], PING),
        (f"<think>```\n{PING}</think>", [], f"```\n{PING}"),
        (
            f"<think><function=save><parameter=body></think>\n{qwen('ping')}",
            ["ping"],
            "<function=save><parameter=body>",
        ),
        (f"Maybe\n{PING}\nno.</think>\n{SAVE}", ["save"], ""),
        (f"Maybe\n{PING}\nno.</think>Hi", [], ""),
    ],
)
def test_only_a_call_that_ends_the_turn_leaves_reasoning(text, names, reasoning):
    turn = clean(text)
    assert ([call.name for call in turn.calls], turn.reasoning, turn.dead_reason) == (names, reasoning, None)


def test_a_trapped_call_is_a_draft_at_the_token_limit():
    turn = streamed(Hygiene(TOOLS).stream(), [f"<think>Hm.{PING}"], truncated=True)
    assert (turn["outcome"], turn["reasoning"]) == ("answer", f"Hm.{PING}")


def test_a_trapped_call_leaves_a_kept_block_whole():
    turn = clean(f"<think>Hm.\n{PING}</think>", reasoning="keep")
    assert (turn.text, decoded(turn.calls)) == ("<think>Hm.\n</think>", [("ping", {})])


def test_reasoning_is_handed_out_once():
    stream = Hygiene().stream()
    assert (stream.feed("<think>one"), stream.take_reasoning(), stream.take_reasoning()) == ("", "one", "")
    stream.feed(" two")
    assert stream.finish().reasoning == " two"
