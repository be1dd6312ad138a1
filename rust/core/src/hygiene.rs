//! The entry point. Sanitizing, rescuing and doing both are three policies of one engine.

use std::sync::Arc;

use crate::config::{Config, Policy};
use crate::options::{Options, Quotations, Reasoning};
use crate::prefilter::Suspect;
use crate::stream::Stream;
use crate::tools::Tools;
use crate::turn::Turn;

/// Immutable settings, cheap to clone and to share between threads.
#[derive(Debug, Clone)]
pub struct Hygiene(Arc<Config>);

impl Hygiene {
    /// Sanitizes and rescues in one pass. Without tools, call markup stays text.
    pub fn new(tools: Tools, options: Options) -> Self {
        Self(Arc::new(Config::new(Policy::both(&tools), tools, options)))
    }

    /// Removes Claude's call markup, fabricated turns and end tokens, and rescues nothing.
    pub fn sanitizer(role_labels: Vec<String>) -> Self {
        let options = Options { role_labels, markerless: false, ..Options::default() };
        Self(Arc::new(Config::new(Policy::sanitize(), Tools::any(), options)))
    }

    /// Rescues calls and removes their markup, but leaves all other text.
    pub fn rescuer(tools: Tools) -> Self {
        let options = Options { reasoning: Reasoning::Keep, ..Options::default() };
        Self(Arc::new(Config::new(Policy::RESCUE, tools, options)))
    }

    pub fn tools(&self) -> &Tools {
        &self.0.tools
    }

    pub fn options(&self) -> &Options {
        &self.0.options
    }

    pub fn stream(&self) -> Stream {
        Stream::new(Arc::clone(&self.0), None)
    }

    /// A stream in which call markup that `quotations` contains stays text.
    pub fn stream_with(&self, quotations: Arc<dyn Quotations>) -> Stream {
        Stream::new(Arc::clone(&self.0), Some(quotations))
    }

    pub fn clean(&self, text: &[u8]) -> Turn {
        self.clean_if_needed(text).unwrap_or_else(|| Turn { text: text.to_vec(), ..Turn::default() })
    }

    /// `None` if the whole `text` is plainly an answer with nothing to remove.
    pub fn suspect<'t>(&'t self, text: &'t [u8]) -> Option<Suspect<'t>> {
        Suspect::find(&self.0, text)
    }

    /// Like [`Self::clean`], but spares the copy: `None` unless `text` is [suspect](Self::suspect).
    pub fn clean_if_needed(&self, text: &[u8]) -> Option<Turn> {
        let (kept, mut turn) = self.clean_end(text)?;
        turn.text.splice(..0, text[..kept].iter().copied());
        Some(turn)
    }

    /// Like [`Self::clean_if_needed`], but spares the copy of prose that only markup follows: the clean text is the
    /// returned number of bytes of `text`, and then the turn's.
    pub fn clean_end(&self, text: &[u8]) -> Option<(usize, Turn)> {
        Some(match self.suspect(text)?.skim(|| self.stream()) {
            Some((kept, stream)) => (kept, stream.into_turn(false)),
            None => (0, self.stream().finish_with(text, false)),
        })
    }
}
