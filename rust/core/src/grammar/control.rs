//! Control markup that is not a call, as data. [`super::pattern`] explains the spellings.

use super::pattern::Spellings;

pub struct Block {
    pub open: Spellings,
    pub close: Spellings,
}

/// Think blocks that count only where they open the turn.
pub const THINK_BLOCKS: &[Block] = &[
    Block { open: &["<think>"], close: &["</think>"] },
    Block { open: &["<thinking>"], close: &["</thinking>"] },
    Block { open: &["<seed:think>"], close: &["</seed:think>"] },
    Block { open: &["<mm:think>"], close: &["</mm:think>"] },
    Block { open: &["<longcat_think>"], close: &["</longcat_think>"] },
    Block { open: &["<think:opensource>"], close: &["</think:opensource>"] },
    Block { open: &["[THINK]"], close: &["[/THINK]"] },
    Block { open: &["◁think▷"], close: &["◁/think▷"] },
    Block { open: &["<|channel>thought"], close: &["<channel|>"] },
    Block { open: &["<|START_THINKING|>"], close: &["<|END_THINKING|>"] },
    Block { open: &["<|inner_prefix|>"], close: &["<|inner_suffix|>"] },
];

/// Reasoning that is one message of a framed turn: it may stand anywhere, and is always unwrapped.
pub const THINK_MESSAGES: &[Block] = &[
    Block { open: &["{assistant?}<|channel|>analysis {content_type} <|message|>"], close: &["<|end|>"] },
    Block { open: &["<|open|>think<|sep|>"], close: &["<|close|>think<|sep|>"] },
    Block {
        open: &["<|message_model|><|content_thinking|>", "<|content_thinking|>"],
        close: &["<|end_message|>"],
    },
];

/// Framing that opens a message for the user.
pub const MESSAGES: Spellings = &[
    "{assistant?}<|channel|>{word} {content_type} <|message|>",
    "<|start|>assistant<|message|>",
    "<|open|>response<|sep|>",
    "<|START_RESPONSE|>",
    "<|START_TEXT|>",
    "<|message_model|><|content_text|>",
    "<|content_text|>",
];

/// The message that is the answer by the model's own word, so nothing in it is a marker-less call.
pub const FINAL_MESSAGES: Spellings = &["{assistant?}<|channel|>final {content_type} <|message|>"];

/// Framing that says nothing about what follows.
pub const WRAPPING: Spellings = &[
    "<|start|>assistant{glued}",
    "<|open|>message role=\"assistant\"<|sep|>",
    "<|close|>response<|sep|>",
    "<|close|>message<|sep|>",
    "<|END_RESPONSE|>",
    "<|END_TEXT|>",
];

/// What a tool's result is wrapped in. After its own call, a model can only have made one up.
pub const RESULT_BLOCKS: &[Block] = &[
    Block { open: &["<{claude?}function_results>"], close: &["</{claude?}function_results>"] },
    Block { open: &["[{claude?}function_results]"], close: &["[/{claude?}function_results]"] },
    Block { open: &["<function_result>"], close: &["</function_result>"] },
    Block { open: &["<tool_response{hy3?}>"], close: &["</tool_response{hy3?}>"] },
    Block { open: &["<tool_responses{hy3?}>"], close: &["</tool_responses{hy3?}>"] },
    Block { open: &["<tool_result>"], close: &["</tool_result>"] },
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
    "<｜begin▁of▁sentence｜>",
    "<|begin_of_text|>",
    "<end_of_turn>",
    "<turn|>",
    "<eos>",
    "<seed:eos>",
    "[e~[",
    "</s>",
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
];

/// Tags of ordinary XML and HTML whose closers are also markers. After one, its closer is no orphan.
pub const LOOKALIKES: Spellings =
    &["<{claude?}invoke", "<{claude?}param{word}", "<function{word}", "<tool{word}", "<s>"];
