//! Mends the arguments of one native call as they stream.
//!
//! What came is read into JSON by a [`Literal`], and that is held against the schema by a [`Conformer`]. Each
//! hands on what no later text can change. The result goes out for as long as it equals what came.
//!
//! Where it first differs, the mender waits for [`PROBATION`] more bytes. Arguments that prove unmendable within
//! them go out exactly as they came. Past them it commits to mending, so that one slip does not hold up a long
//! value. Every decision hangs on a position, never on a delta, so every split gives the same bytes.

use std::collections::HashSet;
use std::sync::Arc;

use super::conformer::{Conformer, Subject, Target};
use super::equality::canonical;
use super::literal::Literal;
use super::objects::objects_in;
use super::repairs::Repairs;
use super::rewrite::shared_prefix;
use super::schema::{Parameters, Schema, Shapes};
use super::step::Step;
use super::strings::needs_no_escape;
use crate::scan::{is_space, skip_space, starts_char};

const PROBATION: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Healthy,
    Mended,
    Unmendable,
    /// Past the limit of size or depth. The rest passed unread, and may well be healthy.
    TooLarge,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ending {
    pub health: Health,
    /// What is left to send.
    pub rest: Vec<u8>,
    /// The arguments of more calls to the same tool, which ran together with these: `{"a": 1}{"a": 2}`.
    pub further: Vec<Vec<u8>>,
    pub repairs: Repairs,
    pub lacks_required: bool,
}

#[derive(Debug)]
pub struct Mender {
    tool: Callee,
    limit: usize,
    phase: Phase,
    conformer: Conformer,
    came: Vec<u8>,
    json: Vec<u8>,
    result: Vec<u8>,
    /// How much of `result` has gone out.
    sent: usize,
    is_committed: bool,
    /// Inside a string that needs no mending, with nothing held. Plain text then goes out at once, and is read
    /// later, with the next delta that matters.
    is_flowing: bool,
    fault: Option<Health>,
    repairs: Repairs,
}

#[derive(Debug)]
struct Callee {
    name: Box<[u8]>,
    shapes: Arc<Shapes>,
}

impl Callee {
    fn target(&self) -> Target<'_> {
        Target { schema: self.shapes.root(), native_tool: Some(&self.name) }
    }
}

/// Positions count in what came.
#[derive(Debug)]
enum Phase {
    BeforeObject {
        at: usize,
    },
    BeforeKey {
        at: usize,
    },
    /// The closer of `{}` waits, since some servers send that ahead of the real arguments.
    AfterEmpty {
        closer: usize,
        at: usize,
    },
    InObject(Box<Literal>),
    AfterObject {
        at: usize,
    },
    /// What starts here is no plain object, or follows one, and is judged at the end.
    Holding {
        from: usize,
        follows_object: bool,
    },
    GivenUp,
}

impl Mender {
    /// A mender for a call to `tool`, which reads at most `limit` bytes.
    pub fn new(tool: &str, parameters: &Parameters, limit: usize) -> Self {
        Self {
            tool: Callee { name: tool.as_bytes().into(), shapes: parameters.shapes().clone() },
            limit,
            phase: Phase::BeforeObject { at: 0 },
            conformer: Conformer::new(Subject::Arguments, 0),
            came: Vec::with_capacity(PROBATION),
            json: Vec::with_capacity(PROBATION),
            result: Vec::with_capacity(PROBATION),
            sent: 0,
            is_committed: false,
            is_flowing: false,
            fault: None,
            repairs: Repairs::default(),
        }
    }

    /// Whether all that has gone out is the start of what came.
    pub fn is_verbatim(&self) -> bool {
        !self.is_committed
    }

    /// Takes the next piece of the arguments, and returns what may go out now.
    #[inline]
    pub fn feed(&mut self, delta: &[u8]) -> &[u8] {
        let start = self.came.len();
        if !self.is_flowing || delta.len() > self.limit - start || !needs_no_escape(delta) {
            return self.feed_and_read(delta);
        }
        self.came.extend_from_slice(delta);
        self.sent += delta.len();
        &self.came[start..]
    }

    fn feed_and_read(&mut self, delta: &[u8]) -> &[u8] {
        let mut unread = delta;
        if self.has_given_up() {
            self.result.clear();
            self.sent = 0;
        } else {
            let readable;
            (readable, unread) = delta.split_at(delta.len().min(self.limit - self.came.len()));
            self.came.extend_from_slice(readable);
            self.read();
        }
        if !unread.is_empty() {
            self.give_up(Health::TooLarge);
            self.result.extend_from_slice(unread);
        }
        let start = self.sent;
        self.sent = if self.is_committed || self.has_given_up() { self.result.len() } else { self.agreed() };
        self.is_flowing = (self.is_committed || self.sent == self.came.len())
            && self.sent == self.result.len()
            && matches!(&self.phase, Phase::InObject(literal) if literal.is_in_json_string(&self.came))
            && self.conformer.is_in_kept_string(self.tool.target());
        &self.result[start..self.sent]
    }

    /// The rest of arguments that were cut off, with no more mending.
    pub fn abandon(mut self) -> Vec<u8> {
        self.read();
        self.give_up(Health::Unmendable);
        self.result.split_off(self.sent)
    }

    pub fn finish(mut self) -> Ending {
        self.read();
        let further = self.read_to_end().unwrap_or_else(|| {
            self.give_up(Health::Unmendable);
            Vec::new()
        });
        let repairs = self.repairs | self.conformer.repairs;
        let health = self.fault.unwrap_or(if repairs.is_empty() { Health::Healthy } else { Health::Mended });
        let is_mended = health == Health::Mended;
        let has_sent_repairs = self.is_committed && health == Health::TooLarge;
        Ending {
            health,
            rest: self.result.split_off(self.sent),
            further: if is_mended { further } else { Vec::new() },
            repairs: if is_mended || has_sent_repairs { repairs } else { Repairs::default() },
            lacks_required: self.conformer.coverage.lacks_required,
        }
    }

    fn has_given_up(&self) -> bool {
        matches!(self.phase, Phase::GivenUp)
    }

    /// How far the result equals what came, in whole characters.
    fn agreed(&self) -> usize {
        let (result, came) = (&self.result[self.sent..], &self.came[self.sent..]);
        if came.starts_with(result) {
            return self.result.len();
        }
        let shared = &result[..=shared_prefix(result, came)];
        self.sent + shared.iter().rposition(|&byte| starts_char(byte)).unwrap_or(0)
    }

    fn read(&mut self) {
        let fault = self.read_json();
        self.conform();
        self.weigh_commitment();
        if let Some(fault) = fault {
            self.give_up(fault);
        }
    }

    fn weigh_commitment(&mut self) {
        self.is_committed |= !self.has_given_up()
            && self.result.len() > self.sent + PROBATION
            && self.result.len() > self.agreed() + PROBATION;
    }

    /// Turns what came into JSON, up to its end or to a fault.
    fn read_json(&mut self) -> Option<Health> {
        loop {
            self.phase = match &mut self.phase {
                Phase::InObject(literal) => {
                    let step = literal.read(&self.came, false, &Schema::default);
                    literal.drain(&self.came, &mut self.json);
                    match step {
                        Step::More => return None,
                        Step::Bad(_) => return Some(Health::Unmendable),
                        Step::TooDeep(_) => return Some(Health::TooLarge),
                        Step::Done(at) => {
                            if literal.has_repaired() {
                                self.repairs |= Repairs::JSON_SYNTAX;
                            }
                            Phase::AfterObject { at }
                        }
                    }
                }
                Phase::AfterEmpty { at, .. } => {
                    *at = skip_space(&self.came, *at);
                    self.repairs |= self.came.get(*at).map(|_| Repairs::EMPTY_ARGUMENTS)?;
                    match self.came[*at] {
                        b'{' => Phase::BeforeKey { at: *at + 1 },
                        _ => Phase::Holding { from: *at, follows_object: false },
                    }
                }
                &mut (Phase::BeforeObject { at } | Phase::BeforeKey { at } | Phase::AfterObject { at }) => {
                    let byte = *self.came.get(at)?;
                    self.between_tokens(byte, at)
                }
                Phase::Holding { .. } | Phase::GivenUp => return None,
            };
        }
    }

    /// The phase after `byte`, which stands outside the object or before its first key.
    fn between_tokens(&mut self, byte: u8, at: usize) -> Phase {
        let next = match (&self.phase, is_space(byte), byte) {
            (Phase::BeforeObject { .. }, true, _) => Phase::BeforeObject { at: at + 1 },
            (Phase::BeforeObject { .. }, _, b'{') | (Phase::BeforeKey { .. }, true, _) => {
                Phase::BeforeKey { at: at + 1 }
            }
            (Phase::BeforeObject { .. }, ..) => return Phase::Holding { from: at, follows_object: false },
            (Phase::BeforeKey { .. }, _, b'}') => return Phase::AfterEmpty { closer: at, at: at + 1 },
            (Phase::BeforeKey { .. }, ..) => return Phase::InObject(Box::new(Literal::in_object(at))),
            (_, true, _) => Phase::AfterObject { at: at + 1 },
            _ => return Phase::Holding { from: at, follows_object: true },
        };
        self.json.push(byte);
        next
    }

    /// Turns the JSON so far into the result.
    fn conform(&mut self) {
        while !self.has_given_up() {
            let read = self.conformer.read(&self.json, self.tool.target());
            self.conformer.drain(&self.json, self.tool.target(), &mut self.result);
            if read.is_ok() {
                return;
            }
            // A key has two values. Once committed, there is no way back to what came, only on.
            self.weigh_commitment();
            self.fault = Some(Health::Unmendable);
            if !self.is_committed {
                self.give_up(Health::Unmendable);
            }
        }
    }

    /// Reads what was held, and returns the arguments of further calls. `None` if it cannot be mended.
    fn read_to_end(&mut self) -> Option<Vec<Vec<u8>>> {
        let (from, follows_object) = match self.phase {
            Phase::AfterObject { .. } => return Some(Vec::new()),
            Phase::AfterEmpty { closer, .. } => {
                self.json.extend_from_slice(&self.came[closer..]);
                self.conform();
                return Some(Vec::new());
            }
            Phase::BeforeObject { at } => (at, false),
            Phase::Holding { from, follows_object } => (from, follows_object),
            Phase::BeforeKey { .. } | Phase::InObject(_) | Phase::GivenUp => return None,
        };
        let mut objects = objects_in(&self.came[from..], &mut self.repairs)?.into_iter();
        if follows_object {
            return self.further_calls(objects, &self.result.clone());
        }
        let (first, is_empty) = objects.next().map_or((b"{}".to_vec(), true), |first| (first, false));
        let mut conformer = Conformer::new(Subject::Arguments, 0);
        let first = conformer.read_all(&first, self.tool.target()).ok()?;
        self.conformer.coverage = conformer.coverage;
        self.repairs |= conformer.repairs;
        if is_empty {
            self.repairs |= Repairs::EMPTY_ARGUMENTS;
            if self.conformer.coverage.lacks_required {
                return None;
            }
        }
        let further = self.further_calls(objects, &first)?;
        let has_brace = self.result.contains(&b'{');
        self.result.extend_from_slice(&first[usize::from(has_brace)..]);
        Some(further)
    }

    /// The `objects` that differ from `first` and from each other. `None` unless each is a whole call to the tool.
    fn further_calls(
        &mut self,
        objects: impl ExactSizeIterator<Item = Vec<u8>>,
        first: &[u8],
    ) -> Option<Vec<Vec<u8>>> {
        let mut further = Vec::new();
        let mut seen: HashSet<_> = (objects.len() > 0).then(|| canonical(first)).into_iter().collect();
        for object in objects {
            let mut conformer = Conformer::new(Subject::Arguments, 0);
            let object = conformer.read_all(&object, self.tool.target()).ok()?;
            self.repairs |= conformer.repairs;
            if !seen.insert(canonical(&object)) {
                self.repairs |= Repairs::REPEATED_ARGUMENTS;
            } else if self.conformer.coverage.is_exact() && conformer.coverage.is_exact() {
                self.repairs |= Repairs::CONCATENATED_ARGUMENTS;
                further.push(object.into_owned());
            } else {
                return None;
            }
        }
        Some(further)
    }

    /// Makes the result all that came or, once committed, adds all that is held to it.
    fn give_up(&mut self, fault: Health) {
        self.fault.get_or_insert(fault);
        let phase = std::mem::replace(&mut self.phase, Phase::GivenUp);
        match phase {
            Phase::GivenUp => return,
            _ if self.is_committed => self.conformer.spill(&self.json, &mut self.result),
            _ => return self.result = std::mem::take(&mut self.came),
        }
        match phase {
            Phase::InObject(mut literal) => {
                if literal.has_repaired() {
                    self.repairs |= Repairs::JSON_SYNTAX;
                }
                literal.spill(&self.came, &mut self.result);
            }
            Phase::Holding { from, .. } | Phase::AfterEmpty { closer: from, .. } => {
                self.result.extend_from_slice(&self.came[from..]);
            }
            _ => {}
        }
    }
}
