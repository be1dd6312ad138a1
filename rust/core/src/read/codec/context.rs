//! What a codec reads against, and where it puts what it finds.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_bytes::{ByteBuf, Bytes};

use crate::arguments::{Literal, Schema, Step, conform};
use crate::grammar::{CompiledBody, CompiledRow, Evidence, Grammar, Vendor};
use crate::read::attempt::{Naming, Reach};
use crate::tools::{Callee, Tools};
use crate::turn::Call;

/// What a call's markup has yielded so far.
#[derive(Debug, Default)]
pub struct Found {
    pub calls: Vec<Call>,
    pub naming: Naming,
    /// The tool that the body named last.
    pub callee: Option<Callee>,
    pub reach: Reach,
    pub in_section: bool,
    pub calls_unknown: bool,
    /// The first raw value is still open, and starts like a sentence that goes on.
    pub reads_as_prose: bool,
}

pub struct Context<'a> {
    pub grammar: &'a Grammar,
    pub tools: &'a Tools,
    pub row: &'a CompiledRow,
    pub body: &'a CompiledBody,
    /// The tool that the head named.
    pub callee: Option<&'a Callee>,
    pub evidence: Evidence,
    pub vendor: Vendor,
    pub truncated: bool,
    pub found: &'a mut Found,
}

/// As [`Tools::resolve`]. Muse may double the name: `f.f`.
pub fn resolve(tools: &Tools, name: &[u8], is_id: bool) -> Callee {
    match (tools.resolve(name, is_id), name.split_at(name.len() / 2)) {
        (Callee::Unknown, (first, [b'.', second @ ..])) if first == second => tools.resolve(first, is_id),
        (callee, _) => callee,
    }
}

impl<'a> Context<'a> {
    pub fn is_strict(&self) -> bool {
        self.evidence.is_strict()
    }

    /// `None` if the name shows that this is no call.
    pub fn resolve(&mut self, name: &[u8]) -> Option<Callee> {
        let callee = resolve(self.tools, name, false);
        if self.evidence.needs_declared_tool() && !matches!(callee, Callee::Declared(_)) {
            return None;
        }
        self.found.naming = self.found.naming.max(Naming::of(&callee, name));
        self.found.callee = Some(callee.clone());
        Some(callee)
    }

    pub fn schema(&self) -> Schema<'a> {
        self.callee.map(|callee| self.tools.schema_of(callee)).unwrap_or_default()
    }

    pub fn reach(&mut self, reach: Reach) {
        self.found.reach = self.found.reach.max(reach);
    }

    /// Notes how far the arguments have come, after `step` of the `literal` that holds them.
    pub fn note(&mut self, literal: &Literal, step: Step, last: bool) {
        if literal.has_begun(step, last) {
            self.reach(if matches!(step, Step::Bad(_)) { Reach::BrokenArguments } else { Reach::Arguments });
        }
    }

    /// Adds a call whose arguments end at `end`.
    pub fn push(&mut self, callee: &Callee, arguments: Vec<u8>, end: usize) -> Result<(), Step> {
        let Some(name) = self.tools.name_of(callee) else {
            self.found.calls_unknown = true;
            return Ok(());
        };
        let schema = self.tools.schema_of(callee);
        let arguments = conform(arguments, &schema).map_err(|step| {
            self.reach(Reach::BrokenArguments);
            step.at(end)
        })?;
        let is_renamed_xml = self.vendor.is_unknown() && self.evidence == Evidence::Last;
        if (self.row.needs_declared_keys || is_renamed_xml) && !has_declared_keys(&arguments, schema) {
            return Err(Step::Bad(end));
        }
        let namespace = if let Callee::Declared(index) = callee {
            self.tools.declared()[*index].namespace()
        } else {
            None
        };
        self.found.calls.push(Call { name: name.into(), namespace: namespace.map(Into::into), arguments });
        Ok(())
    }

    /// Ends a body at `end`, with a call of the tool that the head named.
    pub fn finish(&mut self, arguments: Vec<u8>, end: usize) -> Step {
        self.push(self.callee.unwrap_or(&Callee::Unknown), arguments, end).err().unwrap_or(Step::Done(end))
    }
}

#[allow(clippy::zero_sized_map_values, reason = "serde reads an object only as a map")]
fn has_declared_keys(arguments: &[u8], schema: Schema) -> bool {
    serde_json::from_slice::<BTreeMap<ByteBuf, IgnoredAny>>(arguments).is_ok_and(|members| {
        members.keys().all(|key| schema.declares(key) != Some(false))
            && schema.required().iter().all(|key| members.contains_key(Bytes::new(key.as_bytes())))
    })
}
