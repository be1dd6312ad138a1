//! The body codecs. Each reads the same growing text again and again, and resumes where it stopped.
//!
//! Positions count from the start of the call's markup. A result must not depend on where the text was cut.

mod elements;
mod envelope;
mod python;
mod tags;

use crate::arguments::{Literal, Notation, Schema, Step, as_arguments};
use crate::grammar::{Body, Dialect, Pattern};
use crate::scan::Stops;
use crate::tools::{Callee, Tools};
use crate::turn::Call;
use elements::ElementReader;
use envelope::Envelope;
use python::PythonCalls;
use tags::TagReader;

/// What a call's markup has yielded so far.
#[derive(Debug, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Found {
    pub calls: Vec<Call>,
    pub in_section: bool,
    pub named_callable: bool,
    pub called_unknown: bool,
    /// Real arguments have begun, as opposed to none or a placeholder.
    pub in_arguments: bool,
    /// The first raw value is still open, and starts like a sentence that goes on.
    pub reads_as_prose: bool,
}

pub struct Context<'a> {
    pub tools: &'a Tools,
    pub dialect: &'static Dialect,
    /// The tool that the head named.
    pub callee: Option<&'a Callee>,
    /// Only declared tools and known keys fit.
    pub strict: bool,
    pub truncated: bool,
    pub found: &'a mut Found,
}

impl<'a> Context<'a> {
    /// `None` if the name shows that this is no call.
    pub fn resolve(&mut self, name: &[u8]) -> Option<Callee> {
        let callee = self.tools.resolve(name, false);
        if self.strict && !matches!(callee, Callee::Declared(_)) {
            return None;
        }
        self.found.named_callable |= !matches!(callee, Callee::Unknown);
        Some(callee)
    }

    fn schema(&self) -> Schema<'a> {
        self.callee.map(|callee| self.tools.schema_of(callee)).unwrap_or_default()
    }

    fn push(&mut self, callee: &Callee, arguments: Vec<u8>) {
        match self.tools.name_of(callee) {
            Some(name) => self.found.calls.push(Call { name: name.into(), namespace: None, arguments }),
            None => self.found.called_unknown = true,
        }
    }

    fn push_named(&mut self, arguments: Vec<u8>) {
        self.push(self.callee.unwrap_or(&Callee::Unknown), arguments);
    }
}

#[derive(Debug)]
pub enum Codec {
    Envelope(Envelope),
    Arguments(Literal),
    Python(PythonCalls),
    Tags(TagReader),
    Elements(ElementReader),
    Nothing(usize),
}

impl Codec {
    /// A reader for the `body` that starts at `at`, with `start` as its compiled opening.
    pub fn new(body: Body, start: &'static Pattern, at: usize) -> Self {
        match body {
            Body::Envelope => Self::Envelope(Envelope::new(at, false)),
            Body::NameAsKey => Self::Envelope(Envelope::new(at, true)),
            Body::Json => Self::Arguments(Literal::new(Notation::Json, at)),
            Body::Pairs => Self::Arguments(Literal::new(Notation::Pairs, at)),
            Body::BarePairs => Self::Arguments(Literal::new(Notation::BarePairs, at)),
            Body::PythonList => Self::Python(PythonCalls::new(at, true)),
            Body::Python => Self::Python(PythonCalls::new(at, false)),
            Body::Tags(tags) => Self::Tags(TagReader::new(at, start, tags.style)),
            Body::Elements { prefix } => Self::Elements(ElementReader::new(at, prefix)),
            Body::Nothing => Self::Nothing(at),
        }
    }

    /// Reads on to the end of the body, which does not include the call's closer.
    pub fn read(&mut self, text: &[u8], last: bool, context: &mut Context) -> Step {
        match self {
            Self::Envelope(reader) => reader.read(text, last, context),
            Self::Python(reader) => reader.read(text, last, context),
            Self::Tags(reader) => reader.read(text, last, context),
            Self::Elements(reader) => reader.read(text, last, context),
            Self::Nothing(at) => {
                context.push_named(b"{}".to_vec());
                Step::Done(*at)
            }
            Self::Arguments(literal) => {
                let step = literal.read(text, last, &|| context.schema());
                context.found.in_arguments |= literal.has_begun(step, last);
                let Step::Done(end) = step else { return step };
                as_arguments(literal.take_json(text)).map_or_else(
                    |fault| fault.at(end),
                    |arguments| {
                        context.push_named(arguments);
                        step
                    },
                )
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
            Self::Elements(_) | Self::Nothing(_) => None,
        }
    }

    /// Whether this is a JSON call outside a list, which another may follow.
    pub fn may_repeat(&self) -> bool {
        matches!(self, Self::Envelope(envelope) if !envelope.is_list)
    }
}
