//! Joins the blocks of several attempts into one message.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use super::{Block, Event, Vocabulary};
use crate::api::{Seam, Sent};
use crate::framing::Frame;
use crate::json::{Edits, Node};

#[derive(Clone, Default)]
#[allow(clippy::struct_excessive_bools, reason = "independent facts about the stream")]
struct Joined {
    is_opened: bool,
    /// The caller's index of each open block, by this attempt's. `None` for a dropped block.
    open: BTreeMap<u64, Option<u64>>,
    next_index: u64,
    has_reasoning: bool,
    is_continuing: bool,
    /// Later reasoning may be signed for a history that the caller never had. It goes out only after reasoning
    /// that was not signed, which shows that this server signs nothing.
    drops_reasoning: bool,
}

pub struct BlockSeam<V>(Joined, PhantomData<V>);

impl<V> BlockSeam<V> {
    pub fn new() -> Self {
        Self(Joined::default(), PhantomData)
    }
}

impl<V: Vocabulary> Seam for BlockSeam<V> {
    fn pass(&mut self, name: &str, node: Node, edits: &mut Edits) -> bool {
        let (joined, upstream_index) = (&mut self.0, node.get(V::INDEX).number().unwrap_or(0));
        let index = match V::event(&V::name(name, node), node) {
            Event::Opening => {
                return !(std::mem::replace(&mut joined.is_opened, true) && joined.is_continuing);
            }
            Event::Start(block) | Event::Delta(block) => {
                *joined.open.entry(upstream_index).or_insert_with(|| {
                    let is_reasoning = matches!(block, Block::Reasoning { .. });
                    if is_reasoning && joined.drops_reasoning {
                        return None;
                    }
                    joined.has_reasoning |= is_reasoning;
                    let index = if joined.is_continuing { joined.next_index } else { upstream_index };
                    joined.next_index = joined.next_index.max(index.saturating_add(1));
                    Some(index)
                })
            }
            Event::Stop { is_withdrawn } => {
                let index = joined.open.remove(&upstream_index).flatten();
                joined.next_index = index.filter(|_| is_withdrawn).unwrap_or(joined.next_index);
                index
            }
            Event::Ending(_) | Event::Last | Event::Other => return true,
        };
        if let (Some(index), true) = (index, joined.is_continuing) {
            edits.replace(node.get(V::INDEX), &index.to_string());
        }
        index.is_some() || !joined.is_continuing
    }

    fn hand_over(&mut self, _: Sent) {
        let joined = &mut self.0;
        joined.is_continuing = true;
        joined.drops_reasoning = joined.next_index > 0 && !joined.has_reasoning;
    }

    fn close(&mut self) -> Vec<Frame<'static>> {
        let open = std::mem::take(&mut self.0.open).into_values().flatten();
        open.map(V::stop).map(|(name, data)| Frame::new(name, data)).collect()
    }

    fn duplicate(&self) -> Box<dyn Seam> {
        Box::new(Self(self.0.clone(), PhantomData))
    }
}
