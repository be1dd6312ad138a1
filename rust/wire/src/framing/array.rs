//! One JSON array, `[{...}\n,\r\n{...}\n]`. A frame is an object with the punctuation before it, or the
//! closing bracket.

use super::Frame;

#[derive(Default)]
pub struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

pub fn frame_len(bytes: &[u8], from: usize, nesting: &mut Nesting) -> Option<usize> {
    for (at, byte) in bytes.iter().enumerate().skip(from) {
        match byte {
            _ if nesting.is_escaped => nesting.is_escaped = false,
            b'\\' => nesting.is_escaped = nesting.is_in_string,
            b'"' => nesting.is_in_string ^= true,
            _ if nesting.is_in_string => {}
            b'{' => nesting.depth += 1,
            b'}' if nesting.depth > 1 => nesting.depth -= 1,
            b'}' => return Some(at + 1),
            b']' if nesting.depth == 0 => return Some(at + 1),
            _ => {}
        }
    }
    None
}

pub fn read(raw: &[u8]) -> Frame<'_> {
    let start = memchr::memchr2(b'{', b']', raw).unwrap_or(raw.len());
    Frame::within(raw, start..raw.len())
}

/// Makes the frame at `start` open the array if it is the first to go out, and only then.
pub fn punctuate(start: usize, is_open: &mut bool, out: &mut Vec<u8>) {
    let Some(at) = out[start..].iter().position(|byte| b"[,]{".contains(byte)) else { return };
    match out[start + at] {
        b'[' | b',' => out[start + at] = if *is_open { b',' } else { b'[' },
        b']' if !*is_open => out.insert(start + at, b'['),
        _ => {}
    }
    *is_open = true;
}
