//! A caller's own dialects. [`crate::vetting`] makes them.

use std::sync::Arc;

use crate::grammar::{Grammar, Sample};

/// A format that is described by one sample call.
#[derive(Debug, Clone)]
pub struct Dialect {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) sample: Sample,
}

impl Dialect {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn sample(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Dialect {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.text) == (&other.name, &other.text)
    }
}

impl Eq for Dialect {}

/// Dialects, compiled with the built-in ones. Cheap to clone. The default is none.
#[derive(Debug, Clone, Default)]
pub struct Dialects(Option<Arc<(Vec<Dialect>, Arc<Grammar>)>>);

impl Dialects {
    pub(crate) fn compile(list: Vec<Dialect>) -> Self {
        let samples: Vec<_> = list.iter().map(|dialect| (dialect.name(), &dialect.sample)).collect();
        let grammar = Arc::new(Sample::with_rows(&samples, &[], Grammar::with));
        Self(Some(Arc::new((list, grammar))))
    }

    pub fn list(&self) -> &[Dialect] {
        self.0.as_ref().map_or(&[], |compiled| &compiled.0)
    }

    pub(crate) fn grammar(&self) -> &Arc<Grammar> {
        self.0.as_ref().map_or(Grammar::built_in(), |compiled| &compiled.1)
    }
}

impl PartialEq for Dialects {
    fn eq(&self, other: &Self) -> bool {
        self.list() == other.list()
    }
}

impl Eq for Dialects {}
