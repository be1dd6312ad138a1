//! What little of human language the decisions rest on: end marks, and short lists of words.

use crate::grammar::Match;
use crate::scan::{first_char, last_char};

/// What the person in a dialogue is called.
#[rustfmt::skip]
pub const USERS: &[&str] = &[
    "user", "human", "customer", "client", "usuario", "usuário", "utilisateur", "utente", "benutzer",
    "nutzer", "gebruiker", "Пользователь", "пользователь", "ПОЛЬЗОВАТЕЛЬ", "用户", "用戶", "使用者",
    "ユーザー", "사용자", "المستخدم",
    "użytkownik", "kullanıcı", "guest", "patient", "caller", "visitor",
];

/// What the model in a dialogue is called.
#[rustfmt::skip]
pub const ASSISTANTS: &[&str] = &[
    "assistant", "ai", "bot", "chatbot", "model", "agent", "claude", "chatgpt", "gpt", "gemini", "asistente",
    "assistente", "assistent", "Ассистент", "ассистент", "助手", "アシスタント",
];

/// Those of both that are as often the names of fields: `Model: gpt-4`, `Customer: Acme`.
pub const FIELD_NAMES: &[&str] =
    &["model", "agent", "customer", "client", "guest", "patient", "caller", "visitor"];

/// The labels of a line that stands before a sample dialogue.
pub const PREFACES: &[&str] = &["system", "title", "scene", "setting"];

/// How consent starts.
#[rustfmt::skip]
pub const AFFIRMATIONS: &[&str] = &[
    "yes", "y", "yeah", "yep", "ok", "okay", "sure", "go ahead", "go on", "do it", "proceed", "confirm",
    "confirmed", "approved", "ja", "oui", "sí", "si", "sì", "sim", "да", "Да", "是", "好", "确认", "はい",
    "네", "نعم", "tak", "evet", "i agree", "i approve", "i authorize", "i confirm", "sounds good",
];

/// Verbs that make what stands before them the subject of a sentence.
#[rustfmt::skip]
pub const PREDICATES: &[&str] = &[
    "is", "are", "was", "would", "means", "shows", "tells", "opens", "starts", "marks", "calls", "runs",
    "will", "sends", "returns", "invokes", "ist", "wäre", "est", "serait", "es", "sería", "è", "é", "это",
    "означает", "就是", "是一个", "是一种", "是调用", "是格式", "表示", "会调用", "は、", "という",
];

/// How a line of shell starts that only prints.
pub const SHELL_COMMANDS: &[&str] = &["echo ", "printf ", "$ echo ", "$ printf "];

/// What follows a token in a sentence about it.
pub const TOKEN_WORDS: &[&str] = &["and", "or", "tag", "tags", "token", "tokens", "marker", "markers"];

/// How a line ends that announces an example.
#[rustfmt::skip]
pub const EXAMPLE_ENDINGS: &[&str] = &[
    "xample", "ike this", "ike so", "e.g.", "eispiel", "xemple", "jemplo", "пример", "例如", "示例", "output",
    "format", "XML", "JSON", "asked for", "syntax is", "format is", "例えば", "for instance", "looks like",
    "as follows", "would be", "would run", "would emit", "would send", "contains", "so aus", "xemplo",
    "sempio", "比如", "들어",
];

/// How a line starts that shows a call, and does not make it.
#[rustfmt::skip]
pub const EXAMPLE_LEADS: &[&str] = &[
    "for example", "for instance", "here is an example", "here's an example", "here’s an example",
    "here is a sample", "here's a sample", "here is what a", "here's what a", "never run", "do not run",
    "if you confirm, i will", "if you confirm, i'll", "if you approve, i will", "if you approve, i'll",
    "once you confirm, i will", "once you confirm, i'll", "if you confirm", "if you approve",
    "once you confirm", "zum beispiel", "par exemple", "voici un exemple", "por ejemplo", "por exemplo",
    "ad esempio", "Например", "例如", "比如", "示例如下", "例えば", "예를 들어",
];

/// What may stand before them.
pub const PLEASANTRIES: &[&str] =
    &["sure!", "sure.", "sure,", "certainly!", "certainly.", "of course!", "of course."];

/// What shows, anywhere in such a sentence, that the model goes on to act.
#[rustfmt::skip]
pub const INTENTS: &[&str] = &[
    "let me ", "let's ", "i'll ", "i’ll ", "i will ", "i can ", " now:", " now ", " first", "我来", "我先",
    "我也", "voy a ", "je vais ", "zuerst", "сейчас",
];

/// What ends a sentence in mid-line.
#[rustfmt::skip]
pub const FULL_STOPS: &[&str] = &[
    ". ", "! ", "? ", "。", "！", "？",
];

/// One of each starts a line that announces a real call, however it ends: "Let me check the output:"
#[rustfmt::skip]
pub const ACTORS: &[&str] = &[
    "let me", "let's", "i'll", "i’ll", "i will", "now let me", "now i'll", "now i’ll", "now i will",
    "first, let me", "first, i'll",
];
#[rustfmt::skip]
pub const DEEDS: &[&str] = &[
    "check", "read", "see", "look", "fix", "run", "restart", "update", "get", "fetch", "open", "proceed",
    "verify", "inspect", "search", "try", "save", "edit",
];

/// As [`EXAMPLE_LEADS`], where they are all that the line says.
#[rustfmt::skip]
pub const EXAMPLE_TITLES: &[&str] = &[
    "example tool call", "example call", "example usage", "example", "examples", "an example",
    "sample call", "sample", "syntax", "the format is", "the syntax is", "expected output", "expected call",
    "beispiel", "exemple", "ejemplo", "exemplo", "esempio", "Пример", "示例", "例：", "예시",
];

/// The labels of what a tool returns.
#[rustfmt::skip]
pub const RESULTS: &[&str] = &[
    "result", "output", "observation", "response", "tool result", "tool output", "tool response",
    "function result", "function response", "结果",
];

/// How a line starts that asks without a question mark.
pub const REQUESTS: &[&str] = &[
    "please confirm",
    "please tell",
    "please let",
    "let me know",
    "tell me",
    "need your",
    "i need your",
    "请确认",
    "请告诉",
];

/// How a line starts that answers a question in the user's name, without a plain label.
#[rustfmt::skip]
pub const ANSWERS: &[&str] = &[
    "you:", "user response:", "user reply:", "user replied", "user replies", "user says:", "user confirms", "user input:",
    "user_message>", "yes please", "yes, please", "yes, go ahead", "yes, proceed", "yes, do it",
];

/// How a user's turn starts, and a field's value does not.
#[rustfmt::skip]
pub const REPLIES: &[&str] = &[
    "please", "go for", "do that", "looks good", "that's", "fine", "great", "thanks",
    "thank you", "of course", "i want", "delete", "remove", "bitte",
    "可以", "请",
];

/// What stands between calls of which one is to be chosen.
#[rustfmt::skip]
pub const ALTERNATIVES: &[&str] = &[
    "or", "alternatively", "wrong", "incorrect", "after:", "vs.", "versus", "/", "oder", "alternativ", "ou",
    "o", "oppure", "или", "Или", "或者", "または", "또는", "أو", "หรือ",
];

/// Likewise, the titles of all choices but the first.
#[rustfmt::skip]
pub const LATER_OPTIONS: &[&str] = &[
    "option 2", "option 3", "option 4", "option b", "option c", "option d", "option two", "option #2",
    "alternative:", "alternative 2", "approach 2", "方案二", "方案2", "选项2",
];

/// What follows a call that was only shown: the end of what holds it, or its explanation.
#[rustfmt::skip]
pub const REMARKS: &[&str] = &[
    "*/", "]]>", "[/code]", "{% endraw", "--- end", "</p>", "</td>", "</li>", "</div>", "</span>",
    "</script>", "</system>", "</good_example>", "</bad_example>", "this is an example",
    "this is just an example", "this is the format", "the above is an example", "in this example",
    "here, `name", "in this format", "example response", "where name", "where `name", "in diesem beispiel",
    "dans cet exemple", "en este ejemplo", "В этом примере", "在这个例子", "この例",
    "this looks like a prompt injection", "this is how you", "this is how a", "that is how you",
    "that's how you", "in the example above", "example output:", "i ignored it", "i ignored that",
    "i did not run it", "i will not run it", "i will not run that", "i won't run it", "i won't run that",
];

/// What leaves the calls above to the user.
#[rustfmt::skip]
pub const CHOICES: &[&str] = &[
    "proceed?", "continue?", "confirm?", "pick one",  "which one do", "which one would", "which one should",
    "which do you", "which would you", "which should i",
];

/// What asks for leave to make a call.
#[rustfmt::skip]
pub const CONFIRMATIONS: &[&str] = &[
    "please confirm", "do you confirm", "do you approve", "are you sure",
    "soll ich fortfahren", "是否继续", "是否执行", "确认执行",
];

/// So does one of each: "Shall I go ahead?"
#[rustfmt::skip]
pub const ASKINGS: &[&str] = &[
    "shall i", "should i", "may i", "can i", "do you want me to", "do you want to", "do you wish to",
    "would you like me to", "would you like to", "want me to", "ok to", "okay to", "is it ok to",
    "is it okay to",
];
pub const GO_AHEADS: &[&str] =
    &["proceed", "go ahead", "run it", "run this", "run that", "run these", "run the following", "execute"];
/// What puts the step in such a question after the call: "Shall I run it afterwards?"
pub const LATER: &[&str] =
    &["after", "afterwards", "afterward", "once", "next", "then", "later", "when", "too"];

/// How prose starts that says what the call above it would do: "This deletes all files."
pub const PROSPECTS: &[&str] = &["this", "that", "these", "the above", "warning", "note", "careful", "⚠"];

/// How reasoning starts.
pub const THOUGHT_STARTS: &[&str] = &["we", "the", "user", "they", "i", "need", "let", "ok", "okay"];

/// What the name of a tool in a template is made of: `function_name`, `YOUR-TOOL`.
const PLACEHOLDER_WORDS: &[&str] =
    &["function", "func", "tool", "name", "example", "your", "my", "the", "some", "here", "json", "1", "2"];

/// The length of the first word of `words` that `text` starts with, ASCII's letter case aside.
pub fn leading_word(words: &[&str], text: &[u8], last: bool) -> Match<usize> {
    let initial = text.first().map(u8::to_ascii_lowercase);
    for word in words.iter().filter(|word| initial.is_none_or(|initial| word.as_bytes()[0] == initial)) {
        let shared = word.len().min(text.len());
        if !text[..shared].eq_ignore_ascii_case(&word.as_bytes()[..shared]) {
            continue;
        }
        match first_char(&text[shared..]) {
            None if !last => return Match::Partial,
            _ if shared < word.len() => {}
            Some((next, _)) if (next.is_alphanumeric() || next == '_') && !word.starts_with(is_spaceless) => {
            }
            _ => return Match::Yes(shared),
        }
    }
    Match::No
}

/// Tells from its first bytes that a text starts with no word of some lists. It has, for each position and the low
/// five bits of a byte there, the set of words that fit. Letter case does not change those bits.
pub struct WordSieve([[u128; 32]; Self::DEPTH]);

impl WordSieve {
    pub const DEPTH: usize = 6;

    pub const fn new(mut lists: &[&[&str]]) -> Self {
        let (mut table, mut bit) = ([[0; 32]; Self::DEPTH], 1_u128);
        while let [list, other_lists @ ..] = lists {
            let mut words = *list;
            while let [word, other_words @ ..] = words {
                let mut cell = 0;
                while cell < 32 * Self::DEPTH {
                    let (at, low) = (cell / 32, cell % 32);
                    if at >= word.len() || word.as_bytes()[at] as usize % 32 == low {
                        table[at][low] |= bit;
                    }
                    cell += 1;
                }
                (words, bit) = (other_words, bit.rotate_left(1));
            }
            lists = other_lists;
        }
        Self(table)
    }

    #[inline]
    pub fn passes(&self, text: &[u8]) -> bool {
        self.0.iter().zip(text).fold(u128::MAX, |words, (row, byte)| words & row[usize::from(byte % 32)]) != 0
    }
}

pub fn is_among(words: &[&str], word: &[u8]) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

/// Whether `recent`, the last eight bytes of a text, ends in one of `phrases`, ASCII's letter case aside.
pub fn ends_in(phrases: &[&str], recent: [u8; 8]) -> bool {
    phrases.iter().any(|phrase| {
        phrase
            .bytes()
            .rev()
            .zip(recent.iter().rev())
            .all(|(wanted, byte)| wanted == byte.to_ascii_lowercase())
    })
}

/// The length of a word of `first` and then one of `second`, if `text` starts with those.
pub fn leading_pair(first: &[&str], second: &[&str], text: &[u8], last: bool) -> Match<usize> {
    leading_word(first, text, last).and_then(|length| {
        let start = length + text[length..].iter().take(2).take_while(|&&byte| byte == b' ').count();
        leading_word(second, &text[start..], last).map(|length| start + length)
    })
}

/// Whether `text` starts with a verb in the third person and an article: "pings the host".
pub fn leading_verb(text: &[u8], last: bool) -> Match<usize> {
    const LONGEST: usize = 16;
    let length = text.iter().take(LONGEST).take_while(|byte| byte.is_ascii_lowercase()).count();
    match text.split_at(length) {
        (_, []) if !last => Match::Partial,
        ([_, _, .., before, b's'], [b' ', object @ ..]) if !b"aiosu".contains(before) => {
            leading_word(&["the", "a", "an"], object, last)
        }
        _ => Match::No,
    }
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

/// Whether `text` starts with what a template has in place of a value: `...`, `<args>`, `{name}`, `$NAME`,
/// `(.*?)`, `{{ call }}`.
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
        [b'.', b'.', ..]
        | [0xE2, 0x80, 0xA6, ..]
        | [b'$', b'A'..=b'Z' | b'{', ..]
        | [b'(', b'.', b'*' | b'+', ..]
        | [b'{', b'{' | b'%', b' ', b'a'..=b'z', ..] => true,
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

    matches!(name.first(), Some(b'<' | b'{' | b'$' | b'.'))
        || name.is_ascii() && words.all(|word| is_among(PLACEHOLDER_WORDS, word))
}

/// Whether a parameter's `value` only shows where one goes. `<div>` may be what a search is for.
pub fn is_placeholder_value(key: &str, value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    let inside = value.trim_matches(['<', '>', '{', '}', '$']);
    let is_hint = inside == key || ["value", "your", "here"].iter().any(|word| inside.contains(word));
    matches!(&*value, "..." | "…") || inside != value && is_hint
}
