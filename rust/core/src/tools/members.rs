//! Takes a definition apart without parsing its values, which are mostly prose that nothing reads. So it also
//! takes the `Infinity` and `NaN` that Python writes.

use crate::arguments::closing_quote;
use crate::scan::{is_space, skip_space};

/// The JSON texts directly inside the object or list `json`: keys and values in turn, or items.
pub fn parts(json: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut parts, mut at) = (Vec::with_capacity(8), 1);
    loop {
        at = skip_space(json, at.min(json.len()));
        match json.get(at)? {
            b'}' | b']' => return Some(parts),
            b',' | b':' => at += 1,
            _ => {
                let end = value_end(json, at)?;
                parts.push(&json[at..end]);
                at = end;
            }
        }
    }
}

fn value_end(json: &[u8], mut at: usize) -> Option<usize> {
    if !b"\"{[".contains(&json[at]) {
        return Some(at + json[at..].iter().position(|&byte| is_space(byte) || b",]}".contains(&byte))?);
    }
    let mut depth = 0_usize;
    loop {
        match json.get(at)? {
            b'"' => at = closing_quote(json, at + 1)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}
