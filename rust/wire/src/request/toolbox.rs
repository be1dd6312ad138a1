//! The engine for a request's tools. An agent sends the same ones with every request, so the last few are
//! kept, with their parsed schemas.

use std::collections::VecDeque;
use std::sync::Mutex;

use llm_hygiene_core::{Hygiene, Options, Tool, Tools};

use super::{Choice, Offer};

const MAX_KEPT: usize = 32;
const MAX_KEY_BYTES: usize = 512 << 10;

/// The most recently used comes first. Nobody waits for the lock, so a fork cannot leave it shut.
static KEPT: Mutex<VecDeque<(Vec<u8>, Toolbox)>> = Mutex::new(VecDeque::new());

#[derive(Clone)]
pub struct Toolbox {
    pub hygiene: Hygiene,
    pub has_unreadable: bool,
}

impl Toolbox {
    pub fn for_offer(offer: &Offer, options: &Options) -> Self {
        let key = key(offer);
        if let Ok(mut kept) = KEPT.try_lock()
            && let Some(at) =
                kept.iter().position(|(k, known)| *k == key && known.hygiene.options() == options)
        {
            kept.make_contiguous()[..=at].rotate_right(1);
            return kept[0].1.clone();
        }
        let toolbox = Self::read(offer, options);
        if let (Ok(mut kept), true) = (KEPT.try_lock(), key.len() <= MAX_KEY_BYTES) {
            kept.truncate(MAX_KEPT - 1);
            kept.push_front((key, toolbox.clone()));
        }
        toolbox
    }

    fn read(offer: &Offer, options: &Options) -> Self {
        let (mut tools, mut has_unreadable) = (Vec::new(), false);
        for (definition, namespace) in &offer.tools {
            let found = Tool::from_json(definition.source());
            has_unreadable |= found.is_none();
            tools.extend(found.into_iter().flatten().map(|tool| match namespace {
                Some(namespace) => tool.in_namespace(&namespace.name()),
                None => tool,
            }));
        }
        tools.retain(|tool| chosen(&offer.choice).is_none_or(|names| names.iter().any(|n| n == tool.name())));
        Self { hygiene: Hygiene::new(Tools::from_iter(tools), options.clone()), has_unreadable }
    }
}

fn chosen(choice: &Choice) -> Option<&[String]> {
    match choice {
        Choice::Any => None,
        Choice::Among(names) => Some(names),
        Choice::Forced(name) => Some(std::slice::from_ref(name)),
    }
}

/// All that `read` depends on, but for the options. Each part follows its length, so no two offers share a key.
fn key(offer: &Offer) -> Vec<u8> {
    let names = chosen(&offer.choice);
    let mut key =
        Vec::with_capacity(offer.tools.iter().map(|(tool, _)| tool.range().len() + 16).sum::<usize>() + 8);
    key.extend(names.map_or(usize::MAX, <[String]>::len).to_ne_bytes());
    let tools =
        offer.tools.iter().flat_map(|(tool, home)| [tool.source(), home.map_or(&[], |it| it.source())]);
    for part in names.into_iter().flatten().map(String::as_bytes).chain(tools) {
        key.extend(part.len().to_ne_bytes());
        key.extend_from_slice(part);
    }
    key
}
