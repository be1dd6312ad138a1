import pytest
from provider_requests import (
    ANTHROPIC,
    APIS,
    CHAT,
    EPHEMERAL,
    RESPONSES,
    assistant,
    request,
    text,
    tool_round,
    user,
)

from llm_hygiene.injection import CacheBreak, find_cache_break

every_api = pytest.mark.parametrize("api", APIS)


def between(api, old, new):
    return find_cache_break(request(api, old), request(api, new), api=api)


def between_fields(api, old, new):
    return find_cache_break(request(api, [user("a")], **old), request(api, [user("a")], **new), api=api)


def tool(name, **properties):
    return {"description": f"About {name}", "name": name, "input_schema": {"properties": properties}}


@every_api
def test_adding_to_the_end_is_no_break(api):
    history = [user("a"), *tool_round(api, "xy")]
    assert between(api, history, history) is None
    assert between(api, history, [*history, assistant("b"), user("c")]) is None
    assert between(api, [user("a")], [user([text("a", api), text("b", api)])]) is None
    assert between(api, [user("a"), assistant("{")], [user("a"), assistant("{}"), user("c")]) is None


@every_api
def test_spelling_and_markers_are_ignored(api):
    block = text("a", api, cache_control=EPHEMERAL, prompt_cache_breakpoint={"mode": "explicit"})
    assert (
        between(api, [user([block]), user("b")], [{"content": "a", "role": "user", "name": None}, user("b")])
        is None
    )
    assert between_fields(api, {"tools": [], "temperature": 0}, {"temperature": 1, "stream": True}) is None


def test_a_string_equals_its_block_in_every_field():
    assert (
        between_fields(ANTHROPIC, {"system": "s"}, {"system": [text("s", cache_control=EPHEMERAL)]}) is None
    )
    assert between(ANTHROPIC, tool_round(ANTHROPIC, "x"), tool_round(ANTHROPIC, "x", [text("done")])) is None
    reply = {"type": "message", **assistant([{"type": "output_text", "text": "b", "annotations": []}])}
    assert between(RESPONSES, [user("a"), assistant("b")], [user("a"), reply]) is None
    assert between(RESPONSES, "a", [user("a"), reply]) is None


@every_api
def test_a_changed_text_gives_its_path_and_offset(api):
    old, new = (
        [user("a"), assistant("b"), user("c"), assistant(value), user("e")]
        for value in ("at 9:00", "at 9:05")
    )
    key = "input" if api == RESPONSES else "messages"
    assert between(api, old, new) == CacheBreak(f"{key}[3].content[0].text", 6, "at 9:00", "at 9:05")


def test_removed_and_inserted_content_are_breaks():
    two_blocks, rest = user([text("a"), text("V")]), [assistant("b"), user("c")]
    removed = between(ANTHROPIC, [two_blocks], [user("a"), *rest])
    assert removed == CacheBreak("messages[0].content[1]", 0, '{"type": "text", "text": "V"}', "")
    assert between(ANTHROPIC, [user("a"), *rest], [two_blocks, *rest]).path == "messages[0].content[1]"
    assert between(ANTHROPIC, [user("a"), *rest], [user("a")]).path == "messages[1]"
    assert between(ANTHROPIC, [user("a")], [user("ab")]).offset == 1


def test_the_first_break_in_render_order_wins():
    old = {
        "messages": [user("a")],
        "tool_choice": {"type": "auto"},
        "system": "s",
        "tools": [tool("a")],
        "model": "m",
    }
    new = {
        "messages": [user("b")],
        "tool_choice": {"type": "any"},
        "system": "t",
        "tools": [tool("b")],
        "model": "n",
    }
    paths = []
    for key in reversed(old):
        paths.append(find_cache_break(old, new, api=ANTHROPIC).path)
        new[key] = old[key]
    assert paths == ["model", "tools[0].name", "system", "tool_choice.type", "messages[0].content[0].text"]


@pytest.mark.parametrize(
    ("api", "old", "new", "path"),
    [
        (ANTHROPIC, {"tools": [tool("a")]}, {"tools": [tool("a"), tool("b")]}, "tools[1]"),
        (ANTHROPIC, {"system": "s"}, {"system": [text("s"), text("t")]}, "system[1]"),
        (ANTHROPIC, {}, {"thinking": {"type": "adaptive"}}, "thinking"),
        (ANTHROPIC, {"output_config": {"effort": "low"}}, {}, "output_config.effort"),
        (ANTHROPIC, {}, {"output_config": {"format": {"type": "json_schema"}}}, "output_config.format"),
        (CHAT, {"prompt_cache_key": "a"}, {"prompt_cache_key": "b"}, "prompt_cache_key"),
        (RESPONSES, {}, {"service_tier": "flex"}, "service_tier"),
        (CHAT, {}, {"chat_template_kwargs": {"enable_thinking": False}}, "chat_template_kwargs"),
        (RESPONSES, {"instructions": "s"}, {"instructions": "t"}, "instructions"),
        (CHAT, {}, {"response_format": {"type": "json_object"}}, "response_format"),
    ],
)
def test_fields_ahead_of_the_messages_count(api, old, new, path):
    assert between_fields(api, old, new).path == path


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ({"x": {}, "y": {}}, {"y": {}, "x": {}}, ""),
        ({"cache_control": {}}, {}, ".cache_control"),
        ({"a b": {"default": 1}}, {"a b": {"default": True}}, "['a b'].default"),
        ({"x": {"default": 1}}, {"x": {"default": "1"}}, ".x.default"),
    ],
)
def test_a_schema_is_compared_as_written(old, new, path):
    found = between_fields(ANTHROPIC, {"tools": [tool("a", **old)]}, {"tools": [tool("a", **new)]})
    assert found.path == f"tools[0].input_schema.properties{path}"
    assert found.before[found.offset :] != found.after[found.offset :]


def test_input_that_continues_a_stored_response_is_all_new():
    later = request(RESPONSES, "b", previous_response_id="resp_1")
    assert find_cache_break(request(RESPONSES, "a"), later, api=RESPONSES) is None
    assert (
        find_cache_break(request(RESPONSES, "a", instructions="s"), later, api=RESPONSES).path
        == "instructions"
    )


def test_a_continued_thread_is_all_new():
    later = request(ANTHROPIC, [user("b")], thread={"type": "continue", "previous_message_id": "msg_1"})
    assert find_cache_break(request(ANTHROPIC, [user("a")]), later, api=ANTHROPIC) is None


def test_a_paragraph_at_the_end_of_a_string_or_a_result_is_no_break():
    assert between(CHAT, [user("a")], [user("a\n\nV")]) is None
    assert between(ANTHROPIC, tool_round(ANTHROPIC, "x"), tool_round(ANTHROPIC, "x", "done\n\nV")) is None


def test_the_repr_holds_no_prompt_text():
    assert (
        repr(between_fields(ANTHROPIC, {"system": "s"}, {"system": "t"}))
        == "CacheBreak(path='system', offset=0)"
    )


def test_a_malformed_request_is_named():
    with pytest.raises(ValueError, match=r"in the current request, messages\[0\].content must be"):
        between(CHAT, [user("a")], [user(1)])
