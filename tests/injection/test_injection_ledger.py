"""The ledger: replay, retries, edited histories and the stored form."""

import copy

import pytest
from provider_requests import (
    ANTHROPIC,
    CHAT,
    EPHEMERAL,
    RESPONSES,
    THINKING,
    assistant,
    request,
    text,
    texts_of,
    user,
)

from llm_hygiene.injection import inject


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


@pytest.mark.parametrize(
    ("history", "edited", "expected"),
    [
        ("q1 ok q2", "q2 ok q3", "q2+1 ok q3+N"),
        ("go ok go", "go ok go", "go+1 ok go+N"),
        ("go r1 go", "go r2 go", "go+1 r2 go+N"),
        ("go ok go ok go", "go ok go ok go", "go+1 ok go+2 ok go+N"),
        ("go r1 x r2 go", "go r1 x r2 go", "go+0 r1 x+1 r2 go+2+N"),
        ("a ok go ok go", "a ok go ok go", "a+0 ok go+1 ok go+2+N"),
        ("a r1 go r2 go", "a r2 go r3 go", "a+0 r2 go+2 r3 go+N"),
        ("a r1 go r2 go", "a r1 go r3 b", "a+0 r1 go+1 r3 b+N"),
        ("a r1 go r2 go", "a r1 go R2 go", "a+0 r1 go+1 R2 go+2+N"),
        ("a ok b ok go", "summary ok go ok go", "summary ok go+2 ok go+N"),
        ("go r1 go r2 go r3 x", "go r2 go r3 y", "go+1 r2 go+2 r3 y+N"),
        ("go r1 go r2 go", "go R1 go R2 go r3 go", "go+0 R1 go+1 R2 go+2 r3 go+N"),
    ],
)
def test_repeated_messages_are_read_as_the_likeliest_edit(history, edited, expected):
    assert send(ledger_after(history), edited, "N") == expected


def test_a_window_over_one_word_never_piles_up():
    ledger, system = {}, {"role": "system", "content": "s"}
    body = request(CHAT, [system, user("continue"), assistant("ok"), user("continue")])
    for number in range(6):
        result = inject(body, api=CHAT, volatile=str(number), ledger=ledger)
    assert texts_of(result) == [["s"], ["continue", "4"], ["ok"], ["continue", "5"]]


@pytest.mark.parametrize("reply", [[THINKING, text("ok")], "Word. " * 30])
def test_a_signed_or_long_reply_shows_that_a_request_is_a_retry(reply):
    ledger, messages = {}, [user("go"), assistant(reply), user("go")]
    for end, volatile in ((1, "X"), (3, "Y"), (3, "Z")):
        result = inject(request(ANTHROPIC, messages[:end]), api=ANTHROPIC, volatile=volatile, ledger=ledger)
    assert texts_of(result)[::2] == [["go", "X"], ["go", "Y", "Z"]]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x" * 500 + "$100" + "x" * 500, "x" * 500 + "$900" + "x" * 500),
        (
            [{"type": "image_url", "image_url": {"url": "a"}}],
            [{"type": "image_url", "image_url": {"url": "b"}}],
        ),
        ([text("a"), text("bc")], [text("ab"), text("c")]),
        ([text("a"), text("b")], [text("b"), text("a")]),
        ([{"type": "x", "data": {"cache_control": 1}}], [{"type": "x", "data": {"cache_control": 2}}]),
        ([{"type": "x", "data": {"a": 1, "b": 2}}], [{"type": "x", "data": {"a": 2, "b": 1}}]),
        ([{"type": "x", "data": (b"1", 1)}], [{"type": "x", "data": (b"1", "1")}]),
        ("\ud83d", "\ud83e"),
    ],
)
def test_a_message_is_known_by_all_of_its_content(old, new):
    ledger = {}
    for content, caption in ((old, "old"), (new, "new")):
        result = inject(request(CHAT, [user(content)]), api=CHAT, stable=caption, ledger=ledger)
        assert texts_of(result)[0][-1] == caption


def test_a_message_that_holds_itself_is_refused():
    block = {"type": "x"}
    block["data"] = block
    with pytest.raises(ValueError, match="nested"):
        inject(request(CHAT, [user([block])]), api=CHAT, ledger={})


def test_the_stored_form_of_version_2_stays_as_it_is():
    ledger, image = {}, {"type": "image", "source": {"data": b"\x00", "size": [1, 2.5, True, None]}}
    body = request(ANTHROPIC, [user("é" * 300), assistant("b"), user([image])])
    inject(body, api=ANTHROPIC, stable="S", volatile="V", ledger=ledger)
    assert ledger == {
        "version": 2,
        "messages": "4f5be5b7ffcee7967e42a65890752a484bb8339e8202b2ce",
        "sent": [None, ["block", "S"], None, ["block", "S", "V"]],
        "parent": None,
        "others": [],
        "inherited": {},
        "forked": False,
    }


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


@pytest.mark.parametrize("api", [RESPONSES, ANTHROPIC])
def test_a_retry_of_an_earlier_stored_turn_is_the_same_request(api):
    ledger = {}

    def send_after(parent, volatile):
        thread = {"type": "continue", "previous_message_id": parent} if parent else {"type": "create"}
        fields = {"previous_response_id": parent} if api == RESPONSES else {"thread": thread}
        result = inject(request(api, [user("go")], **fields), api=api, volatile=volatile, ledger=ledger)
        return "+".join(texts_of(result)[0])

    turns = [(None, "X"), ("r1", "X"), *((f"r{number}", "Y") for number in range(2, 20))]
    sent = [send_after(*turn) for turn in turns]
    assert sent == ["go+X", "go", "go+Y", *["go"] * 17]
    for index in (2, 5, 0, 1):
        assert send_after(*turns[index]) == sent[index]
    # This response may answer the retry, which has X, or the request before, which has Y.
    assert [send_after("r20", "X"), send_after("r21", "X")] == ["go+X", "go"]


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


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "ledger.version is 3, but this release reads only versions 1 and 2"),
        ({"version": None}, "ledger.version is None"),
        ({"messages": ["a"]}, "ledger.messages is damaged"),
        ({"messages": "z" * 16}, "ledger.messages is damaged"),
        ({"sent": None}, "ledger.sent is damaged"),
        ({"sent": [None]}, "ledger.sent is damaged"),
        ({"sent": [None, ["block", None]]}, "ledger.sent is damaged"),
        ({"sent": [None, ["margin", "S"]]}, "ledger.sent is damaged"),
        ({"parent": 1}, "ledger.parent is damaged"),
        ({"inherited": None}, "ledger.inherited is damaged"),
        ({"others": [{"version": 2}]}, r"ledger.others\[0\].messages is damaged"),
        ({"version": 1, "messages": ["a"]}, "ledger.messages is damaged"),
        ({"version": 1, "messages": [1], "sent": [[7, "S"]]}, "ledger.sent is damaged"),
        ({"version": 1, "messages": [1], "sent": [[0, None]]}, "ledger.sent is damaged"),
        ({"version": 1, "messages": [1], "sent": [[0, "S"], [0, "S"]]}, "ledger.sent is damaged"),
    ],
)
def test_an_unknown_or_damaged_ledger_is_refused_and_kept(change, message):
    ledger = ledger_after("a") | change
    before = copy.deepcopy(ledger)
    with pytest.raises(ValueError, match=message):
        send(ledger, "a", "X")
    assert ledger == before
