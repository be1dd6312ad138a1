//! Every dialect, as data. [`Row`] explains the fields and [`super::pattern`] the spellings.

use super::pattern::Spellings;
use super::row::{Alias, Body, Evidence, Row, TagStyle, Tags};

const QWEN_TAGS: Tags =
    Tags { open: &["<parameter={key}>"], close: &["</parameter>"], style: TagStyle::Framed };
const CLAUDE_TAGS: Tags = Tags {
    open: &["<parameter name=\"{attr}\" {string_flag?}>", "<parameter name='{name}'>"],
    close: &["</parameter>"],
    style: TagStyle::Inline,
};
const GLM_TAGS: Tags = Tags {
    open: &[
        "<arg_key>{key}</arg_key> <arg_value>",
        "<arg_key>{key}</arg_key> <arg_type>{kind}</arg_type> <arg_value>",
        "<arg_key>{key}</arg_key>{nl?}",
    ],
    close: &["</arg_value>"],
    style: TagStyle::Inline,
};

const HARMONY_OPEN: Spellings =
    &["<|start|> assistant {channel?} to=", "<|channel|> {word} to=", "to=functions."];
const NAME_ATTRIBUTE: Spellings = &["{quote}{name}{quote} >"];
const CLAUDE_OPEN: Spellings = &["<invoke name="];
const CLAUDE_CLOSE: Spellings = &["</invoke>"];
const DEEPSEEK_OPEN: Spellings = &["<｜tool▁call▁begin｜>", "<|tool▁call▁begin|>"];
const DEEPSEEK_SECTION_OPEN: Spellings = &["<｜tool▁calls▁begin｜>", "<|tool▁calls▁begin|>"];
const DEEPSEEK_SECTION_CLOSE: Spellings = &["<｜tool▁calls▁end｜>", "<|tool▁calls▁end|>"];

pub const ROWS: &[Row] = &[
    Row {
        name: "hermes",
        sample: "<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tool_call>",
        section_open: &["<tool_calls>"],
        section_close: &["</tool_calls>"],
        open: &["<tool_call>"],
        head: &[" {fence?}"],
        bodies: &[Body::Envelope, Body::PythonList, Body::Python],
        close: &["</tool_call>", "``` </tool_call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "qwen-xml",
        sample: "<tool_call>\n<function=get_weather>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>",
        section_open: &["<tool_call>"],
        section_close: &["</tool_call>"],
        open: &["<function="],
        head: &["{quote?}{name}{quote?}>"],
        bodies: &[Body::Tags(&QWEN_TAGS)],
        close: &["</function>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "llama-function",
        sample: "<function=get_weather>{\"city\": \"Oslo\"}</function>",
        section_open: &["<tool_call>"],
        section_close: &["</tool_call>"],
        open: &["<function="],
        head: &["{name}> =", "{name}>", "{name} =", "{name}(", "{name}"],
        bodies: &[Body::Json],
        close: &["</function>", "> </function>", ") </function>", ">"],
        ..Row::DEFAULTS
    },
    Row {
        name: "glm",
        sample: "<tool_call>get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value></tool_call>",
        open: &["<tool_call>"],
        head: &[" {name}"],
        bodies: &[Body::Tags(&GLM_TAGS), Body::Json],
        close: &["</tool_call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "xing",
        sample: "<tool_call>get_weather<param_key>city</param_key><param_value>Oslo</param_value></tool_call>",
        section_open: &["<tool_calls>"],
        section_close: &["</tool_calls>"],
        open: &["<tool_call>"],
        head: &[" {name}"],
        bodies: &[Body::Tags(&Tags {
            open: &["<param_key>{key}</param_key> <param_value>"],
            close: &["</param_value>"],
            style: TagStyle::Inline,
        })],
        close: &["</tool_call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "kimi-k2",
        sample: "<|tool_calls_section_begin|><|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>{\"city\": \"Oslo\"}<|tool_call_end|><|tool_calls_section_end|>",
        section_open: &["<|tool_calls_section_begin|>", "<|tool_call_section_begin|>"],
        section_close: &["<|tool_calls_section_end|>", "<|tool_call_section_end|>"],
        open: &["<|tool_call_begin|>"],
        head: &[" {id} <|tool_call_argument_begin|>"],
        bodies: &[Body::Json, Body::Nothing],
        close: &["<|tool_call_end|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "kimi-k3",
        sample: "<|open|>tools<|sep|><|open|>call tool=\"get_weather\" index=\"1\"<|sep|><|open|>argument key=\"city\" type=\"string\"<|sep|>Oslo<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>",
        section_open: &["<|open|>tools<|sep|>"],
        section_close: &["<|close|>tools<|sep|>"],
        open: &["<|open|>call tool="],
        head: &["\"{name}\" index=\"{word}\"<|sep|>", "\"{name}\"<|sep|>"],
        bodies: &[Body::Tags(&Tags {
            open: &["<|open|>argument key=\"{attr}\" type=\"{kind}\"<|sep|>"],
            close: &["<|close|>argument<|sep|>"],
            style: TagStyle::EscapedKeys,
        })],
        close: &["<|close|>call<|sep|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "deepseek-v3.1",
        sample: "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>{\"city\": \"Oslo\"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        section_open: DEEPSEEK_SECTION_OPEN,
        section_close: DEEPSEEK_SECTION_CLOSE,
        open: DEEPSEEK_OPEN,
        head: &[" {name} <｜tool▁sep｜>", " {name} <|tool▁sep|>"],
        bodies: &[Body::Json, Body::Nothing],
        close: &["<｜tool▁call▁end｜>", "<|tool▁call▁end|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "deepseek-v3",
        sample: "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather\n```json\n{\"city\": \"Oslo\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        section_open: DEEPSEEK_SECTION_OPEN,
        section_close: DEEPSEEK_SECTION_CLOSE,
        open: DEEPSEEK_OPEN,
        head: &[" function <{bar}tool▁sep{bar}> {name} {fence?}"],
        bodies: &[Body::Json],
        close: &["<｜tool▁call▁end｜>", "``` <{bar}tool▁call▁end{bar}>", "```"],
        ..Row::DEFAULTS
    },
    Row {
        name: "deepseek-dsml",
        sample: "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"get_weather\">\n<｜DSML｜parameter name=\"city\" string=\"true\">Oslo</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
        // The token alone starts any tag that the format lacks.
        section_open: &["<{dsml}{dsml_calls} {dsml_end}", "<｜DSML｜"],
        section_close: &["</{dsml}{dsml_calls} {dsml_end}"],
        open: &["<{dsml}invoke name="],
        head: &["\"{name}\" {dsml_end}", "\"{name}\""],
        bodies: &[
            Body::Tags(&Tags {
                open: &["<{dsml}parameter name=\"{attr}\" {string_flag?} {dsml_end}"],
                close: &["</{dsml}parameter {dsml_end}"],
                style: TagStyle::Inline,
            }),
            Body::Json,
        ],
        close: &["</{dsml}invoke {dsml_end}", "/>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "harmony",
        sample: "<|channel|>commentary to=functions.get_weather <|constrain|>json<|message|>{\"city\": \"Oslo\"}<|call|>",
        open: HARMONY_OPEN,
        head: &["{name} {channel?} {content_type} <|message|>"],
        bodies: &[Body::Json],
        close: &["<|call|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "beam",
        sample: "<|start|>assistant to=get_weather<|channel|>analysis <|constrain|>xml<|message|><rfl:parameter name=\"city\">\nOslo\n</rfl:parameter><|call|>",
        open: HARMONY_OPEN,
        head: &["{name} {channel?} {content_type} <|message|>"],
        bodies: &[Body::Tags(&Tags { style: TagStyle::FramedOrInline, ..CLAUDE_TAGS })],
        close: &["<|call|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "muse",
        sample: " to=get_weather<|message|><atem:function_calls>\n<atem:invoke name=\"get_weather\">\n<atem:parameter name=\"city\">Oslo</atem:parameter>\n</atem:invoke>\n</atem:function_calls>",
        open: &["<|start|> assistant {channel?} to=", "to=functions.", "to="],
        head: &["{name}<|message|> <function_calls> <invoke name=\"{name}\">"],
        bodies: &[Body::Tags(&CLAUDE_TAGS)],
        close: CLAUDE_CLOSE,
        ..Row::DEFAULTS
    },
    Row {
        name: "llama-3",
        sample: "<|python_tag|>{\"name\": \"get_weather\", \"parameters\": {\"city\": \"Oslo\"}}",
        open: &["<|python_tag|>"],
        bodies: &[Body::Envelope, Body::PythonList],
        ..Row::DEFAULTS
    },
    Row {
        name: "llama-4",
        sample: "<|python_start|>[get_weather(city=\"Oslo\")]<|python_end|>",
        open: &["<|python_start|>"],
        bodies: &[Body::PythonList, Body::Python, Body::Envelope],
        close: &["<|python_end|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "mistral-list",
        sample: "[TOOL_CALLS] [{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}]",
        open: &["[TOOL_CALLS]"],
        ..Row::DEFAULTS
    },
    Row {
        name: "mistral",
        sample: "[TOOL_CALLS]get_weather[ARGS]{\"city\": \"Oslo\"}",
        open: &["[TOOL_CALLS]"],
        head: &[" {name} [ARGS]", " {name} [CALL_ID] {word} [ARGS]", "{name}"],
        bodies: &[Body::Json],
        ..Row::DEFAULTS
    },
    Row {
        name: "gemma-4",
        sample: "<|tool_call>call:get_weather{city:<|\"|>Oslo<|\"|>}<tool_call|>",
        open: &["<|tool_call>"],
        head: &[" call: {name}", " : {name}", "{name}"],
        bodies: &[Body::Pairs, Body::Nothing],
        close: &["<tool_call|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "functiongemma",
        sample: "<start_function_call>call:get_weather{city:<escape>Oslo<escape>}<end_function_call>",
        open: &["<start_function_call>"],
        head: &[" call: {name}"],
        bodies: &[Body::Pairs],
        close: &["<end_function_call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "claude",
        sample: "<function_calls>\n<invoke name=\"get_weather\">\n<parameter name=\"city\">Oslo</parameter>\n</invoke>\n</function_calls>",
        evidence: Evidence::Tag,
        section_open: &["<function_calls>"],
        section_close: &["</function_calls>"],
        open: CLAUDE_OPEN,
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Tags(&CLAUDE_TAGS), Body::Json],
        close: CLAUDE_CLOSE,
        sanitized: true,
        ..Row::DEFAULTS
    },
    Row {
        name: "claude-square",
        sample: "[function_calls]\n[invoke name=\"get_weather\"]\n[parameter name=\"city\"]Oslo[/parameter]\n[/invoke]\n[/function_calls]",
        section_open: &["[{claude?}function_calls]"],
        section_close: &["[/{claude?}function_calls]"],
        open: &["[{claude?}invoke name="],
        head: &["{quote}{name}{quote} ]"],
        bodies: &[Body::Tags(&Tags {
            open: &["[{claude?}parameter name=\"{attr}\"]"],
            close: &["[/{claude?}parameter]"],
            style: TagStyle::Inline,
        })],
        close: &["[/{claude?}invoke]"],
        sanitized: true,
        ..Row::DEFAULTS
    },
    Row {
        name: "minimax-m2",
        sample: "<minimax:tool_call>\n<invoke name=\"get_weather\">\n<parameter name=\"city\">Oslo</parameter>\n</invoke>\n</minimax:tool_call>",
        evidence: Evidence::Tag,
        section_open: &["<tool_call>", "<tool_calls>", "<function_call>"],
        section_close: &["</tool_call>", "</tool_calls>", "</function_call>"],
        open: CLAUDE_OPEN,
        head: &["{quote?}{name}{quote?} >"],
        bodies: &[Body::Tags(&CLAUDE_TAGS)],
        close: CLAUDE_CLOSE,
        ..Row::DEFAULTS
    },
    Row {
        name: "minimax-m3",
        sample: "]<]minimax[>[<tool_call>\n]<]minimax[>[<invoke name=\"get_weather\">]<]minimax[>[<city>Oslo]<]minimax[>[</city>]<]minimax[>[</invoke>\n]<]minimax[>[</tool_call>",
        section_open: &["]<]minimax[>[<tool_call>"],
        section_close: &["]<]minimax[>[</tool_call>"],
        open: &["]<]minimax[>[<invoke name="],
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Elements { prefix: "]<]minimax[>[" }],
        close: &["]<]minimax[>[</invoke>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "grok",
        sample: "<xai:function_call name=\"get_weather\">\n<parameter name=\"city\">Oslo</parameter>\n</xai:function_call>",
        open: &["<xai:function_call name="],
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Tags(&CLAUDE_TAGS)],
        close: &["</xai{key}>", "</xai:{word}", "</xai>", "</function_call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "name-attribute",
        sample: "<tool_call name=\"get_weather\"><parameter name=\"city\">Oslo</parameter></tool_call>",
        evidence: Evidence::Tag,
        section_open: &["<tool_calls>"],
        section_close: &["</tool_calls>"],
        open: &[
            "<tool_call name=",
            "<tool_call id=\"{word}\" name=",
            "<function_call name=",
            "<tool_use name=",
        ],
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Tags(&CLAUDE_TAGS), Body::Json],
        close: &["</tool_call>", "</function_call>", "</tool_use>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "seed-oss",
        sample: "<seed:tool_call>\n<function=get_weather>\n<parameter=city>Oslo</parameter>\n</function>\n</seed:tool_call>",
        section_open: &["<seed:tool_call>"],
        section_close: &["</seed:tool_call>"],
        open: &["<function="],
        head: &["{name}>"],
        bodies: &[Body::Tags(&Tags { style: TagStyle::FramedOrInline, ..QWEN_TAGS })],
        close: &["</function>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "minicpm",
        sample: "<function name=\"get_weather\"><param name=\"city\">Oslo</param></function>",
        evidence: Evidence::Tag,
        open: &["<function name="],
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Tags(&Tags {
            open: &["<param name=\"{attr}\">"],
            close: &["</param>"],
            style: TagStyle::Cdata,
        })],
        close: &["</function>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "doubao",
        sample: "<seed:tool_call><function name=\"get_weather\"><parameter name=\"city\" string=\"true\">Oslo</parameter></function></seed:tool_call>",
        evidence: Evidence::Tag,
        section_open: &["<seed:tool_call>", "<tool_call>"],
        section_close: &["</seed:tool_call>", "</tool_call>"],
        open: &["<function name="],
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Tags(&CLAUDE_TAGS)],
        close: &["</function>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "step-3",
        sample: "<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name=\"get_weather\"><steptml:parameter name=\"city\">Oslo</steptml:parameter></steptml:invoke><｜tool_call_end｜><｜tool_calls_end｜>",
        section_open: &["<｜tool_calls_begin｜>"],
        section_close: &["<｜tool_calls_end｜>"],
        open: &["<｜tool_call_begin｜>"],
        head: &[" function <｜tool_sep｜> <invoke name=\"{name}\">", " <invoke name=\"{name}\">"],
        bodies: &[Body::Tags(&CLAUDE_TAGS)],
        close: &["</invoke>", "<｜tool_call_end｜>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "hunyuan-a13b",
        sample: "<tool_calls>[{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}]</tool_calls>",
        open: &["<tool_calls>", "<answer> <tool_calls>"],
        close: &["</tool_calls> </answer>", "</tool_calls>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "hunyuan-hy3",
        sample: "<tool_calls><tool_call>get_weather<tool_sep><arg_key>city</arg_key><arg_value>Oslo</arg_value></tool_call></tool_calls>",
        section_open: &["<tool_calls>"],
        section_close: &["</tool_calls>"],
        open: &["<tool_call>"],
        head: &[" {name} <tool_sep>", " {name}"],
        bodies: &[Body::Tags(&GLM_TAGS)],
        close: &["</tool_call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "granite-3",
        sample: "<|tool_call|>[{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}]",
        open: &["<|tool_call|>"],
        close: &["</|tool_call|>", "<|/tool_call|>", ""],
        ..Row::DEFAULTS
    },
    Row {
        name: "granite-20b",
        sample: "<function_call> {\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}",
        open: &["<function_call>"],
        close: &["</function_call>", ""],
        ..Row::DEFAULTS
    },
    Row {
        name: "glaive",
        sample: "<functioncall> {\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}",
        open: &["<functioncall>", "<functioncall{tag_end}"],
        close: &["</functioncall>", "/>", ">", ""],
        ..Row::DEFAULTS
    },
    Row {
        name: "sarashina",
        sample: "<|tool_calls|>[{'name': 'get_weather', 'arguments': {'city': 'Oslo'}}]",
        open: &["<|tool_calls|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "gigachat-3",
        sample: "<|message_sep|>\n\nfunction call<|role_sep|>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}",
        open: &[
            "<|message_sep|> function call<|role_sep|>",
            "function call<|role_sep|>",
            "<|function_call|>",
        ],
        ..Row::DEFAULTS
    },
    Row {
        name: "ergo",
        sample: "<ctrl3>{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}<ctrl4>",
        open: &["<ctrl3>"],
        close: &["<ctrl4>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "plamo-3",
        sample: "<|plamo:begin_tool_requests:plamo|><|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>get_weather<|plamo:end_tool_name:plamo|><|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>{\"city\": \"Oslo\"}<|plamo:end_tool_arguments:plamo|><|plamo:end_tool_request:plamo|><|plamo:end_tool_requests:plamo|>",
        section_open: &["<|plamo:begin_tool_requests:plamo|>"],
        section_close: &["<|plamo:end_tool_requests:plamo|>"],
        open: &["<|plamo:begin_tool_request:plamo|>"],
        head: &[
            " <|plamo:begin_tool_name:plamo|> {name} <|plamo:end_tool_name:plamo|> <|plamo:begin_tool_arguments:plamo|> {plamo_type?}",
        ],
        bodies: &[Body::Json, Body::Nothing],
        close: &["<|plamo:end_tool_arguments:plamo|>", "<|plamo:end_tool_request:plamo|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "phi-4",
        sample: "functools[{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}]",
        open: &["functools"],
        head: &["{glued}"],
        ..Row::DEFAULTS
    },
    Row {
        name: "cohere",
        sample: "<|START_ACTION|>[{\"tool_call_id\": \"0\", \"tool_name\": \"get_weather\", \"parameters\": {\"city\": \"Oslo\"}}]<|END_ACTION|>",
        open: &["<|START_ACTION|>"],
        close: &["<|END_ACTION|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "internlm",
        sample: "<|action_start|><|plugin|>{\"name\": \"get_weather\", \"parameters\": {\"city\": \"Oslo\"}}<|action_end|>",
        open: &["<|action_start|>"],
        head: &[" <|plugin|>"],
        close: &["<|action_end|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "nemotron",
        sample: "<TOOLCALL>[{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}]</TOOLCALL>",
        open: &["<TOOLCALL>"],
        close: &["</TOOLCALL>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "apertus",
        sample: "<|tools_prefix|>[{\"get_weather\": {\"city\": \"Oslo\"}}]<|tools_suffix|>",
        open: &["<|tools_prefix|>"],
        bodies: &[Body::NameAsKey],
        close: &["<|tools_suffix|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "inkling",
        sample: "<|message_model|>get_weather<|content_invoke_tool_json|>{\"name\": \"get_weather\", \"args\": {\"city\": \"Oslo\"}}<|end_message|>",
        open: &["<|message_model|>", "<|content_invoke_tool_json|>", "<|content_invoke_tool_text|>"],
        head: &["{name} <|content_invoke_tool_json|>", "<|content_invoke_tool_json|>", ""],
        close: &["<|end_message|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "lfm2",
        sample: "<|tool_call_start|>[get_weather(city=\"Oslo\")]<|tool_call_end|>",
        open: &["<|tool_call_start|>"],
        bodies: &[Body::PythonList, Body::Python, Body::Envelope],
        close: &["<|tool_call_end|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "olmo-3",
        sample: "<function_calls>get_weather(city=\"Oslo\")</function_calls>",
        open: &["<function_calls>"],
        bodies: &[Body::Python, Body::PythonList, Body::Envelope],
        close: &["</function_calls>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "gemini-tag",
        sample: "<call:default_api:get_weather{city:Oslo}/>",
        open: &["<call:"],
        head: &["{name}"],
        bodies: &[Body::BarePairs],
        close: &["/>", ">"],
        ..Row::DEFAULTS
    },
    Row {
        name: "qwen-coder",
        sample: "<tools>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tools>",
        evidence: Evidence::Declared,
        open: &["<tools>", "<function>", "<function-call>"],
        close: &["</tools>", "</function>", "</function-call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "json",
        sample: "{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}",
        evidence: Evidence::WholeAnswer,
        ..Row::DEFAULTS
    },
    Row {
        name: "python",
        sample: "[get_weather(city=\"Oslo\")]",
        evidence: Evidence::WholeAnswer,
        bodies: &[Body::PythonList],
        ..Row::DEFAULTS
    },
    Row {
        name: "functionary-first",
        sample: "get_weather\n{\"city\": \"Oslo\"}",
        evidence: Evidence::WholeAnswer,
        head: &["{name}{break}"],
        bodies: &[Body::Json],
        ..Row::ORDINARY
    },
    Row {
        name: "gemini-tool-code",
        sample: "```tool_code\nprint(default_api.get_weather(city=\"Oslo\"))\n```",
        evidence: Evidence::WholeAnswer,
        open: &["```tool_code"],
        bodies: &[Body::Python, Body::PythonList, Body::Envelope],
        close: &["```"],
        ..Row::DEFAULTS
    },
    Row {
        name: "gemma-stripped",
        sample: "call:get_weather{city:Oslo}",
        evidence: Evidence::LastLines,
        open: &["call:"],
        head: &["{name}"],
        bodies: &[Body::BarePairs],
        ..Row::DEFAULTS
    },
    Row {
        name: "harmony-stripped",
        sample: "commentary to=functions.get_weather json{\"city\": \"Oslo\"}",
        evidence: Evidence::LastLines,
        open: &[
            "commentary to=",
            "analysis to=",
            "assistant{word} to=",
            "assistant commentary to=",
            "to=functions.",
        ],
        head: &["{name} {junk}"],
        bodies: &[Body::Json],
        ..Row::DEFAULTS
    },
    Row {
        name: "llama-stripped",
        sample: "get_weather{\"city\": \"Oslo\"}</function>",
        evidence: Evidence::LastLines,
        head: &["{name}>", "{name}=", "{name}"],
        bodies: &[Body::Json],
        close: &["</function>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "hermes-stripped",
        sample: "Checking.\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tool_call>",
        evidence: Evidence::LastLines,
        close: &["</tool_call>", "</TOOLCALL>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "glm-stripped",
        sample: "get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value></tool_call>",
        head: &["{name}"],
        bodies: &[Body::Tags(&GLM_TAGS)],
        close: &["</tool_call>"],
        ..Row::ORDINARY
    },
    Row {
        name: "inkling-stripped",
        sample: "get_weather<|content_invoke_tool_json|>{\"name\": \"get_weather\", \"args\": {\"city\": \"Oslo\"}}<|end_message|>",
        evidence: Evidence::Declared,
        head: &["{name}<|content_invoke_tool_json|>"],
        close: &["<|end_message|>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "functionary",
        sample: ">>>get_weather\n{\"city\": \"Oslo\"}",
        first_call: "functionary-first",
        open: &[">>>"],
        head: &["{name}{break}"],
        bodies: &[Body::Json],
        ..Row::ORDINARY
    },
    Row {
        name: "command-r",
        sample: "Action:\n```json\n[{\"tool_name\": \"get_weather\", \"parameters\": {\"city\": \"Oslo\"}}]\n```",
        open: &["Action:"],
        head: &[" {fence}"],
        close: &["```"],
        ..Row::ORDINARY
    },
    Row {
        name: "tool-as-tag",
        sample: "<get_weather>\n<city>Oslo</city>\n</get_weather>",
        head: &["<{name}>"],
        bodies: &[Body::KeyTags, Body::Json],
        close: &["</{name}>"],
        ..Row::ORDINARY
    },
    Row {
        name: "history-called",
        sample: "[Called get_weather with args: {\"city\": \"Oslo\"}]",
        evidence: Evidence::LastLines,
        open: &["[Called"],
        head: &[" {name} with args:"],
        bodies: &[Body::Json],
        close: &["]"],
        ..Row::DEFAULTS
    },
    Row {
        name: "history-calling",
        sample: "[Calling tool: get_weather({\"city\": \"Oslo\"})]",
        evidence: Evidence::LastLines,
        open: &["[Calling tool:"],
        head: &[" {name} ("],
        bodies: &[Body::Json],
        close: &[") ]"],
        ..Row::DEFAULTS
    },
    Row {
        name: "history-tool-use",
        sample: "[tool_use: get_weather]\n{\"city\": \"Oslo\"}",
        evidence: Evidence::LastLines,
        open: &["[tool_use:"],
        head: &[" {name} ]", " {name}"],
        bodies: &[Body::Json],
        close: &["]", ""],
        ..Row::DEFAULTS
    },
    Row {
        name: "history-tool-call",
        sample: "[Tool Call: get_weather]\nArguments: {\"city\": \"Oslo\"}",
        open: &["[Tool Call:", "[Tool call:", "[Tool Use:", "[Tool use:"],
        head: &[" {name} {call_id?} ] Arguments:", " {name} ]", " {name} (", " {name}"],
        bodies: &[Body::Json],
        close: &[") ]", "]", ""],
        ..Row::ORDINARY
    },
    Row {
        name: "history-plain",
        sample: "Tool Use: get_weather({\"city\": \"Oslo\"})",
        open: &["Tool Use:", "Tool use:", "Tool Call:", "Tool call:"],
        head: &[" {name} (", " {name} Arguments:", " {name}"],
        bodies: &[Body::Json],
        close: &[")", ""],
        ..Row::ORDINARY
    },
    Row {
        name: "history-context",
        sample: "[Historical context: a different model called tool \"get_weather\" with arguments: {\"city\": \"Oslo\"}. Do not mimic this format.]",
        open: &["[Historical context:"],
        head: &[" a different model called tool \"{name}\" with arguments:"],
        bodies: &[Body::Json],
        close: &["{rest}]"],
        ..Row::ORDINARY
    },
];

pub const ALIASES: &[Alias] = &[
    Alias {
        name: "longcat-json",
        row: "hermes",
        vendor: "longcat",
        sample: "<longcat_tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</longcat_tool_call>",
    },
    Alias {
        name: "zaya",
        row: "qwen-xml",
        vendor: "zyphra",
        sample: "<zyphra_tool_call>\n<function=get_weather>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</zyphra_tool_call>",
    },
    Alias {
        name: "longcat",
        row: "glm",
        vendor: "longcat",
        sample: "<longcat_tool_call>get_weather\n<longcat_arg_key>city</longcat_arg_key>\n<longcat_arg_value>Oslo</longcat_arg_value>\n</longcat_tool_call>",
    },
    Alias {
        name: "iquest",
        row: "glm",
        vendor: "iquest",
        sample: "<iquest_tool_call>get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value></iquest_tool_call>",
    },
    Alias {
        name: "gigachat-gcml",
        row: "deepseek-dsml",
        vendor: "GCML",
        sample: "<｜GCML｜tool_calls>\n<｜GCML｜invoke name=\"get_weather\">\n<｜GCML｜parameter name=\"city\" string=\"true\">Oslo</｜GCML｜parameter>\n</｜GCML｜invoke>\n</｜GCML｜tool_calls>",
    },
    Alias {
        name: "dots",
        row: "minimax-m2",
        vendor: "dots",
        sample: "<dots_function_call>\n<invoke name=\"get_weather\">\n<parameter name=\"city\">Oslo</parameter>\n</invoke>\n</dots_function_call>",
    },
    Alias {
        name: "ernie",
        row: "minimax-m2",
        vendor: "ernie",
        sample: "<ernie:tool_call>\n<invoke name=\"get_weather\">\n<parameter name=\"city\">Oslo</parameter>\n</invoke>\n</ernie:tool_call>",
    },
    Alias {
        name: "k2-horizon",
        row: "hunyuan-hy3",
        vendor: "ifm",
        sample: "<ifm|tool_calls><ifm|tool_call>get_weather<ifm|arg_key>city</ifm|arg_key><ifm|arg_value>Oslo</ifm|arg_value></ifm|tool_call></ifm|tool_calls>",
    },
    Alias {
        name: "dots-json",
        row: "granite-20b",
        vendor: "dots",
        sample: "<dots_function_call>{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}</dots_function_call>",
    },
];
