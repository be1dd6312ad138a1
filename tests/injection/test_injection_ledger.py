"""The ledger: replay, retries, edited histories and the stored form."""

import copy
import json
from pathlib import Path

import pytest
from provider_requests import ANTHROPIC, CHAT, EPHEMERAL, RESPONSES, assistant, request, text, texts_of, user

from llm_hygiene.injection import inject

STORED = json.loads(Path(__file__).with_name("ledger_v1.json").read_text(encoding="utf-8"))


def send(ledger, words, volatile, stable=None):
    """Send messages that alternate from the user's, one a word. Returns each one's texts joined by +."""
    messages = [(assistant if index % 2 else user)(word) for index, word in enumerate(words.split())]
    result = inject(request(CHAT, messages), api=CHAT, stable=stable, volatile=volatile, ledger=ledger)
    return " ".join("+".join(texts) for texts in texts_of(result))


def ledger_after(words):
    """The ledger of a conversation whose requests had the volatile texts 0, 1, 2 and so on."""
    ledger, words = {}, words.split()
    for number, end in enumerate(range(1, len(words) + 1, 2)):
        send(ledger, " ".join(words[:end]), str(number))
    return ledger


def test_volatile_is_added_only_when_it_changed():
    ledger = {}
    assert send(ledger, "a", "X") == "a+X"
    assert send(ledger, "a b c", "X") == "a+X b c"
    assert send(ledger, "a b c d e", None) == "a+X b c d e"
    assert send(ledger, "a b c d e f g", "Y") == "a+X b c d e f g+Y"
    assert send(ledger, "a b c d e f g h i", "X") == "a+X b c d e f g+Y h i+X"


def test_identical_messages_keep_their_own_texts():
    assert send(ledger_after("go ok go ok go"), "go ok go ok go ok go", "3") == "go+0 ok go+1 ok go+2 ok go+3"


def test_a_repeated_prefill_is_not_taken_for_a_moved_history():
    ledger = {}
    assert send(ledger, "go {", "X") == "go+X {"
    assert send(ledger, "go {} go {", "Y") == "go+X {} go+Y {"


def test_a_changed_stable_text_reaches_only_new_messages():
    ledger = {}
    send(ledger, "a", None, stable="S")
    assert send(ledger, "a b c", None, stable="T") == "a+S b c+T"
    assert send(ledger, "a b c d e", None) == "a+S b c+T d e"


def test_a_retry_with_a_new_value_appends_it():
    assert send(ledger_after("a"), "a", "1") == "a+0+1"


def test_a_late_retry_repeats_its_request_and_forgets_nothing():
    ledger = ledger_after("a b c d e")
    assert send(ledger, "a b c", "1") == "a+0 b c+1"
    assert send(ledger, "a b c d e", "2") == "a+0 b c+1 d e+2"


@pytest.mark.parametrize(
    ("history", "edited", "expected"),
    [
        ("a b c d e", "a b C d e", "a+0 b C d e+2"),
        ("a b c d e", "a b c d E", "a+0 b c+1 d E+2"),
        ("a b c d e", "a b c", "a+0 b c+1+2"),
        ("a b c d e", "summary d e f g", "summary d e+2 f g"),
        ("a b c d e", "summary", "summary+2"),
        ("a b c d e", "e", "e+2"),
        ("a b c d e", "a b x y c d e", "a+0 b x y c+1 d e+2"),
        ("go b go d go", "go d go f go", "go+1 d go+2 f go"),
        ("go b go d go", "go B go D go", "go+0 B go+1 D go+2"),
        ("go ok go ok go", "go ok no ok go", "go+0 ok no ok go+2"),
    ],
)
def test_texts_follow_their_messages_through_an_edit(history, edited, expected):
    assert send(ledger_after(history), edited, "2") == expected


def test_an_edited_message_gets_its_stable_text_afresh():
    ledger = {}
    send(ledger, "a b c", None, stable=lambda message: message["content"].upper())
    assert send(ledger, "x b c", None, stable=lambda message: message["content"].upper()) == "x+X b c+C"


def test_a_moved_breakpoint_or_block_form_is_no_edit():
    ledger = {}
    inject(
        request(ANTHROPIC, [user([text("a", cache_control=EPHEMERAL)])]),
        api=ANTHROPIC,
        volatile="X",
        ledger=ledger,
    )
    body = request(ANTHROPIC, [{"content": "a", "role": "user"}, assistant("b"), user("c")])
    assert texts_of(inject(body, api=ANTHROPIC, volatile="Y", ledger=ledger)) == [
        ["a", "X"],
        ["b"],
        ["c", "Y"],
    ]


def test_what_the_server_stores_is_not_sent_again():
    ledger = {}

    def send_after(response_id, volatile):
        body = request(RESPONSES, [user("go")], previous_response_id=response_id)
        return texts_of(inject(body, api=RESPONSES, stable="S", volatile=volatile, ledger=ledger))

    assert send_after(None, "X") == [["go", "S", "X"]]
    assert send_after("resp_1", "X") == send_after("resp_2", "X") == [["go", "S"]]
    assert send_after("resp_3", "Y") == send_after("resp_3", "Y") == [["go", "S", "Y"]]
    assert send_after(None, "Y") == [["go", "S", "Y"]]


def test_a_stored_conversation_gets_each_value_once_per_request():
    ledger, body = {}, request(RESPONSES, "go", conversation="conv_1")
    for volatile in "XY":
        assert texts_of(inject(body, api=RESPONSES, volatile=volatile, ledger=ledger)) == [["go", volatile]]


def test_a_failed_call_and_a_shallow_copy_leave_the_ledger_as_it_was():
    ledger = ledger_after("a b c")
    before = copy.deepcopy(ledger)
    with pytest.raises(ZeroDivisionError):
        send(ledger, "a b c d e", "2", stable=lambda message: 1 / 0)
    send(dict(ledger), "a b c", "9")
    assert ledger == before


@pytest.mark.parametrize("api", STORED)
def test_a_stored_version_1_ledger_is_replayed(api):
    case = copy.deepcopy(STORED[api])
    assert texts_of(inject(case["request"], api=api, ledger=case["ledger"])) == case["texts"]
    assert case["ledger"] == STORED[api]["ledger"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "ledger.version is 2, but this release reads only version 1"),
        ({"version": None}, "ledger.version is None"),
        ({"messages": ["a"]}, "ledger.messages is damaged"),
        ({"sent": None}, "ledger.sent is damaged"),
        ({"sent": [[7, "S"]]}, "ledger.sent is damaged"),
        ({"sent": [[0, None]]}, "ledger.sent is damaged"),
        ({"sent": [[0, "S"], [0, "S"]]}, "ledger.sent is damaged"),
    ],
)
def test_an_unknown_or_damaged_ledger_is_refused_and_kept(change, message):
    ledger = ledger_after("a") | change
    before = copy.deepcopy(ledger)
    with pytest.raises(ValueError, match=message):
        send(ledger, "a", "X")
    assert ledger == before
