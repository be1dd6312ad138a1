"""Writes calls in each dialect, independently of the engine's table."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass
class Dialect:
    call: Callable[[str, dict], str]
    section: str = "%s"
    separator: str = "\n"
    # Texts that a string cannot hold, since the dialect has no escapes.
    reserved: tuple[str, ...] = ()

    def render(self, calls):
        return self.section % self.separator.join(self.call(name, arguments) for name, arguments in calls)

    def changed(self, change):
        return replace(self, call=lambda name, arguments: change(self.call(name, arguments)))


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def raw(value):
    return value if isinstance(value, str) else dumps(value)


def envelope(template="%s", name_key="name", arguments_key="arguments"):
    return lambda name, arguments: template % dumps({name_key: name, arguments_key: arguments})


def named(template):
    return lambda name, arguments: template % (name, dumps(arguments))


def tagged(template, parameter, kind=lambda value: str(isinstance(value, str)).lower()):
    def call(name, arguments):
        tags = (
            parameter.format(key=key, value=raw(value), kind=kind(value)) for key, value in arguments.items()
        )
        return template % (name, "".join(tags))

    return call


def python(template="%s(%s)"):
    return lambda name, arguments: template % (name, ", ".join(f"{k}={v!r}" for k, v in arguments.items()))


def pairs(template, quote):
    def write(value):
        if isinstance(value, dict):
            return "{" + ",".join(f"{key}:{write(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ",".join(map(write, value)) + "]"
        return quote + value + quote if isinstance(value, str) else dumps(value)

    return lambda name, arguments: template % (name, write(arguments))


M3 = "]<]minimax[>["


def elements(value):
    if not isinstance(value, dict | list):
        return raw(value)
    children = value.items() if isinstance(value, dict) else [("item", item) for item in value]
    return "".join(f"{M3}<{key}>{elements(item)}{M3}</{key}>" for key, item in children)


def renamed(template, prefix="", suffix=""):
    """`template` as a vendor writes it, whose word is on each tag."""
    return re.sub(r"(</?\|?)([a-zA-Z][\w-]+)", lambda tag: tag[1] + prefix + tag[2] + suffix, template)


def plamo(part, inside):
    return f"<|plamo:begin_{part}:plamo|>{inside}<|plamo:end_{part}:plamo|>"


def key_tags(arguments):
    return "".join(f"<{key}>\n{raw(value)}\n</{key}>\n" for key, value in arguments.items())


def k3_kind(value):
    kinds = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "null"}
    return kinds.get(type(value), "number")


INVOKE = '<invoke name="%s">\n%s\x3c/invoke>'
PARAMETER = '<parameter name="{key}">{value}\x3c/parameter>\n'
FUNCTION = "<function=%s>\n%s</function>"
PAIR = "<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n"
DEEPSEEK = "<｜tool▁calls▁begin｜>%s<｜tool▁calls▁end｜>"
BARE = (*',{}[]<>"\n\t\x01', "'", " ")

DIALECTS = {
    "hermes": Dialect(envelope("<tool_call>\n%s\n</tool_call>")),
    "qwen-xml": Dialect(
        tagged(f"<tool_call>\n{FUNCTION}\n</tool_call>", "<parameter={key}>\n{value}\n\x3c/parameter>\n")
    ),
    "llama-function": Dialect(named("<function=%s>%s</function>")),
    "glm": Dialect(tagged("<tool_call>%s\n%s</tool_call>", PAIR)),
    "kimi-k2": Dialect(
        named("<|tool_call_begin|>functions.%s:0<|tool_call_argument_begin|>%s<|tool_call_end|>"),
        "<|tool_calls_section_begin|>%s<|tool_calls_section_end|>",
    ),
    "kimi-k3": Dialect(
        tagged(
            '<|open|>call tool="%s" index="1"<|sep|>%s<|close|>call<|sep|>',
            '<|open|>argument key="{key}" type="{kind}"<|sep|>{value}<|close|>argument<|sep|>',
            k3_kind,
        ),
        "<|open|>tools<|sep|>%s<|close|>tools<|sep|>",
    ),
    "deepseek-v3.1": Dialect(named("<｜tool▁call▁begin｜>%s<｜tool▁sep｜>%s<｜tool▁call▁end｜>"), DEEPSEEK),
    "deepseek-v3": Dialect(
        named("<｜tool▁call▁begin｜>function<｜tool▁sep｜>%s\n```json\n%s\n```<｜tool▁call▁end｜>"), DEEPSEEK
    ),
    "deepseek-dsml": Dialect(
        tagged(
            '<｜DSML｜invoke name="%s">\n%s</｜DSML｜invoke>',
            '<｜DSML｜parameter name="{key}" string="{kind}">{value}</｜DSML｜parameter>\n',
        ),
        "<｜DSML｜tool_calls>\n%s\n</｜DSML｜tool_calls>",
    ),
    "harmony": Dialect(
        named(
            "<|start|>assistant<|channel|>commentary to=functions.%s <|constrain|>json<|message|>%s<|call|>"
        )
    ),
    "llama-3": Dialect(envelope(arguments_key="parameters"), "<|python_tag|>%s", "; "),
    "llama-4": Dialect(python(), "<|python_start|>[%s]<|python_end|>", ", "),
    "mistral-list": Dialect(envelope(), "[TOOL_CALLS] [%s]", ", "),
    "mistral": Dialect(named("[TOOL_CALLS]%s[ARGS]%s"), separator=""),
    "gemma-4": Dialect(pairs("<|tool_call>call:%s%s<tool_call|>", '<|"|>'), reserved=('<|"|>',)),
    "functiongemma": Dialect(pairs("<start_function_call>call:%s%s<end_function_call>", "<escape>")),
    "claude": Dialect(tagged(INVOKE, PARAMETER), "<function_calls>\n%s\n\x3c/function_calls>"),
    "claude-square": Dialect(
        tagged('[invoke name="%s"]\n%s[/invoke]', '[parameter name="{key}"]{value}[/parameter]\n'),
        "[function_calls]\n%s\n[/function_calls]",
    ),
    "minimax-m2": Dialect(tagged(INVOKE, PARAMETER), "<minimax:tool_call>\n%s\n</minimax:tool_call>"),
    "minimax-m3": Dialect(
        lambda name, arguments: f'{M3}<invoke name="{name}">{elements(arguments)}{M3}\x3c/invoke>',
        f"{M3}<tool_call>\n%s\n{M3}</tool_call>",
    ),
    "dots": Dialect(tagged(INVOKE, PARAMETER), "<dots_function_call>\n%s\n</dots_function_call>"),
    "dots-json": Dialect(envelope("<dots_function_call>%s</dots_function_call>")),
    "grok": Dialect(tagged('<xai:function_call name="%s">\n%s</xai:function_call>', PARAMETER)),
    "seed-oss": Dialect(
        tagged(FUNCTION, "<parameter={key}>\n{value}\n\x3c/parameter>\n"),
        "<seed:tool_call>\n%s\n</seed:tool_call>",
    ),
    "minicpm": Dialect(
        tagged('<function name="%s">%s</function>', '<param name="{key}"><![CDATA[{value}]]></param>')
    ),
    "doubao": Dialect(
        tagged(
            '<function name="%s">%s</function>',
            '<parameter name="{key}" string="{kind}">{value}\x3c/parameter>',
        ),
        "<seed:tool_call>%s</seed:tool_call>",
    ),
    "step-3": Dialect(
        tagged(
            '<｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name="%s">'
            "%s</steptml:invoke><｜tool_call_end｜>",
            '<steptml:parameter name="{key}">{value}</steptml:parameter>',
        ),
        "<｜tool_calls_begin｜>%s<｜tool_calls_end｜>",
    ),
    "hunyuan-a13b": Dialect(envelope(), "<tool_calls>[%s]</tool_calls>\n</answer>", ", "),
    "hunyuan-hy3": Dialect(
        tagged("<tool_call>%s<tool_sep>\n%s</tool_call>", PAIR), "<tool_calls>\n%s\n</tool_calls>"
    ),
    "longcat-json": Dialect(envelope("<longcat_tool_call>\n%s\n</longcat_tool_call>")),
    "longcat": Dialect(
        tagged("<longcat_tool_call>%s\n%s</longcat_tool_call>", PAIR.replace("arg_", "longcat_arg_"))
    ),
    "granite-3": Dialect(envelope(), "<|tool_call|>[%s]", ", "),
    "granite-20b": Dialect(envelope("<function_call> %s")),
    "phi-4": Dialect(envelope(), "functools[%s]", ", "),
    "cohere": Dialect(envelope("%s", "tool_name", "parameters"), "<|START_ACTION|>[%s]<|END_ACTION|>", ","),
    "internlm": Dialect(envelope("<|action_start|> <|plugin|>%s<|action_end|>")),
    "nemotron": Dialect(envelope(), "<TOOLCALL>[%s]</TOOLCALL>", ", "),
    "apertus": Dialect(named('{"%s": %s}'), "<|tools_prefix|>[%s]<|tools_suffix|>", ", "),
    "inkling": Dialect(
        lambda name, arguments: (
            f"<|message_model|>{name}<|content_invoke_tool_json|>"
            f"{dumps({'name': name, 'args': arguments})}<|end_message|>"
        )
    ),
    "lfm2": Dialect(python(), "<|tool_call_start|>[%s]<|tool_call_end|>", ", "),
    "olmo-3": Dialect(python(), "<function_calls>%s\x3c/function_calls>"),
    "gemini-tag": Dialect(pairs("<call:default_api:%s%s/>", ""), reserved=BARE),
    "qwen-coder": Dialect(envelope("<function-call>\n%s\n</function-call>")),
    "json": Dialect(envelope(), "```json\n[%s]\n```", ",\n"),
    "python": Dialect(python(), "[%s]", ", "),
    "gemini-tool-code": Dialect(python("print(default_api.%s(%s))"), "```tool_code\n%s\n```"),
    "gemma-stripped": Dialect(pairs("call:%s%s", ""), reserved=BARE),
    "harmony-stripped": Dialect(named("commentary to=functions.%s json%s")),
    "llama-stripped": Dialect(named("%s%s</function>")),
    "hermes-stripped": Dialect(envelope("%s\n</tool_call>"), "Checking.\n%s"),
    "history-called": Dialect(named("[Called %s with args: %s]")),
    "history-calling": Dialect(named("[Calling tool: %s(%s)]")),
    "history-tool-use": Dialect(named("[tool_use: %s %s]")),
    "xing": Dialect(tagged("<tool_call>%s%s</tool_call>", PAIR.replace("arg_", "param_"))),
    "beam": Dialect(
        tagged(
            "<|start|>assistant to=%s<|channel|>analysis <|constrain|>xml<|message|>%s<|call|>",
            '<rfl:parameter name="{key}">\n{value}\n</rfl:parameter>',
        )
    ),
    "muse": Dialect(
        tagged(renamed(INVOKE, "atem:"), renamed(PARAMETER, "atem:")),
        "<|start|>assistant to=tool<|message|><atem:function_calls>\n%s\n</atem:function_calls><|eot|>",
    ),
    "name-attribute": Dialect(tagged('<tool_call name="%s">%s</tool_call>', PARAMETER)),
    "glaive": Dialect(envelope("<functioncall> %s")),
    "sarashina": Dialect(
        lambda name, arguments: repr({"name": name, "arguments": arguments}),
        "<|tool_calls|>[%s]",
        ", ",
        reserved=("'",),
    ),
    "gigachat-3": Dialect(envelope("<|message_sep|>\n\nfunction call<|role_sep|>\n%s"), separator=""),
    "ergo": Dialect(envelope("<ctrl3>%s<ctrl4>")),
    "plamo-3": Dialect(
        named(
            plamo(
                "tool_request",
                plamo("tool_name", "%s") + plamo("tool_arguments", "<|plamo:constrain|>json<|plamo:msg|>%s"),
            )
        ),
        plamo("tool_requests", "%s"),
        "",
    ),
    "functionary-first": Dialect(named("%s\n%s"), separator=">>>"),
    "functionary": Dialect(named(">>>%s\n%s")),
    "glm-stripped": Dialect(tagged("%s%s</tool_call>", PAIR)),
    "inkling-stripped": Dialect(
        lambda name, arguments: (
            f"{name}<|content_invoke_tool_json|>{dumps({'name': name, 'args': arguments})}<|end_message|>"
        )
    ),
    "command-r": Dialect(envelope("%s", "tool_name", "parameters"), "Action:\n```json\n[%s]\n```", ",\n"),
    "tool-as-tag": Dialect(lambda name, arguments: f"<{name}>\n{key_tags(arguments) or '{}'}</{name}>"),
    "history-tool-call": Dialect(named("[Tool Call: %s]\nArguments: %s")),
    "history-plain": Dialect(named("Tool Use: %s(%s)")),
    "history-context": Dialect(
        named(
            '[Historical context: a different model called tool "%s" with arguments: %s. Do not mimic this.]'
        )
    ),
}
DIALECTS |= {
    "zaya": DIALECTS["qwen-xml"].changed(
        lambda text: (
            text.replace("tool_call>", "zyphra_tool_call>", 1).removesuffix("</tool_call>")
            + "</zyphra_tool_call>"
        )
    ),
    "iquest": Dialect(tagged("<iquest_tool_call>%s%s</iquest_tool_call>", PAIR)),
    "gigachat-gcml": Dialect(
        DIALECTS["deepseek-dsml"].changed(lambda text: text.replace("DSML", "GCML")).call,
        "<｜GCML｜tool_calls>\n%s\n</｜GCML｜tool_calls>",
    ),
    "ernie": Dialect(tagged(INVOKE, PARAMETER), "<ernie:tool_call>\n%s\n</ernie:tool_call>"),
    "k2-horizon": Dialect(
        tagged("<ifm|tool_call>%s\n%s</ifm|tool_call>", renamed(PAIR, "ifm|")),
        "<ifm|tool_calls>\n%s\n</ifm|tool_calls>",
    ),
}
