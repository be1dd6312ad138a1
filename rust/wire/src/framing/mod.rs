//! How events are cut out of a body and put back into one. Where a frame ends never depends on how the bytes
//! were chunked.

mod array;
mod aws;
mod sse;

use std::borrow::Cow;
use std::ops::Range;

use crate::json::{Edits, scan};

/// Ends a stream of either OpenAI API.
pub const DONE: &[u8] = b"[DONE]";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Sse,
    /// One JSON object on each line.
    Lines,
    /// The same, each wrapped in its name: `{"messageStop": {...}}`.
    NamedLines,
    /// One JSON array, as Gemini streams without `alt=sse`.
    Array,
    /// Amazon's binary event stream.
    Aws,
    /// The same, with each event in base64 inside `{"bytes": "..."}`.
    AwsChunks,
}

/// How far the search for the end of an unfinished frame has come.
#[derive(Default)]
pub struct Search {
    from: usize,
    nesting: array::Nesting,
}

impl Search {
    #[inline]
    pub fn has_begun(&self) -> bool {
        self.from > 0
    }
}

#[derive(Clone)]
enum Data {
    Within(Range<usize>),
    /// Joined from several lines, decoded, or new.
    Apart(Vec<u8>),
}

/// One event.
#[derive(Clone)]
pub struct Frame<'a> {
    /// Its bytes as they came. Empty for a new one.
    raw: Cow<'a, [u8]>,
    pub name: Cow<'a, str>,
    data: Data,
    /// It matched a shape, so it opens and closes nothing, and its name was not read.
    pub is_repeat: bool,
}

impl<'a> Frame<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, data: impl Into<Vec<u8>>) -> Self {
        Self { raw: Cow::default(), name: name.into(), data: Data::Apart(data.into()), is_repeat: false }
    }

    #[inline]
    pub fn within(raw: &'a [u8], data: Range<usize>) -> Self {
        Self { raw: raw.into(), name: Cow::default(), data: Data::Within(data), is_repeat: false }
    }

    #[inline]
    pub fn repeat(raw: &'a [u8], data: Range<usize>) -> Self {
        Self { is_repeat: true, ..Self::within(raw, data) }
    }

    #[inline]
    pub fn data(&self) -> &[u8] {
        match &self.data {
            Data::Within(range) => &self.raw[range.clone()],
            Data::Apart(data) => data,
        }
    }

    pub fn raw(&self) -> &[u8] {
        &self.raw
    }

    /// Where the data lies in the raw bytes, if it does.
    pub fn data_range(&self) -> Option<Range<usize>> {
        if let Data::Within(range) = &self.data { Some(range.clone()) } else { None }
    }

    /// Whether this marks the end of the stream: `[DONE]`, or the array's closing bracket.
    pub fn is_last(&self) -> bool {
        self.data().starts_with(DONE) || self.data() == b"]"
    }

    pub fn size(&self) -> usize {
        self.raw.len().max(self.data().len())
    }

    /// The same event with other data.
    pub fn with_data(&self, data: Vec<u8>) -> Frame<'_> {
        Frame::new(&*self.name, data)
    }

    pub fn to_owned(&self) -> Frame<'static> {
        Frame {
            raw: self.raw.to_vec().into(),
            name: self.name.to_string().into(),
            data: self.data.clone(),
            is_repeat: self.is_repeat,
        }
    }
}

impl Framing {
    /// The length of the frame that opens `bytes`. After `None`, pass the same `search` with more bytes.
    pub fn frame_len(self, bytes: &[u8], search: &mut Search) -> Option<usize> {
        let len = match self {
            Self::Sse => sse::frame_len(bytes, search.from.saturating_sub(1)),
            Self::Lines | Self::NamedLines => {
                memchr::memchr(b'\n', &bytes[search.from..]).map(|at| search.from + at + 1)
            }
            Self::Array => array::frame_len(bytes, search.from, &mut search.nesting),
            Self::Aws | Self::AwsChunks => aws::frame_len(bytes),
        };
        if len.is_some() {
            *search = Search::default();
        } else {
            search.from = bytes.len();
        }
        len
    }

    /// How many bytes at each end of a frame only state its length and checksum.
    #[inline]
    pub fn margins(self) -> (usize, usize) {
        if self == Self::Aws { (aws::PRELUDE, aws::CHECKSUM) } else { (0, 0) }
    }

    /// What a last frame may lack and still be whole. Some servers leave out the last line break.
    pub fn terminator(self) -> &'static [u8] {
        match self {
            Self::Sse => b"\n\n",
            Self::Lines | Self::NamedLines => b"\n",
            Self::Array | Self::Aws | Self::AwsChunks => b"",
        }
    }

    pub fn read(self, raw: &[u8]) -> Frame<'_> {
        match self {
            Self::Sse => sse::read(raw),
            Self::Lines => Frame::within(raw, 0..raw.trim_ascii_end().len()),
            Self::NamedLines => read_named(raw).unwrap_or_else(|| Frame::within(raw, 0..0)),
            Self::Array => array::read(raw),
            Self::Aws => aws::read(raw),
            Self::AwsChunks => aws::read_chunk(raw),
        }
    }
}

fn read_named(raw: &[u8]) -> Option<Frame<'_>> {
    let start = memchr::memchr(b'"', raw)?;
    let (end, _) = scan::string(raw, start)?;
    let data = end + memchr::memchr(b':', &raw[end..])? + 1..memchr::memrchr(b'}', raw)?;
    let name = String::from_utf8_lossy(&raw[start + 1..end - 1]);
    (!data.is_empty()).then(|| Frame { name, ..Frame::within(raw, data) })
}

#[derive(Clone)]
pub struct Writer {
    pub framing: Framing,
    is_array_open: bool,
}

impl Writer {
    pub fn new(framing: Framing) -> Self {
        Self { framing, is_array_open: false }
    }

    /// Whether an unchanged frame may be passed on without being written here.
    #[inline]
    pub fn is_transparent(&self) -> bool {
        self.framing != Framing::Array || self.is_array_open
    }

    #[inline]
    pub fn write(&mut self, frame: &Frame, edits: &mut Edits, out: &mut Vec<u8>) {
        let start = out.len();
        match &frame.data {
            _ if edits.is_empty() && !frame.raw.is_empty() => out.extend_from_slice(&frame.raw),
            Data::Within(range) => {
                edits.apply(&frame.raw, range.start, out);
                if self.framing == Framing::Aws {
                    aws::seal(&mut out[start..]);
                }
            }
            Data::Apart(data) => self.write_new(&frame.name, data, edits, out),
        }
        if self.framing == Framing::Array {
            array::punctuate(start, &mut self.is_array_open, out);
        }
    }

    #[inline(never)]
    fn write_new(&self, name: &str, data: &[u8], edits: &mut Edits, out: &mut Vec<u8>) {
        let mut data = edits.applied(data);
        for byte in &mut data {
            *byte = if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte };
        }
        let pieces: &[&[u8]] = match self.framing {
            Framing::Sse if name.is_empty() => &[b"data: ", &data, b"\n\n"],
            Framing::Sse => &[b"event: ", name.as_bytes(), b"\ndata: ", &data, b"\n\n"],
            Framing::Array if data == DONE => &[b"]"],
            _ if data == DONE => &[],
            Framing::Lines => &[&data, b"\n"],
            Framing::NamedLines => &[b"{\"", name.as_bytes(), b"\":", &data, b"}\n"],
            Framing::Array => &[b",", &data, b"\n"],
            Framing::Aws => return aws::write(name, &data, out),
            Framing::AwsChunks => return aws::write_chunk(name, &data, out),
        };
        for piece in pieces {
            out.extend_from_slice(piece);
        }
    }
}
