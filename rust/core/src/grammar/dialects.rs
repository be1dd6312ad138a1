//! Every dialect, as data. [`Row`] explains the fields and [`super::pattern`] the spellings.

use super::pattern::Spellings;
use super::row::{Body, Evidence, Row, TagStyle, Tags};

/// Named pieces that spellings share.
pub const FRAGMENTS: &[(&str, Spellings)] = &[
    ("nl", &["\r\n", "\n"]),
    ("quote", &["\"", "'"]),
    ("claude", &["antml:", "mm:"]),
    ("hy3", &[":opensource"]),
    ("bar", &["｜ ｜", "｜", "‖", "| |", "|"]),
    ("dsml", &["｜DSML｜ ", " {bar} DSML {bar} "]),
    ("dsml_end", &[">", "{bar}>", "{bar}"]),
    ("dsml_calls", &["function_calls", "tool_calls", "calls"]),
    ("string_flag", &["string=\"{kind}\""]),
    ("fence", &["```{word}"]),
    ("assistant", &["<|start|>assistant"]),
    ("channel", &["<|channel|>{word}"]),
    ("content_type", &["<|constrain|> {word}", "{word}"]),
];

const QWEN_TAGS: Tags =
    Tags { open: &["<parameter={key}>"], close: &["</parameter>"], style: TagStyle::Framed };
const CLAUDE_TAGS: Tags = Tags {
    open: &["<{claude?}parameter name=\"{attr}\" {string_flag?}>", "<{claude?}parameter name='{name}'>"],
    close: &["</{claude?}parameter>"],
    style: TagStyle::Inline,
};
const GLM_TAGS: Tags = Tags {
    open: &[
        "<arg_key{hy3?}>{key}</arg_key{hy3?}> <arg_value{hy3?}>",
        "<arg_key{hy3?}>{key}</arg_key{hy3?}>{nl?}",
    ],
    close: &["</arg_value{hy3?}>"],
    style: TagStyle::Inline,
};

const NAME_ATTRIBUTE: Spellings = &["{quote}{name}{quote} >"];
const CLAUDE_OPEN: Spellings = &["<{claude?}invoke name="];
const CLAUDE_CLOSE: Spellings = &["</{claude?}invoke>"];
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
        head: &["{nl?}{name}"],
        bodies: &[Body::Tags(&GLM_TAGS)],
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
        section_open: &["<{dsml}{dsml_calls} {dsml_end}"],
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
        open: &["<|start|>assistant {channel?} to=", "<|channel|>{word} to=", "to=functions."],
        head: &["{name} {channel?} {content_type} <|message|>"],
        bodies: &[Body::Json],
        close: &["<|call|>"],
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
        head: &[" call: {name}"],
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
        section_open: &["<{claude?}function_calls>"],
        section_close: &["</{claude?}function_calls>"],
        open: CLAUDE_OPEN,
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Tags(&CLAUDE_TAGS), Body::Json],
        close: CLAUDE_CLOSE,
        sanitized: true,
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
        section_open: &["<minimax:tool_call>", "<tool_call>", "<tool_calls>"],
        section_close: &["</minimax:tool_call>", "</tool_call>", "</tool_calls>"],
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
        name: "dots",
        sample: "<dots_function_call>\n<invoke name=\"get_weather\">\n<parameter name=\"city\">Oslo</parameter>\n</invoke>\n</dots_function_call>",
        evidence: Evidence::Tag,
        section_open: &["<dots_function_call>"],
        section_close: &["</dots_function_call>"],
        open: CLAUDE_OPEN,
        head: NAME_ATTRIBUTE,
        bodies: &[Body::Tags(&CLAUDE_TAGS)],
        close: CLAUDE_CLOSE,
        ..Row::DEFAULTS
    },
    Row {
        name: "dots-json",
        sample: "<dots_function_call>{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}</dots_function_call>",
        open: &["<dots_function_call>"],
        close: &["</dots_function_call>"],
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
        name: "seed-oss",
        sample: "<seed:tool_call>\n<function=get_weather>\n<parameter=city>Oslo</parameter>\n</function>\n</seed:tool_call>",
        section_open: &["<seed:tool_call>"],
        section_close: &["</seed:tool_call>"],
        open: &["<function="],
        head: &["{name}>"],
        bodies: &[Body::Tags(&QWEN_TAGS)],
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
        section_open: &["<seed:tool_call>"],
        section_close: &["</seed:tool_call>"],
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
        head: &[" function <｜tool_sep｜> <steptml:invoke name=\"{name}\">"],
        bodies: &[Body::Tags(&Tags {
            open: &["<steptml:parameter name=\"{attr}\">"],
            close: &["</steptml:parameter>"],
            style: TagStyle::Inline,
        })],
        close: &["</steptml:invoke>", "<｜tool_call_end｜>"],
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
        section_open: &["<tool_calls>", "<tool_calls:opensource>"],
        section_close: &["</tool_calls>", "</tool_calls:opensource>"],
        open: &["<tool_call>", "<tool_call:opensource>"],
        head: &["{nl?}{name} <tool_sep{hy3?}>", "{nl?}{name}"],
        bodies: &[Body::Tags(&GLM_TAGS)],
        close: &["</tool_call>", "</tool_call:opensource>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "longcat-json",
        sample: "<longcat_tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</longcat_tool_call>",
        open: &["<longcat_tool_call>"],
        close: &["</longcat_tool_call>"],
        ..Row::DEFAULTS
    },
    Row {
        name: "longcat",
        sample: "<longcat_tool_call>get_weather\n<longcat_arg_key>city</longcat_arg_key>\n<longcat_arg_value>Oslo</longcat_arg_value>\n</longcat_tool_call>",
        open: &["<longcat_tool_call>"],
        head: &["{nl?}{name}"],
        bodies: &[Body::Tags(&Tags {
            open: &["<longcat_arg_key>{key}</longcat_arg_key> <longcat_arg_value>"],
            close: &["</longcat_arg_value>"],
            style: TagStyle::Inline,
        })],
        close: &["</longcat_tool_call>"],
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
        open: &["<|message_model|>", "<|content_invoke_tool_json|>"],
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
        evidence: Evidence::Tag,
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
        open: &["commentary to=", "assistantcommentary to=", "analysis to=", "to=functions."],
        head: &["{name} {word}"],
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
];
