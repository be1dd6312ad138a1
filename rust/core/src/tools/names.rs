//! What a name may stand for, as models and servers write it.

use crate::arguments::markup::{LONGEST_MARKED, TOOL_NAMESPACES, strip_namespace, words};

/// The words of a call's frame that end up beside its name: `read<|channel|>commentary json`.
const FRAME_WORDS: [&[u8]; 12] = [
    b"analysis",
    b"assistant",
    b"call",
    b"code",
    b"commentary",
    b"commentaryjson",
    b"final",
    b"function",
    b"json",
    b"name",
    b"to",
    b"tool_call",
];

/// `written` without a namespace that only says that it is a tool, such as `functions.`.
fn without_namespace(written: &[u8]) -> Option<&[u8]> {
    TOOL_NAMESPACES.iter().find_map(|namespace| strip_namespace(written, namespace))
}

/// The names that `written` may stand for. An id is a name with the call's index behind it.
pub fn readings(written: &[u8], is_id: bool) -> impl Iterator<Item = &[u8]> + Clone {
    let stem = without_namespace(written).unwrap_or(written);
    let readings = match (is_id, without_index(stem, b':'), stem.strip_prefix(b"functions_")) {
        (true, Some(name), _) => [Some(name), None],
        (true, None, Some(rewritten)) => [without_index(rewritten, b'_'), Some(rewritten)],
        _ => [Some(stem), None],
    };
    readings.into_iter().flatten()
}

fn without_index(id: &[u8], separator: u8) -> Option<&[u8]> {
    let digits = id.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    id[..id.len() - digits].strip_suffix(&[separator]).filter(|_| digits > 0)
}

/// The one word that `written` holds besides markup and the words of a frame.
pub fn without_markup(written: &[u8]) -> Option<&[u8]> {
    if written.len() > LONGEST_MARKED {
        return None;
    }
    let mut names = words(written).filter(|word| !FRAME_WORDS.contains(word));
    match names.next() {
        Some(name) => names.all(|other| other == name).then_some(name),
        // A tool may be called `code`, but `<|channel|>code` does not name it.
        None => words(written).next().filter(|word| written.trim_ascii_start().starts_with(word)),
    }
}
