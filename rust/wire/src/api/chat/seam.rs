//! Joins the chunks of several attempts. Clients take a new id for a new completion, and append a second role
//! to the first.

use crate::api::{Seam, Sent};
use crate::json::{Edits, Node};

#[derive(Clone, Default)]
pub struct ChunkSeam {
    id: Option<String>,
    has_role: bool,
    /// What earlier attempts have sent.
    earlier: Option<(Option<String>, bool)>,
}

impl Seam for ChunkSeam {
    fn pass(&mut self, _: &str, event: Node, edits: &mut Edits) -> bool {
        let (earlier_id, had_role) = self.earlier.clone().unwrap_or_default();
        match earlier_id {
            Some(id) => edits.replace(event.get("id"), &id),
            None if self.id.is_none() && event.get("id").is_filled() => {
                self.id = Some(event.get("id").json());
            }
            None => {}
        }
        for delta in event.get("choices").items().map(|choice| choice.get("delta")) {
            self.has_role |= delta.get("role").is_filled();
            if had_role {
                edits.remove(delta, |member| member.has_key("role"));
            }
        }
        true
    }

    fn hand_over(&mut self, _: Sent) {
        self.earlier = Some((self.id.clone(), self.has_role));
    }

    fn duplicate(&self) -> Box<dyn Seam> {
        Box::new(self.clone())
    }
}
