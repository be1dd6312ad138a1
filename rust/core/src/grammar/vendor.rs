//! The word that a vendor adds to the tags of a known dialect: `acme` in `<acme:tool_call>`,
//! `<acme_tool_call>`, `<acme|tool_call>`, `<tool_call:acme>` and `<｜acme｜invoke`.

/// The longest prefix or suffix, in bytes.
pub const LONGEST: usize = 32;

/// Vendors whose tags are as sure a sign of a call as the plain ones.
const KNOWN: [&str; 16] = [
    "antml",
    "mm",
    "seed",
    "longcat",
    "minimax",
    "dots",
    "opensource",
    "steptml",
    "xai",
    "atem",
    "rfl",
    "ifm",
    "zyphra",
    "ernie",
    "iquest",
    "GCML",
];

/// Prefixes of tags that are no vendor's: XML's namespaces, and the words of `<example_tool_call>`.
const NO_VENDORS: &[&str] = &[
    "xsl",
    "xs",
    "xsd",
    "xhtml",
    "svg",
    "soap",
    "wsdl",
    "bpel",
    "jsp",
    "example",
    "sample",
    "expected",
    "bad",
    "good",
    "wrong",
    "correct",
    "valid",
    "invalid",
    "previous",
    "last",
    "fake",
    "mock",
    "final",
    "critical",
    "design",
    "chain",
    "creative",
    "systems",
    "strategic",
    "key",
    "no",
];

/// The first eight bytes of the word. The default is a plain tag.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Vendor(u64);

impl Vendor {
    pub const NONE: Self = Self(0);

    pub const fn named(word: &[u8]) -> Self {
        let (mut bytes, mut at) = (0, 0);
        while at < word.len() && at < 8 {
            bytes = bytes << 8 | word[at] as u64;
            at += 1;
        }
        Self(bytes)
    }

    #[inline]
    pub fn is_unknown(self) -> bool {
        self != Self::NONE && KNOWN.iter().all(|word| Self::named(word.as_bytes()) != self)
    }

    pub fn may_start_known(start: &[u8]) -> bool {
        KNOWN.iter().any(|word| word.as_bytes().starts_with(start))
    }
}

/// Whether `prefix`, with its separator, can be a vendor's before the tag `name`.
pub fn may_rename(prefix: &[u8], name: &[u8]) -> bool {
    let word = &prefix[..prefix.iter().take_while(|&&byte| is_word_byte(byte)).count()];
    // `<|box_end|>` and `<closing_thought>` are tags of their own, which callers parse.
    let is_compound = prefix.ends_with(b"_") && matches!(name, b"end" | b"start" | b"thought");
    !is_compound && !NO_VENDORS.iter().any(|other| word.eq_ignore_ascii_case(other.as_bytes()))
}

#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

/// The length of a tag's bracket: `<` or `</`, and a bar if one follows.
#[inline]
pub fn bracket_length(tag: &[u8]) -> usize {
    let slash = 1 + usize::from(tag.get(1) == Some(&b'/'));
    match &tag[slash.min(tag.len())..] {
        [b'|', ..] => slash + 1,
        [0xEF, 0xBD, 0x9C, ..] => slash + 3,
        _ => slash,
    }
}

/// Each place after `at` where a tag's name could start behind a prefix, and last `None` if the text ends
/// within one.
pub fn prefix_ends(text: &[u8], at: usize) -> impl Iterator<Item = Option<usize>> {
    let mut next = text.get(at).is_some_and(u8::is_ascii_alphabetic).then_some(at);
    std::iter::from_fn(move || {
        let from = next.take()?;
        let end = from + text[from..].iter().take(LONGEST).take_while(|&&byte| is_word_byte(byte)).count();
        match text.get(end) {
            _ if end - at > LONGEST => None,
            None => Some(None),
            Some(b':' | b'_' | b'|') if end > from => {
                next = Some(end + 1);
                Some(next)
            }
            Some(_) => None,
        }
    })
}
