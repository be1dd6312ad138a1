//! The body codecs. Each reads the same growing text again and again, and resumes where it stopped.
//!
//! Positions count from the start of the call's markup. A result must not depend on where the text was split.

mod context;
mod elements;
mod envelope;
mod fields;
mod key_tags;
mod python;
mod raw;
mod tags;

pub use context::{Context, Found, resolve};
use elements::ElementReader;
use envelope::Envelope;
use fields::FieldReader;
use key_tags::KeyTagReader;
use python::PythonCalls;
use tags::TagReader;

use super::attempt::Reach;
use crate::arguments::{Literal, Notation, Step, as_arguments};
use crate::grammar::BodyKind;
use crate::scan::Stops;

#[derive(Debug)]
pub enum Codec {
    Envelope(Envelope),
    Arguments(Literal),
    Python(PythonCalls),
    Tags(TagReader),
    KeyTags(KeyTagReader),
    Elements(ElementReader),
    Fields(FieldReader),
    Nothing(usize),
}

impl Codec {
    /// A reader for the body that starts at `at`.
    pub fn new(body: &BodyKind, at: usize) -> Self {
        match *body {
            BodyKind::Envelope => Self::Envelope(Envelope::new(at, false)),
            BodyKind::NameAsKey => Self::Envelope(Envelope::new(at, true)),
            BodyKind::Json => Self::Arguments(Literal::new(Notation::Json, at)),
            BodyKind::Pairs => Self::Arguments(Literal::new(Notation::Pairs, at)),
            BodyKind::BarePairs => Self::Arguments(Literal::new(Notation::BarePairs, at)),
            BodyKind::PythonList => Self::Python(PythonCalls::new(at, true)),
            BodyKind::Python => Self::Python(PythonCalls::new(at, false)),
            BodyKind::Tags { style, bracket, closers } => {
                Self::Tags(TagReader::new(at, style, bracket, closers))
            }
            BodyKind::KeyTags => Self::KeyTags(KeyTagReader::new(at)),
            BodyKind::Elements { .. } => Self::Elements(ElementReader::new(at)),
            BodyKind::Fields(_) => Self::Fields(FieldReader::new(at)),
            BodyKind::Nothing => Self::Nothing(at),
        }
    }

    /// Reads on to the end of the body, which does not include the call's closer.
    pub fn read(&mut self, text: &[u8], last: bool, context: &mut Context) -> Step {
        let body = context.body;
        match (self, &body.kind) {
            (Self::Envelope(reader), _) => reader.read(text, last, context),
            (Self::Python(reader), _) => reader.read(text, last, context),
            (Self::Tags(reader), _) => reader.read(text, last, context),
            (Self::KeyTags(reader), _) => reader.read(text, last, context),
            (Self::Elements(reader), BodyKind::Elements { prefix }) => {
                reader.read(prefix, text, last, context)
            }
            (Self::Fields(reader), BodyKind::Fields(fields)) => reader.read(fields, text, last, context),
            (Self::Elements(_) | Self::Fields(_), _) => {
                unreachable!("a codec reads the body that it was made for")
            }
            (Self::Nothing(at), _) => context.finish(b"{}".to_vec(), *at),
            (Self::Arguments(literal), kind) => {
                let step = literal.read(text, last, &|| context.schema());
                context.note(literal, step, last);
                // Bare words that break the notation may as well be prose: `call:save{body:milk, eggs}`.
                if matches!(kind, BodyKind::BarePairs) {
                    context.found.reach = context.found.reach.min(Reach::Arguments);
                }
                let Step::Done(end) = step else { return step };
                as_arguments(literal.take_json(text))
                    .map_or_else(|fault| fault.at(end), |json| context.finish(json, end))
            }
        }
    }

    /// Within a value: until one of these bytes arrives, the value cannot end.
    pub fn stops(&self, text: &[u8]) -> Option<Stops> {
        match self {
            Self::Envelope(reader) => reader.stops(),
            Self::Arguments(reader) => reader.stops(),
            Self::Python(reader) => reader.stops(),
            Self::Tags(reader) => reader.stops(text),
            Self::KeyTags(_) => Some(Stops::CLOSER),
            Self::Fields(_) => Some(Stops::EVERY_BYTE),
            Self::Elements(_) | Self::Nothing(_) => None,
        }
    }

    /// Whether this is a JSON call outside a list, which another may follow.
    pub fn may_repeat(&self) -> bool {
        matches!(self, Self::Envelope(envelope) if !envelope.is_list)
    }
}
