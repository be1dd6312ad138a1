//! What markup looks like: the tables, and their compiled form.

mod catalogue;
mod compiled;
mod control;
mod dialects;
mod fragments;
mod markers;
mod matcher;
mod pattern;
mod roles;
mod row;
mod sample;
mod sieve;
mod table;
mod trie;
mod vendor;

pub use compiled::{BodyKind, CompiledBody, CompiledFields, CompiledRow, RowId};
pub use markers::Marker;
pub use matcher::{Captures, Match};
pub use roles::{BlockSet, CloserSet, Flag, Roles};
pub use row::{Evidence, Member, RowSet, TagStyle};
pub use sample::{Sample, SampleError};
pub use sieve::Sieve;
pub use table::{Grammar, MOST_CUSTOM_ROWS, dialects, is_bracket};
pub use vendor::{LONGEST as LONGEST_VENDOR, Vendor};
