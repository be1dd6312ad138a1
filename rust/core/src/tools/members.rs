//! Cuts an object or a list into the JSON texts in it, without parsing them.

use crate::arguments::closing_quote;
use crate::scan::is_space;

/// Reads the JSON texts directly inside an object or a list: keys and values in turn, or items.
pub struct Members<'a> {
    rest: &'a [u8],
}

impl<'a> Members<'a> {
    /// `None` unless `json` opens with `bracket`.
    pub fn of(json: &'a [u8], bracket: u8) -> Option<Self> {
        Some(Self { rest: json.strip_prefix(&[bracket])? })
    }

    /// Steps into the object that comes next, if one does. Its members follow, up to a `None`.
    pub fn enter_object(&mut self) -> bool {
        self.skip_separators();
        self.rest.starts_with(b"{") && self.rest.split_off_first().is_some()
    }

    fn skip_separators(&mut self) {
        let is_separator = |&&byte: &&u8| is_space(byte) || byte == b',' || byte == b':';
        self.rest = &self.rest[self.rest.iter().take_while(is_separator).count()..];
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        self.skip_separators();
        let length = match self.rest.first()? {
            b'}' | b']' => return self.rest.split_off_first().and(None),
            b'"' | b'{' | b'[' => closed_length(self.rest),
            _ => self.rest.iter().position(|&byte| is_space(byte) || b",]}".contains(&byte)),
        };
        // What never ends leaves nothing to read, however often this is asked.
        self.rest.split_off(..length.unwrap_or(self.rest.len())).filter(|_| length.is_some())
    }
}

/// The length of the string, object or list that `json` starts with.
fn closed_length(json: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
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
