//! Joins the events of several attempts into one response, with the first one's id and all their items.

use std::collections::HashSet;

use super::events::new_event;
use crate::api::{Seam, Sent};
use crate::framing::Frame;
use crate::json::{Document, Edits, Node, quote};

#[derive(Clone, Default)]
pub struct ResponseSeam {
    id: Option<String>,
    /// The finished items of earlier attempts.
    earlier: Vec<String>,
    earlier_ids: HashSet<Vec<u8>>,
    /// The id of each item that this attempt has announced, and whether it is done.
    announced: Vec<(String, bool)>,
    /// Which of `earlier` were never said to be done.
    unfinished: Vec<usize>,
    /// Set once an attempt has been continued.
    next_sequence: Option<u64>,
    has_earlier_opening: bool,
}

impl ResponseSeam {
    /// Some servers number their items from the start in each response, and the SDK raises on a second `msg_1`.
    fn make_unique(&self, id: Node, edits: &mut Edits) {
        if id.is_filled() && self.earlier_ids.contains(&*id.text()) {
            edits.replace(id, &quote(format!("{}_{}", id.name(), self.earlier.len())));
        }
    }

    fn take_sequence(&mut self) -> u64 {
        let next = self.next_sequence.unwrap_or(0);
        self.next_sequence = Some(next.saturating_add(1));
        next
    }
}

impl Seam for ResponseSeam {
    fn pass(&mut self, _: &str, event: Node, edits: &mut Edits) -> bool {
        let (response, index, id) =
            (event.get("response"), event.get("output_index"), event.at(&["item", "id"]).json());
        match &*event.kind() {
            "response.created" | "response.queued" | "response.in_progress" if self.has_earlier_opening => {
                return false;
            }
            "response.created" => self.id = Some(response.get("id").json()),
            kind @ ("response.output_item.added" | "response.output_item.done") => {
                let by_index = index.number().and_then(|index| usize::try_from(index).ok());
                let known = by_index.or_else(|| self.announced.iter().position(|(known, _)| *known == id));
                match known.and_then(|position| self.announced.get_mut(position)) {
                    Some((_, is_done)) => *is_done = true,
                    None => self.announced.push((id, kind.ends_with("done"))),
                }
            }
            _ => {}
        }
        if self.next_sequence.is_none() {
            return true;
        }
        if let Some(upstream) = index.number() {
            edits.replace(index, &upstream.saturating_add(self.earlier.len() as u64).to_string());
        }
        if event.get("sequence_number").exists() {
            edits.replace(event.get("sequence_number"), &self.take_sequence().to_string());
        }
        if let Some(id) = &self.id {
            edits.replace(response.get("id"), id);
        }
        let ids = response.get("output").items().chain([event.get("item")]).map(|item| item.get("id"));
        for id in ids.chain([event.get("item_id")]) {
            self.make_unique(id, edits);
        }
        match response.get("output").items().next() {
            _ if self.earlier.is_empty() || !response.get("output").is_array() => {}
            Some(first) => edits.insert_before(first, &self.earlier.join(",")),
            None => edits.push(response, "output", &self.earlier.join(",")),
        }
        true
    }

    fn hand_over(&mut self, sent: Sent) {
        let (mut items, mut ids) = (Vec::new(), Vec::new());
        for ((_, is_done), item) in std::mem::take(&mut self.announced).into_iter().zip(sent.items) {
            self.unfinished.extend((!is_done).then_some(self.earlier.len() + items.len()));
            let mut edits = Edits::default();
            if let Some(document) = Document::parse(item.as_bytes()) {
                self.make_unique(document.root().get("id"), &mut edits);
                ids.push(document.root().get("id").text().into_owned());
            }
            items.push(String::from_utf8_lossy(&edits.applied(item.as_bytes())).into_owned());
        }
        self.earlier.extend(items);
        self.earlier_ids.extend(ids);
        self.next_sequence.get_or_insert(sent.next_sequence);
        self.has_earlier_opening = self.id.is_some();
    }

    fn close(&mut self) -> Vec<Frame<'static>> {
        let unfinished = std::mem::take(&mut self.unfinished);
        let done = |index: usize| {
            let members = format!(r#""output_index":{index},"item":{}"#, self.earlier[index]);
            let name = "response.output_item.done";
            Frame::new(name, format!("{}{}}}", new_event(name, &members), self.take_sequence()))
        };
        unfinished.into_iter().map(done).collect()
    }

    fn response_id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    fn duplicate(&self) -> Box<dyn Seam> {
        Box::new(self.clone())
    }
}
