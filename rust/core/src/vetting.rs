//! Makes a caller's dialects, and tries them out: each must read its own sample, and change no other's.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use crate::custom::{Dialect, Dialects};
use crate::grammar::{MOST_CUSTOM_ROWS, Sample, SampleError, dialects};
use crate::hygiene::Hygiene;
use crate::options::Options;
use crate::tools::{Tool, Tools};

const LONGEST_NAME: usize = 64;
/// Compiling takes milliseconds, and some callers pass their list anew with each request.
const MOST_REMEMBERED: usize = 8;
const SCHEMA: &str = r#"{"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}"#;
/// Markup that is no call, which no opener may take for its own either.
const CONTROL_SAMPLES: [&str; 4] = [
    "<think>Hm.</think>Hi.<|im_end|>",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hi.",
    "Hi.\n<|im_start|>user\nMore.",
    "Hi.\n[User]: More.",
];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DialectError {
    #[error("a dialect's name must be 1 to {LONGEST_NAME} letters, digits, spaces or marks of `-_.`")]
    Name,
    #[error("there is a dialect called {0:?} already")]
    Taken(String),
    #[error("at most {MOST_CUSTOM_ROWS} dialects can be added")]
    TooMany,
    #[error("the sample of {0:?} {1}")]
    Sample(String, SampleError),
    #[error(
        "the sample of {0:?} is not read back as its call: its fixed text is ambiguous, or is other markup"
    )]
    Unread(String),
    #[error("with {0:?} added, {1:?} would be read differently")]
    Disturbs(String, &'static str),
}

impl Dialect {
    /// `sample` is how the model calls `get_weather` with `{"city": "Oslo", "days": 2}`.
    pub fn new(name: &str, sample: &str) -> Result<Self, DialectError> {
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_. ".contains(letter));
        if !is_plain || name.trim().is_empty() || name.len() > LONGEST_NAME {
            return Err(DialectError::Name);
        }
        let row = Sample::new(sample).map_err(|error| DialectError::Sample(name.into(), error))?;
        let dialect = Self { name: name.into(), text: sample.into(), sample: row };
        Dialects::new(vec![dialect.clone()]).map(|_| dialect)
    }
}

impl Dialects {
    pub fn new(list: Vec<Dialect>) -> Result<Self, DialectError> {
        static REMEMBERED: Mutex<VecDeque<Dialects>> = Mutex::new(VecDeque::new());
        let remembered = || REMEMBERED.lock().unwrap_or_else(PoisonError::into_inner);
        if list.is_empty() {
            return Ok(Self::default());
        }
        if let Some(known) = remembered().iter().find(|known| known.list() == list) {
            return Ok(known.clone());
        }
        if list.len() > MOST_CUSTOM_ROWS {
            return Err(DialectError::TooMany);
        }
        for (index, Dialect { name, .. }) in list.iter().enumerate() {
            if dialects().any(|(taken, _)| taken == name)
                || list[..index].iter().any(|other| other.name == *name)
            {
                return Err(DialectError::Taken(name.clone()));
            }
        }
        let compiled = Self::compile(list);
        compiled.try_out()?;
        let mut remembered = remembered();
        remembered.push_front(compiled.clone());
        remembered.truncate(MOST_REMEMBERED);
        Ok(compiled)
    }

    fn try_out(&self) -> Result<(), DialectError> {
        let tools: Tools = [Tool::new("get_weather".into(), Some(SCHEMA.into()))].into_iter().collect();
        let without = Hygiene::new(tools.clone(), Options::default());
        let with = Hygiene::new(tools, Options { dialects: self.clone(), ..Options::default() });
        for dialect in self.list() {
            let turn = with.clean(dialect.text.trim_start_matches('\u{feff}').as_bytes());
            let arguments =
                turn.calls.iter().map(|call| serde_json::from_slice::<Value>(&call.arguments).ok());
            if !turn.text.is_empty() || !arguments.eq([Some(json!({"city": "Oslo", "days": 2}))]) {
                return Err(DialectError::Unread(dialect.name.clone()));
            }
        }
        let mut others = dialects().map(|(_, sample)| sample).chain(CONTROL_SAMPLES);
        match others.find(|sample| with.clean(sample.as_bytes()) != without.clean(sample.as_bytes())) {
            Some(sample) => {
                let names: Vec<_> = self.list().iter().map(Dialect::name).collect();
                Err(DialectError::Disturbs(names.join(", "), sample))
            }
            None => Ok(()),
        }
    }
}
