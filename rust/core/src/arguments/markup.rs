//! The markup that a server's parser leaves on a name, on a key or around arguments.

/// What models put before a tool's name, with a dot or a colon, to say no more than that it is a tool.
pub const TOOL_NAMESPACES: [&[u8]; 5] = [b"functions", b"function", b"default_api", b"tools", b"tool"];
/// The longest name, key or tag that is searched for markup.
pub const LONGEST_MARKED: usize = 256;

/// Whether `byte` belongs to markup rather than to a name or a key.
pub fn is_markup_byte(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b"<>[](){}|=,;\"'`\\".contains(&byte)
}

/// The length of the tag that `text` starts with, if it carries nothing: `</arg_key>`, `<|call|>`, `[ARGS]`.
pub fn empty_tag(text: &[u8]) -> Option<usize> {
    let (closer, fits): (u8, fn(&u8) -> bool) = match text.first()? {
        b'<' => (b'>', |byte| !byte.is_ascii_whitespace() && !b"<>=\"{".contains(byte)),
        b'[' => (b']', |byte| matches!(byte, b'A'..=b'Z' | b'_' | b'/')),
        _ => return None,
    };
    let end = 1 + text[1..].iter().take(LONGEST_MARKED).take_while(|byte| fits(byte)).count();
    match text.get(end) {
        // A tag that the end of the text cut off is as empty as a whole one.
        None => Some(end),
        Some(&byte) => (byte == closer && end > 1).then_some(end + 1),
    }
}

/// What `text` holds besides markup: of `<function=read><|channel|>json`, `read` and `json`.
pub fn words(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        loop {
            let skipped = match *text.first()? {
                b'<' => {
                    empty_tag(text).or_else(|| Some(text.iter().position(|byte| b"=>".contains(byte))? + 1))
                }
                byte if is_markup_byte(byte) => empty_tag(text),
                _ => {
                    let word;
                    (word, text) =
                        text.split_at(text.iter().take_while(|&&byte| !is_markup_byte(byte)).count());
                    return Some(word);
                }
            };
            text = &text[skipped.unwrap_or(1)..];
        }
    })
}

/// `word` without `namespace` and the dot or colon behind it.
pub fn strip_namespace<'w>(word: &'w [u8], namespace: &[u8]) -> Option<&'w [u8]> {
    match word.strip_prefix(namespace)? {
        [b'.' | b':', rest @ ..] => Some(rest),
        _ => None,
    }
}
