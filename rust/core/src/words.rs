//! What little of human language the decisions rest on: end marks, and short lists of words.

use crate::grammar::Match;
use crate::scan::{first_char, last_char};

/// What the person in a dialogue is called.
pub const USERS: &[&str] = &[
    "user",
    "human",
    "customer",
    "client",
    "usuario",
    "usuário",
    "utilisateur",
    "utente",
    "benutzer",
    "nutzer",
    "gebruiker",
    "Пользователь",
    "用户",
    "用戶",
    "使用者",
    "ユーザー",
    "사용자",
    "المستخدم",
];

/// What the model in a dialogue is called.
pub const ASSISTANTS: &[&str] = &[
    "assistant",
    "ai",
    "bot",
    "chatbot",
    "model",
    "agent",
    "claude",
    "chatgpt",
    "gpt",
    "gemini",
    "asistente",
    "assistente",
    "assistent",
    "Ассистент",
    "助手",
    "アシスタント",
];

/// The labels of a line that stands before a sample dialogue.
pub const PREFACES: &[&str] = &["system", "title", "scene", "setting"];

/// How consent starts.
pub const AFFIRMATIONS: &[&str] = &[
    "yes",
    "y",
    "yeah",
    "yep",
    "ok",
    "okay",
    "sure",
    "go ahead",
    "go on",
    "do it",
    "proceed",
    "confirm",
    "confirmed",
    "approved",
    "ja",
    "oui",
    "sí",
    "si",
    "sì",
    "sim",
    "да",
    "Да",
    "是",
    "好",
    "确认",
    "はい",
    "네",
    "نعم",
];

/// Verbs that make what stands before them the subject of a sentence.
pub const PREDICATES: &[&str] = &[
    "is",
    "are",
    "was",
    "would",
    "means",
    "shows",
    "tells",
    "opens",
    "starts",
    "marks",
    "calls",
    "runs",
    "ist",
    "wäre",
    "est",
    "serait",
    "es",
    "sería",
    "è",
    "é",
    "это",
    "означает",
    "就是",
    "是一个",
    "是一种",
    "是调用",
    "是格式",
    "表示",
    "は、",
    "という",
];

/// What follows a token in a sentence about it.
pub const TOKEN_WORDS: &[&str] = &["and", "or", "tag", "tags", "token", "tokens", "marker", "markers"];

/// How a line ends that announces an example, within its last seven bytes.
pub const EXAMPLE_ENDINGS: &[&str] = &[
    "xample", "ke this", "ike so", "e.g.", "ispiel", "xemple", "jemplo", "мер", "例如", "示例", "output",
    "format", "XML", "JSON", "ked for", "ntax is", "rmat is", "えば",
];

/// How reasoning starts.
pub const THOUGHT_STARTS: &[&str] = &["we", "the", "user", "they", "i", "need", "let", "ok", "okay"];

/// What the name of a tool in a template is made of: `function_name`, `YOUR-TOOL`.
const PLACEHOLDER_WORDS: &[&str] =
    &["function", "func", "tool", "name", "example", "your", "my", "the", "some", "here", "json", "1", "2"];

/// The length of the word of `words` that `text` starts with, ASCII's letter case aside.
pub fn leading_word(words: &[&str], text: &[u8], last: bool) -> Match<usize> {
    let mut found = Match::No;
    let initial = text.first().map(u8::to_ascii_lowercase);
    for word in words.iter().filter(|word| initial.is_none_or(|initial| word.as_bytes()[0] == initial)) {
        let shared = word.len().min(text.len());
        if !text[..shared].eq_ignore_ascii_case(&word.as_bytes()[..shared]) {
            continue;
        }
        match first_char(&text[shared..]) {
            None if !last => found = Match::Partial,
            _ if shared < word.len() => {}
            Some((next, _)) if (next.is_alphanumeric() || next == '_') && !word.starts_with(is_spaceless) => {
            }
            _ => return Match::Yes(shared),
        }
    }
    found
}

/// Whether `letter` is of a script that has no spaces between its words.
pub fn is_spaceless(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
}

pub fn is_end_mark(letter: char) -> bool {
    matches!(letter, '.' | '!' | '?' | '…' | '。' | '！' | '？' | '．' | '؟' | '۔' | '।' | '።' | '։')
}

pub fn trim_end<'t>(mut text: &'t [u8], letters: &str) -> &'t [u8] {
    while let Some((_, length)) = last_char(text).filter(|&(letter, _)| letters.contains(letter)) {
        text = &text[..text.len() - length];
    }
    text
}

/// Whether the last bytes of a line end a sentence. An emoji does, and "e.g." does not.
pub fn ends_sentence(text: &[u8]) -> bool {
    match trim_end(text, " \t*_)\"”»」") {
        [.., b'.' | b' ', letter, b'.'] if letter.is_ascii_alphabetic() => false,
        [.., b'.' | b' ', b'e', b'x' | b'j', b'.'] => false,
        text => last_char(text).is_some_and(|(letter, _)| {
            is_end_mark(letter)
                || matches!(letter, '\u{2600}'..='\u{27bf}' | '\u{fe0f}' | '\u{1f300}'..='\u{1faff}')
        }),
    }
}

/// Whether a line that goes on with `text` after a marker is a sentence: " opens a call", "是一个标签".
pub fn reads_as_prose(text: &[u8]) -> bool {
    let line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut words = line.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
    let is_word = |word: &[u8]| !word.iter().any(|byte| b"{}=<>[]".contains(byte)) && !word.ends_with(b"\":");
    match first_char(line) {
        Some((' ' | ',' | '.' | ';' | ':' | ')', _)) => words
            .next()
            .is_some_and(|first| is_word(first) && (!first.is_ascii() || words.next().is_some_and(is_word))),
        Some((letter, _)) => is_spaceless(letter) || "，。、）".contains(letter),
        None => false,
    }
}

/// Whether `text` starts with what a template has in place of a value: `...`, `<args>`, `{name}`, `$NAME`.
pub fn starts_with_placeholder(text: &[u8]) -> bool {
    let is_inside = |byte: &&u8| byte.is_ascii_alphanumeric() || b" _-".contains(byte) || !byte.is_ascii();
    let wrapped = |inside: &[u8], closer: u8| {
        let length = inside.iter().take_while(is_inside).count();
        // `<city>Oslo` is a tag with a value.
        length > 0
            && inside.get(length) == Some(&closer)
            && !inside.get(length + 1).is_some_and(u8::is_ascii_alphanumeric)
    };
    match text {
        [b'.', b'.', ..] | [0xE2, 0x80, 0xA6, ..] | [b'$', b'A'..=b'Z' | b'{', ..] => true,
        // A special token's full-width bar.
        [b'<', 0xEF, ..] => false,
        [b'<', inside @ ..] => wrapped(inside, b'>'),
        [b'{', b'{', inside @ ..] | [b'{', inside @ ..] => wrapped(inside, b'}'),
        _ => {
            let length = text.iter().take_while(|&&byte| byte.is_ascii_uppercase() || byte == b'_').count();
            length >= 4 && text.get(length).is_none_or(|byte| b"}],<\n".contains(byte))
        }
    }
}

pub fn is_placeholder_name(name: &[u8]) -> bool {
    let mut words = name.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let is_known =
        |word: &[u8]| PLACEHOLDER_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()));
    matches!(name.first(), Some(b'<' | b'{' | b'$' | b'.')) || name.is_ascii() && words.all(is_known)
}

/// Whether a parameter's `value` only shows where one goes. `<div>` may be what a search is for.
pub fn is_placeholder_value(key: &str, value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    let inside = value.trim_matches(['<', '>', '{', '}', '$']);
    let is_hint = inside == key || ["value", "your", "here"].iter().any(|word| inside.contains(word));
    matches!(&*value, "..." | "…") || inside != value && is_hint
}
