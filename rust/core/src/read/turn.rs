//! Where the turn after a role label ends.

use crate::scan::is_space;

/// Whether `turn` is over at the end of its line: it has text, and its quotation is closed.
pub fn is_whole_turn(turn: &[u8]) -> bool {
    let turn = turn.trim_ascii();
    match turn {
        [] => false,
        [b'"', ..] => memchr::memchr_iter(b'"', turn).count().is_multiple_of(2),
        _ => !turn.starts_with("“".as_bytes()) || memchr::memmem::find(turn, "”".as_bytes()).is_some(),
    }
}

/// Whether `text` reads as the rest of a Markdown link definition: an address, then at most a title.
pub fn is_link_destination(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    let (address, title) = text.split_at(text.iter().position(|&byte| is_space(byte)).unwrap_or(text.len()));
    let extension = address.iter().rev().take_while(|byte| byte.is_ascii_lowercase()).count();
    let is_file = (2..=4).contains(&extension) && address[..address.len() - extension].ends_with(b".");
    let is_path = address.contains(&b'/') && !address[1..].contains(&b'<') && !address.starts_with(b"</");
    let is_address = is_file || is_path || address.starts_with(b"#");
    is_address && matches!(title.trim_ascii(), [] | [b'"', .., b'"'] | [b'\'', .., b'\''] | [b'(', .., b')'])
}
