//! A tool's JSON schema. Most turns never need it, so each form of it is made on first use.

mod shapes;
mod source;
mod types;
mod validator;

use std::sync::{Arc, OnceLock};

use serde_json::Value;

pub use shapes::{Schema, ShapeId, Shapes};
pub use types::Types;

/// The schema of one tool's arguments.
#[derive(Debug, Clone, Default)]
pub struct Parameters {
    text: Option<String>,
    tree: OnceLock<Value>,
    shapes: OnceLock<Arc<Shapes>>,
}

impl Parameters {
    pub fn new(text: Option<String>) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    pub fn schema(&self) -> Schema<'_> {
        self.shapes().root()
    }

    /// False only if `arguments` are no JSON, or surely break the schema.
    pub fn accepts(&self, arguments: &[u8]) -> bool {
        validator::accepts(self.tree(), arguments)
    }

    /// `null`, which says nothing, if there is no schema or it cannot be read.
    fn tree(&self) -> &Value {
        self.tree.get_or_init(|| self.text().and_then(source::parse).unwrap_or_default())
    }

    pub(super) fn shapes(&self) -> &Arc<Shapes> {
        self.shapes.get_or_init(|| Arc::new(Shapes::compile(self.tree())))
    }
}
