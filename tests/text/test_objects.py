"""The Python objects: arguments, errors, identity, pickling, threads and lifetimes."""

import gc
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import pytest
from driving import TOOLS, claude, clean, decoded, hermes, streamed
from pydantic import BaseModel

import llm_hygiene
from llm_hygiene import ANY_TOOL, Hygiene, rescue_inline_tool_calls, sanitize_assistant_text

SCHEMA = {"type": "object", "properties": {"description": {"type": "string", "maxLength": float("inf")}}}


class McpTool(BaseModel):
    name: str
    inputSchema: dict


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "function", "function": {"name": "f", "description": "Does it.", "parameters": SCHEMA}},
        {"type": "function", "name": "f", "parameters": SCHEMA},
        {"type": "custom", "name": "f", "input_schema": SCHEMA},
        MappingProxyType({"name": "f", "inputSchema": SCHEMA}),
        McpTool(name="f", inputSchema=SCHEMA),
    ],
)
def test_each_shape_of_definition_gives_its_schema(tool):
    turn = Hygiene(({"type": "web_search"}, tool)).clean(claude("f", description=5))
    assert decoded(turn.calls) == [("f", {"description": "5"})]


def cyclic():
    tool = {"name": "f"}
    tool["parameters"] = tool
    return [tool]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"tools": "ping"}, TypeError, "list of names or definitions, not str"),
        ({"tools": TOOLS[0]}, TypeError, "not dict"),
        ({"tools": ["ping", 5]}, TypeError, r"tools\[1\]"),
        ({"tools": [print]}, TypeError, r"tools\[0\]"),
        ({"tools": ["ping", {"type": "function"}]}, ValueError, r"tools\[1\]"),
        ({"tools": cyclic()}, ValueError, "nests deeper"),
        ({"reasoning": "drop"}, ValueError, "'split' or 'keep'"),
        ({"role_labels": "Human:"}, TypeError, "list of strings"),
        ({"role_labels": [""]}, ValueError, "role_labels"),
        ({"max_call_bytes": 0}, ValueError, "positive"),
    ],
)
def test_bad_settings_name_their_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        Hygiene(**arguments)


@pytest.mark.parametrize("text", [b"bytes", None, 5])
def test_text_must_be_str(text):
    stream = Hygiene().stream()
    for function in (stream.feed, Hygiene().clean, sanitize_assistant_text):
        with pytest.raises(TypeError, match="str"):
            function(text)
    assert stream.feed("still usable") == "still usable"


def test_a_finished_stream_raises():
    stream = Hygiene().stream()
    stream.finish()
    for function in (lambda: stream.feed("x"), stream.finish):
        with pytest.raises(RuntimeError, match="finished"):
            function()


def test_unchanged_text_is_the_same_object():
    stream = Hygiene(TOOLS).stream()
    for delta in ["Hello", " wörld", " <b>", " a\nb", " \ud83d"]:
        assert stream.feed(delta) is delta
    text = "Plain [text] with `<tool_call>` in it.\n"
    assert sanitize_assistant_text(text) is text


def test_lone_surrogates_and_nul_pass():
    text = "a\ud83d\0\ude00b"
    assert clean(text).text == text
    for call in [claude("save", body=text), f'<function=save>{{"body": "{text}"}}</function>']:
        assert decoded(clean(call).calls) == [("save", {"body": text})]


def test_reprs():
    hygiene = Hygiene(["ping"], reasoning="keep")
    call = "RescuedToolCall(name='ping', arguments='{}')"
    assert repr(hygiene) == "Hygiene(tools=['ping'], reasoning='keep')"
    assert repr(Hygiene(ANY_TOOL)) == "Hygiene(tools=ANY_TOOL)"
    assert repr(hygiene.clean("Hi")) == "Turn(outcome='answer', text='Hi')"
    assert (
        repr(rescue_inline_tool_calls("[ping()]", ["ping"]))
        == f"RescueResult(detected=True, calls=[{call}], clean_text='')"
    )
    stream = hygiene.stream()
    stream.feed("<tool_")
    assert repr(stream) == "<Stream open, 6 bytes held>"


@pytest.mark.parametrize("tools", [TOOLS, None, ANY_TOOL])
def test_settings_and_turns_survive_pickling(tools):
    hygiene = Hygiene(tools, reasoning="keep", role_labels=["Me:"], max_call_bytes=999)
    copy = pickle.loads(pickle.dumps(hygiene))
    for text in [claude("save", body=5) + "\nMe: hi", hermes("ping") + "<tool_call>"]:
        turn = hygiene.clean(text)
        assert (repr(copy), copy.clean(text)) == (repr(hygiene), turn)
        assert pickle.loads(pickle.dumps(turn)) == turn


SHARED = Hygiene(TOOLS)


def weather_in(number):
    turn = streamed(SHARED.stream(), f"Text {number}\n{claude('get_weather', city=number)}")
    return turn["text"], decoded(turn["calls"])


EXPECTED = [(f"Text {number}", [("get_weather", {"city": str(number)})]) for number in range(2000)]


def test_many_threads_share_one_hygiene():
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(weather_in, range(2000))) == EXPECTED


@pytest.mark.skipif(sys.platform == "win32", reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_hygiene_survives_fork():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(weather_in, range(2000)) == EXPECTED


def test_two_threads_on_one_stream_get_an_error():
    stream, large, errors, shown = Hygiene().stream(), "`a` " * 1_000_000, [], []

    def feed():
        for _ in range(200):
            if not errors:
                try:
                    shown.append(stream.feed(large) == large)
                except RuntimeError as error:
                    errors.append(error)

    threads = [threading.Thread(target=feed) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert errors
    assert all(shown)
    assert stream.feed("end") == "end"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_million_streams_leak_nothing():
    def run(count):
        for index in range(count):
            stream = SHARED.stream()
            stream.feed(prose)
            stream.feed(call)
            if index % 2:
                assert stream.finish().calls
        gc.collect()
        with open("/proc/self/statm") as status:
            return int(status.read().split()[1]), sys.getrefcount(prose), sys.getrefcount(call)

    prose, call = "Hello, " + str(1), "\n" + hermes("ping")
    pages, *references = run(1000)
    pages_after, *references_after = run(1_000_000)
    assert references_after == references
    assert pages_after - pages < 512


def test_importing_loads_only_the_extension():
    script = (
        "import sys; before = set(sys.modules); import llm_hygiene; print(sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert loaded.strip() == "['llm_hygiene', 'llm_hygiene._native']"


def test_every_public_name_resolves():
    assert [name for name in llm_hygiene.__all__ if not hasattr(llm_hygiene, name)] == []
    assert not hasattr(llm_hygiene, "missing")


def test_a_namespaced_tool_needs_a_name_of_its_own():
    def namespace(name, *tools):
        return {"type": "namespace", "name": name, "tools": [{"type": "function", "name": n} for n in tools]}

    hygiene = Hygiene([namespace("sky", "look", "fly"), namespace("sea", "look")])
    assert hygiene.clean('<tool_call>{"name": "sky.fly", "arguments": {}}</tool_call>').calls[0].name == "fly"
    turn = hygiene.clean('<tool_call>{"name": "sea.look", "arguments": {}}</tool_call>')
    assert turn.dead_reason == "unknown_tool"
