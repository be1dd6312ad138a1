//! Control markup that is not a call, as data. [`super::pattern`] explains the spellings.

use super::pattern::Spellings;

pub struct Block {
    pub open: Spellings<'static>,
    pub close: Spellings<'static>,
}

/// Think blocks that count only where they open the turn.
pub const THINK_BLOCKS: &[Block] = &[
    Block { open: &["<think>"], close: &["</think>"] },
    Block { open: &["<thinking>"], close: &["</thinking>"] },
    Block { open: &["<thought>"], close: &["</thought>"] },
    Block { open: &["<think_fast>", "<think_faster>"], close: &["</think_fast>", "</think_faster>"] },
    Block { open: &["<|begin_of_thought|>"], close: &["<|end_of_thought|>"] },
    Block { open: &["<|plamo:begin_think:plamo|>"], close: &["<|plamo:end_think:plamo|>"] },
    Block { open: &["<unused94>{thought?}"], close: &["<unused95>"] },
    Block { open: &["<ctrl1>"], close: &["<ctrl2>"] },
    Block { open: &["[THINK]"], close: &["[/THINK]"] },
    Block { open: &["◁think▷"], close: &["◁/think▷"] },
    Block { open: &["<|channel>{thought?}"], close: &["<channel|>"] },
    Block { open: &["<|START_THINKING|>"], close: &["<|END_THINKING|>"] },
    Block { open: &["<|inner_prefix|>"], close: &["<|inner_suffix|>"] },
];

/// Reasoning that is one message of a framed turn: it may stand anywhere, and is always unwrapped.
pub const THINK_MESSAGES: &[Block] = &[
    Block { open: &["{assistant?}<|channel|> analysis {content_type} <|message|>"], close: &["<|end|>"] },
    Block { open: &["{assistant?}to=self<|message|>"], close: &["<|eom|>"] },
    Block { open: &["<|open|>think<|sep|>"], close: &["<|close|>think<|sep|>"] },
    Block {
        open: &["<|message_model|><|content_thinking|>", "<|content_thinking|>"],
        close: &["<|end_message|>"],
    },
];

/// What is left of the opener of Harmony's reasoning where a server has stripped its tokens.
pub const STRIPPED_THINK: Spellings = &["analysis {capital}", "assistantanalysis {capital}"];

/// Framing that opens a message for the user.
pub const MESSAGES: Spellings = &[
    "{assistant?}<|channel|> {word} {content_type} <|message|>",
    "<|start|> assistant<|message|>",
    "{assistant?}to=user<|message|>",
    ">>>all{eol}",
    "<|open|>response<|sep|>",
    "<|START_RESPONSE|>",
    "<|START_TEXT|>",
    "<|message_model|><|content_text|>",
    "<|content_text|>",
];

/// The message that is the answer by the model's own word, so nothing in it is a marker-less call.
pub const FINAL_MESSAGES: Spellings =
    &["{assistant?}<|channel|> final {content_type} <|message|>", "assistantfinal"];

/// Framing that says nothing about what follows.
pub const WRAPPING: Spellings = &[
    "<|start|> assistant{glued}",
    "<|open|>message role=\"assistant\"<|sep|>",
    "<|close|>response<|sep|>",
    "<|close|>message<|sep|>",
    "<|END_RESPONSE|>",
    "<|END_TEXT|>",
];

/// What a tool's result is wrapped in. After its own call, a model can only have made one up.
pub const RESULT_BLOCKS: &[Block] = &[
    Block { open: &["<function_results>"], close: &["</function_results>"] },
    Block { open: &["[{claude?}function_results]"], close: &["[/{claude?}function_results]"] },
    Block { open: &["<function_result>"], close: &["</function_result>"] },
    Block { open: &["<tool_response>"], close: &["</tool_response>"] },
    Block { open: &["<tool_responses>"], close: &["</tool_responses>"] },
    Block { open: &["<tool_result>"], close: &["</tool_result>"] },
    Block { open: &["<tool_results>"], close: &["</tool_results>"] },
    Block { open: &["<function_response>"], close: &["</function_response>"] },
    Block { open: &["<function_output>"], close: &["</function_output>"] },
    Block { open: &["<tool_use_result>"], close: &["</tool_use_result>"] },
    Block { open: &["<tool_call_result>"], close: &["</tool_call_result>"] },
    Block { open: &["[TOOL_RESULT]"], close: &["[END_TOOL_RESULT]", "[/TOOL_RESULT]"] },
    Block { open: &["<｜tool_outputs_begin｜>"], close: &["<｜tool_outputs_end｜>"] },
    Block { open: &["<｜tool_output_begin｜>"], close: &["<｜tool_output_end｜>"] },
    Block { open: &["<|tool_response:begin|>"], close: &["<|tool_response:end|>"] },
    Block { open: &["<|tool_result|>"], close: &["<|/tool_result|>", "</|tool_result|>"] },
    Block { open: &["<tool_output>"], close: &["</tool_output>"] },
    Block { open: &["<TOOL_RESPONSE>"], close: &["</TOOL_RESPONSE>"] },
    Block { open: &["[TOOL_RESULTS]"], close: &["[/TOOL_RESULTS]"] },
    Block { open: &["<|tool_response>"], close: &["<tool_response|>"] },
    Block { open: &["<|tool_response_start|>"], close: &["<|tool_response_end|>"] },
    Block { open: &["<|START_TOOL_RESULT|>"], close: &["<|END_TOOL_RESULT|>"] },
    Block { open: &["<start_function_response>"], close: &["<end_function_response>"] },
    Block { open: &["<｜tool▁outputs▁begin｜>"], close: &["<｜tool▁outputs▁end｜>"] },
    Block { open: &["<｜tool▁output▁begin｜>"], close: &["<｜tool▁output▁end｜>"] },
    Block { open: &["<{dsml}function_results>"], close: &["</{dsml}function_results>"] },
];

/// How harnesses label a result, in forms that prose has too. Right after a call it stays text, but no call may rest on it.
pub const RESULT_LABELS: Spellings = &[
    "<result>",
    "<results>",
    "<observation>",
    "Observation:",
    "Tool Result:",
    "Tool result:",
    "[Tool Result",
    "[Tool result",
    "[tool_result",
    "```tool_output",
    "```tool_result",
];

pub const END_TOKENS: Spellings = &[
    "<|im_end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
    "<|end_of_msg|>",
    "<|end_of_turn|>",
    "<|end_message|>",
    "<|content_model_end_sampling|>",
    "<|assistant_end|>",
    "<|END_OF_TURN_TOKEN|>",
    "<|user|>",
    "<|observation|>",
    "<｜end▁of▁sentence｜>",
    "<|end▁of▁sentence|>",
    "<end_of_turn>",
    "<turn|>",
    "<eos>",
    "<|role_end|>",
    "<|message_sep|>",
    "<|plamo:tag|>",
    "<|plamo:eos|>",
    "<|endofturn|>",
    "<|end_of_sentence|>",
    "<|end_of_role|>",
    "<|turn_end|>",
    "<|eos|>",
    "<|EOT|>",
    "<|stop|>",
    "<|calls|>",
    "<|flush|>",
    "<｜hy_place▁holder▁no▁2｜>",
    "<｜hy_eos｜>",
    "</longcat_s>",
    "<|endofprompt|>",
    "<EOS_TOKEN>",
    "<EOT>",
    "<eoa>",
    "<end_of_utterance>",
    "<end_of_sentence>",
    "<SPECIAL_12>",
    "[|endofturn|]",
    "[e~[",
    "</s>",
];

/// Tokens that mean nothing anywhere, and an empty thought. They go in mid-text too.
pub const RESERVED: Spellings = &[
    "<｜begin▁of▁sentence｜>",
    "<|begin▁of▁sentence|>",
    "<|begin_of_sentence|>",
    "<|begin_of_text|>",
    "<|startoftext|>",
    "<unused{digits}>",
    "<|reserved_special_token_{digits}|>",
    "<|reserved_{digits}|>",
    "<|placeholder{digits}|>",
    "<｜place▁holder▁no▁{digits}｜>",
    "<｜▁pad▁｜>",
    "<|channel>{thought?} <channel|>",
];

pub const ROLE_HEADERS: Spellings = &[
    "<|im_start|>{word}{eol}",
    "<|im_start|>{word}<|im_sep|>",
    "<|im_user|>{word}<|im_middle|>",
    "<|im_system|>{word}<|im_middle|>",
    "<|start_header_id|>{word}<|end_header_id|>{glued}",
    "<|header_start|>{word}<|header_end|>{glued}",
    "<|start_of_role|>{word}<|end_of_role|>{glued}",
    "<start_of_turn>{word}{eol}",
    "<|turn>{word}{eol}",
    "<|start|>user<|message|>",
    "<|start|>system<|message|>",
    "<|start|>developer<|message|>",
    "<|start|>functions.",
    "<|open|>message role=\"user\"",
    "<|open|>message role=\"tool\"",
    "<|message_user|>{glued}",
    "<|message_tool|>{glued}",
    "<|START_OF_TURN_TOKEN|><|USER_TOKEN|>",
    "<|user|>{glued}",
    "<|system|>{glued}",
    "<|observation|>{glued}",
    "<｜User｜>{glued}",
    "<｜hy_User｜>{glued}",
    "<|USER_TOKEN|>{glued}",
    "<|START_OF_TURN_TOKEN|><|SYSTEM_TOKEN|>",
    "<|begin|>user<|content|>",
    "<|user_start|>{glued}",
    "<|prompter|>{glued}",
    "<|BOT|>user{eol}",
    "<|tool|>{glued}",
    "<role>HUMAN</role>{glued}",
    "<role>OBSERVATION</role>{glued}",
    "<seed:bos>{word}{eol}",
    "<beginning_of_sentence>{word}{role_name?}{eol}",
    "<longcat_user>{glued}",
    "<|role_start|>{word}<|role_end|>{glued}",
    "<|User|>{glued}",
    "<extra_id_1>User{eol}",
    "<SPECIAL_11>User{eol}",
    "[|user|]{glued}",
    "[|system|]{glued}",
    "<|message_sep|> user<|role_sep|>",
    "[e~[ ]~b]{word}{eol}",
];

pub const ASSISTANT_HEADERS: Spellings = &[
    "<|im_start|>assistant{eol}",
    "<|im_start|>assistant<|im_sep|>",
    "<|im_assistant|>assistant<|im_middle|>",
    "<|start_header_id|>assistant<|end_header_id|>{glued}",
    "<|header_start|>assistant<|header_end|>{glued}",
    "<|start_of_role|>assistant<|end_of_role|>{glued}",
    "<start_of_turn>model{eol}",
    "<|turn>model{eol}",
    "<|assistant|>{glued}",
    "<｜Assistant｜>{glued}",
    "<｜hy_Assistant｜>{glued}",
    "<|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|>",
    "<|assistant_start|>{glued}",
    "<|BOT|>assistant{eol}",
    "<role>ASSISTANT</role>{glued}",
    "<seed:bos>assistant{eol}",
    "<beginning_of_sentence>ai{role_name?}{eol}",
    "<longcat_assistant>{glued}",
    "<|role_start|>assistant<|role_end|>{glued}",
    "<|Assistant|>{glued}",
    "<extra_id_1>Assistant{eol}",
    "<SPECIAL_11>Assistant{eol}",
    "[|assistant|]{glued}",
];

/// What starts or ends a user's turn, in a form that prose has too. It stays text, but no call may rest on that turn.
pub const USER_TOKENS: Spellings = &[
    "[INST]",
    "[/INST]",
    "<|user|>",
    "<｜User｜>",
    "<|im_start|> user",
    "<start_of_turn> user",
    "<|start|> user",
    "<|User|>",
    "<|start_header_id|>user<|end_header_id|>",
    "<|header_start|>user<|header_end|>",
    "<|start_of_role|>user<|end_of_role|>",
    "[|user|]",
];

/// Closers that ordinary XML has too. Alone, they are no orphans.
pub const ORDINARY: Spellings = &["</function>", "</param>", "</tools>", "</function-call>"];

/// The HTML elements that quote what they hold.
pub const QUOTING_ELEMENTS: Spellings = &[
    "code",
    "pre",
    "blockquote",
    "samp",
    "kbd",
    "textarea",
    "tt",
    "q",
    "quote",
    "example",
    "document",
    "email",
    "webpage",
];
