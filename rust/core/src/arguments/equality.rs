//! Whether two JSON texts say the same. Spacing, escapes and the order of keys do not count; digits do.

use std::collections::BTreeMap;

use super::strings::{closing_quote, decode_json_string, push_json_string};
use crate::scan::is_space;

pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    a == b || canonical(a) == canonical(b)
}

/// One spelling for all that say the same as `json`, which is valid and nests within the limit.
pub fn canonical(mut json: &[u8]) -> Vec<u8> {
    next_value(&mut json).unwrap_or_default()
}

/// `None` at the end of a list or an object, whose closer it takes.
fn next_value(json: &mut &[u8]) -> Option<Vec<u8>> {
    let is_gap = |byte: u8| is_space(byte) || byte == b',' || byte == b':';
    let start = &json[json.iter().position(|&byte| !is_gap(byte))?..];
    *json = &start[1..];
    let mut spelling = vec![start[0]];
    match start[0] {
        b']' | b'}' => return None,
        b'[' => spelling.extend(std::iter::from_fn(|| next_value(json)).collect::<Vec<_>>().concat()),
        b'{' => {
            let members: BTreeMap<_, _> =
                std::iter::from_fn(|| Some((next_value(json)?, next_value(json)?))).collect();
            members.into_iter().flat_map(<[_; 2]>::from).for_each(|part| spelling.extend(part));
        }
        b'"' => {
            let string;
            (string, *json) = start.split_at(closing_quote(start, 1)? + 1);
            push_json_string(&mut spelling, &decode_json_string(string)?);
        }
        _ => {
            let length = json.iter().take_while(|&&byte| !is_gap(byte) && !b"]}".contains(&byte)).count();
            spelling.extend(json.split_off(..length)?);
        }
    }
    spelling.push(b';');
    Some(spelling)
}
