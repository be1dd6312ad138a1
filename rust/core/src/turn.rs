//! What a turn came to. All text is UTF-8 that may hold lone surrogates (WTF-8).

use std::sync::Arc;

/// A tool call that the model wrote as text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Call {
    /// The name as the request declared it.
    pub name: String,
    pub namespace: Option<String>,
    /// The text of one valid JSON object.
    pub arguments: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Answer,
    Rescued,
    Dead,
}

impl Outcome {
    /// An answer whose native calls were mended counts as rescued.
    #[must_use]
    pub fn with_repairs(self, has_repairs: bool) -> Self {
        if self == Self::Answer && has_repairs { Self::Rescued } else { self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeadReason {
    Truncated,
    UnknownTool,
    Malformed,
    TooLarge,
    /// The provider reported calls, and sent none.
    Empty,
}

impl DeadReason {
    pub const ALL: [Self; 5] =
        [Self::Truncated, Self::UnknownTool, Self::Malformed, Self::TooLarge, Self::Empty];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Truncated => "truncated",
            Self::UnknownTool => "unknown_tool",
            Self::Malformed => "malformed",
            Self::TooLarge => "too_large",
            Self::Empty => "empty",
        }
    }
}

/// Why a piece of text was taken out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RemovedKind {
    Call,
    FabricatedResult,
    FabricatedTurn,
    EndToken,
    OrphanCloser,
    Framing,
}

impl RemovedKind {
    pub const ALL: [Self; 6] = [
        Self::Call,
        Self::FabricatedResult,
        Self::FabricatedTurn,
        Self::EndToken,
        Self::OrphanCloser,
        Self::Framing,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::FabricatedResult => "fabricated_result",
            Self::FabricatedTurn => "fabricated_turn",
            Self::EndToken => "end_token",
            Self::OrphanCloser => "orphan_closer",
            Self::Framing => "framing",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Turn {
    pub text: Vec<u8>,
    pub reasoning: Vec<u8>,
    /// Empty unless the turn is rescued.
    pub calls: Vec<Call>,
    /// The complete, declared calls of a dead turn.
    pub salvaged: Vec<Call>,
    pub dead_reason: Option<DeadReason>,
    /// The dialect of the first call markup.
    pub dialect: Option<Arc<str>>,
    pub removed: Vec<(RemovedKind, Vec<u8>)>,
}

impl Turn {
    pub fn outcome(&self) -> Outcome {
        match (self.dead_reason, self.calls.is_empty()) {
            (Some(_), _) => Outcome::Dead,
            (None, false) => Outcome::Rescued,
            (None, true) => Outcome::Answer,
        }
    }
}
