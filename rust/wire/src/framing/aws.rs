//! Amazon's event stream, as `botocore/eventstream.py` reads it. A frame is its total length, the length of
//! its headers, a CRC-32 of those two, the headers, the JSON, and a CRC-32 of all that.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Data, Frame};
use crate::json::Document;

pub const PRELUDE: usize = 12;
pub const CHECKSUM: usize = 4;
const STRING_HEADER: u8 = 7;

fn length_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

pub fn frame_len(bytes: &[u8]) -> Option<usize> {
    Some(length_at(bytes, 0)?.max(PRELUDE + CHECKSUM)).filter(|&len| len <= bytes.len())
}

pub fn read(raw: &[u8]) -> Frame<'_> {
    let read = || {
        let data = PRELUDE.checked_add(length_at(raw, 4)?)?..raw.len().checked_sub(CHECKSUM)?;
        raw.get(data.clone()).filter(|_| length_at(raw, 0) == Some(raw.len()))?;
        let name = String::from_utf8_lossy(event_name(&raw[PRELUDE..data.start])?);
        Some(Frame { name, ..Frame::within(raw, data) })
    };
    read().unwrap_or_else(|| Frame::within(raw, 0..0))
}

fn event_name(mut headers: &[u8]) -> Option<&[u8]> {
    loop {
        let name_length = usize::from(*headers.split_off_first()?);
        let name = headers.split_off(..name_length)?;
        let length = match headers.split_off_first()? {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            9 => 16,
            _ => usize::from(u16::from_be_bytes(*headers.split_off(..2)?.first_chunk()?)),
        };
        let value = headers.split_off(..length)?;
        if name == b":event-type" || name == b":exception-type" {
            return Some(value);
        }
    }
}

pub fn read_chunk(raw: &[u8]) -> Frame<'_> {
    let mut frame = read(raw);
    let decode = |chunk: Document| BASE64_STANDARD.decode(chunk.root().get("bytes").text()).ok();
    frame.data = Data::Apart(Document::parse(frame.data()).and_then(decode).unwrap_or_default());
    frame
}

pub fn write(name: &str, data: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0; PRELUDE]);
    let (kind, key) =
        if name.ends_with("Exception") { ("exception", ":exception-type") } else { ("event", ":event-type") };
    for (key, value) in [(key, name), (":content-type", "application/json"), (":message-type", kind)] {
        out.extend(&key.len().to_be_bytes()[size_of::<usize>() - 1..]);
        out.extend(key.bytes().chain([STRING_HEADER]));
        out.extend(&value.len().to_be_bytes()[size_of::<usize>() - 2..]);
        out.extend(value.bytes());
    }
    let headers = encode_length(out.len() - start - PRELUDE);
    out[start + 4..start + 8].copy_from_slice(&headers);
    out.extend(data.iter().chain(&[0; CHECKSUM]));
    seal(&mut out[start..]);
}

pub fn write_chunk(name: &str, data: &[u8], out: &mut Vec<u8>) {
    if name == "error" {
        return write("modelStreamErrorException", data, out);
    }
    write("chunk", format!(r#"{{"bytes":"{}"}}"#, BASE64_STANDARD.encode(data)).as_bytes(), out);
}

/// Brings the total length and both checksums up to date.
pub fn seal(frame: &mut [u8]) {
    let (length, end) = (encode_length(frame.len()), frame.len() - CHECKSUM);
    frame[..4].copy_from_slice(&length);
    for covered in [PRELUDE - CHECKSUM, end] {
        let checksum = crc32fast::hash(&frame[..covered]);
        frame[covered..covered + CHECKSUM].copy_from_slice(&checksum.to_be_bytes());
    }
}

fn encode_length(length: usize) -> [u8; 4] {
    u32::try_from(length).unwrap_or(u32::MAX).to_be_bytes()
}
