//! The outermost keys of a native call: what may be wrong with one, and how much of one is safe to send.

use super::markup::{LONGEST_MARKED, TOOL_NAMESPACES, is_markup_byte, strip_namespace, words};
use super::schema::Schema;

/// The keys under which models put all of a call's arguments.
pub const WRAPPERS: [&[u8]; 3] = [b"arguments", b"input", b"properties"];
const KEY_NAMESPACES: [&[u8]; 5] = [b"parameters", b"parameter", b"params", b"arguments", b"args"];

fn namespaces(tool: &[u8]) -> impl Iterator<Item = &[u8]> {
    KEY_NAMESPACES.into_iter().chain(TOOL_NAMESPACES).chain([tool])
}

/// The declared key within the undeclared `key`: `pier` in `pier</arg_key>` or `parameters.pier`.
pub fn declared_within<'k>(key: &'k [u8], tool: &[u8], schema: Schema) -> Option<&'k [u8]> {
    // Where other keys are welcome, only a tag shows that this is not one.
    if key.len() > LONGEST_MARKED || schema.takes_other_keys() && !key.contains(&b'<') {
        return None;
    }
    let declares = |key: &[u8]| schema.declares(key) == Some(true);
    let mut words = words(key).filter(|word| declares(word) || namespaces(tool).all(|known| known != *word));
    let word = words.next().filter(|_| words.next().is_none())?;
    let bare = namespaces(tool).filter_map(|namespace| strip_namespace(word, namespace));
    [word].into_iter().chain(bare).find(|word| declares(word))
}

/// How much of a key that starts with `start` no mend will change. It never shrinks as `start` grows.
pub fn settled(start: &[u8], tool: &[u8], schema: Schema) -> usize {
    if start.len() > LONGEST_MARKED {
        return start.len();
    }
    let may_follow = |namespace: &[u8]| match start.strip_prefix(namespace) {
        Some([next, ..]) => is_markup_byte(*next) || b".:".contains(next),
        _ => namespace.starts_with(start),
    };
    match start.iter().position(|&byte| is_markup_byte(byte)) {
        _ if namespaces(tool).any(may_follow) => 0,
        Some(markup) if markup == 0 || schema.declares(&start[..markup]) == Some(true) => markup,
        _ => start.len(),
    }
}
