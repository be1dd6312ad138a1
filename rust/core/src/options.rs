//! What a caller can set.

use crate::custom::Dialects;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reasoning {
    /// A think block goes to the turn's reasoning.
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
    /// The caller's own dialects, beside the built-in ones.
    pub dialects: Dialects,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            reasoning: Reasoning::Split,
            starts_in_reasoning: false,
            role_labels: vec!["[User]:".into(), "[Assistant]:".into()],
            max_call_bytes: 16 << 20,
            markerless: true,
            dialects: Dialects::default(),
        }
    }
}

/// Text that the model was shown, so that a call which it only repeats is not taken for its own.
pub trait Quotations: Send + Sync + std::fmt::Debug {
    /// Whether `markup`, one piece of call markup, stands in that text.
    fn contains(&self, markup: &[u8]) -> bool;
}
