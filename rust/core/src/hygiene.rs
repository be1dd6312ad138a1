//! The engine's settings. Sanitizing, rescuing and doing both are three settings of one machine.

use std::sync::Arc;

use crate::grammar::{GRAMMAR, RowSet};
use crate::prefilter::may_hold_markup;
use crate::stream::Stream;
use crate::tools::Tools;
use crate::turn::Turn;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reasoning {
    /// A think block goes to [`Turn::reasoning`].
    #[default]
    Split,
    /// A think block stays in the text.
    Keep,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Options {
    pub reasoning: Reasoning,
    /// The prompt ends with a think block's opener.
    pub starts_in_reasoning: bool,
    /// What a fabricated turn starts with.
    pub role_labels: Vec<String>,
    /// The most markup that a turn's calls may take together.
    pub max_call_bytes: usize,
    /// Whether forms with no marker of their own, such as bare JSON, can be calls.
    pub markerless: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            reasoning: Reasoning::Split,
            starts_in_reasoning: false,
            role_labels: vec!["[User]:".into(), "[Assistant]:".into()],
            max_call_bytes: 16 << 20,
            markerless: true,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Job {
    /// Removes leaks; knows neither reasoning nor tools.
    Sanitize,
    /// Removes call markup and nothing else.
    Rescue,
    Both,
}

#[derive(Debug)]
pub(crate) struct Config {
    pub job: Job,
    pub tools: Tools,
    pub options: Options,
    /// The dialects whose markup is taken out. The others' stays text.
    pub removes: RowSet,
}

/// Text that the model was shown, so that a call which it only repeats is not taken for its own.
pub trait Quotations: Send + Sync + std::fmt::Debug {
    /// Whether `markup`, one piece of call markup, stands in that text.
    fn contains(&self, markup: &[u8]) -> bool;
}

/// Immutable settings, cheap to clone and to share between threads.
#[derive(Debug, Clone)]
pub struct Hygiene(Arc<Config>);

impl Hygiene {
    /// Sanitizes and rescues in one pass. Without tools, call markup stays text.
    pub fn new(tools: Tools, options: Options) -> Self {
        let removes = if tools.is_empty() { 0 } else { RowSet::MAX };
        Self::configured(Job::Both, tools, options, removes)
    }

    /// Removes Claude's call markup, fabricated turns and end tokens, and rescues nothing.
    pub fn sanitizer(role_labels: Vec<String>) -> Self {
        let options = Options { role_labels, markerless: false, ..Options::default() };
        Self::configured(Job::Sanitize, Tools::any(), options, GRAMMAR.sanitized)
    }

    /// Rescues calls and removes their markup, but leaves all other text.
    pub fn rescuer(tools: Tools) -> Self {
        let options = Options { reasoning: Reasoning::Keep, ..Options::default() };
        Self::configured(Job::Rescue, tools, options, RowSet::MAX)
    }

    fn configured(job: Job, tools: Tools, mut options: Options, removes: RowSet) -> Self {
        options.role_labels.retain(|label| !label.trim().is_empty());
        Self(Arc::new(Config { job, tools, options, removes }))
    }

    pub fn tools(&self) -> &Tools {
        &self.0.tools
    }

    pub fn options(&self) -> &Options {
        &self.0.options
    }

    pub fn stream(&self) -> Stream {
        Stream::new(Arc::clone(&self.0))
    }

    /// A stream in which call markup that `quotations` contains stays text.
    pub fn stream_with(&self, quotations: Arc<dyn Quotations>) -> Stream {
        self.stream().with(quotations)
    }

    pub fn clean(&self, text: &[u8]) -> Turn {
        self.clean_if_needed(text).unwrap_or_else(|| Turn { text: text.to_vec(), ..Turn::default() })
    }

    /// Whether the whole `text` is plainly an answer with nothing to remove.
    pub fn is_plain(&self, text: &[u8]) -> bool {
        !may_hold_markup(&self.0, text)
    }

    /// Like [`Self::clean`], but spares the copy: `None` if `text` is plainly an answer with nothing to remove.
    pub fn clean_if_needed(&self, text: &[u8]) -> Option<Turn> {
        may_hold_markup(&self.0, text).then(|| self.stream().finish_with(text, false))
    }
}

impl Config {
    pub fn reads_markerless(&self) -> bool {
        self.options.markerless && !self.tools.declared().is_empty()
    }
}
