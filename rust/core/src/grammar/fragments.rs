//! Named pieces that spellings share.

pub const FRAGMENTS: &[(&str, &[&str])] = &[
    ("nl", &["\r\n", "\n"]),
    ("quote", &["\"", "'"]),
    ("claude", &["antml:", "mm:"]),
    ("bar", &["｜ ｜", "｜", "‖", "| |", "|"]),
    ("dsml", &["｜DSML｜ ", " {bar} {DSML} {bar} "]),
    ("dsml_end", &[">", "{bar}>", "{bar}"]),
    ("dsml_calls", &["function{word}", "tool{word}", "call{word}", "_{word}"]),
    ("string_flag", &["string=\"{kind}\""]),
    ("fence", &["```{word}"]),
    ("assistant", &["<|start|> assistant "]),
    ("channel", &["<|channel|> {word}"]),
    ("content_type", &["<|constrain|> {word}", "{word}"]),
    ("plamo_type", &["<|plamo:constrain|> {word} <|plamo:msg|>", "<|plamo:msg|>"]),
    ("role_name", &["{space}name={word}"]),
    ("thought", &["thought"]),
    ("call_id", &["(ID:{rest})", "(id:{rest})"]),
];
