//! The `content` of a message or delta: a string or, as Mistral writes it, a list of parts.

use std::borrow::Cow;

use crate::json::{self, Edits, Node, Object, quote};

pub struct Content<'a, 'h> {
    holder: &'h Object<'a>,
    texts: Vec<Node<'a>>,
    pub has_other_parts: bool,
    pub has_thinking: bool,
}

impl<'a, 'h> Content<'a, 'h> {
    pub fn of(holder: &'h Object<'a>) -> Self {
        let content = holder.get("content");
        let (texts, others): (Vec<_>, Vec<_>) =
            content.objects().into_iter().partition(|part| part.kind() == "text");
        let texts = texts.iter().map(|part| part.get("text")).chain([content]);
        Self {
            holder,
            texts: texts.filter(|text| text.is_string()).collect(),
            has_other_parts: !others.is_empty(),
            has_thinking: others.iter().any(|part| part.kind() == "thinking"),
        }
    }

    pub fn texts(&self) -> Vec<Cow<'a, [u8]>> {
        self.texts.iter().map(|text| text.text()).collect()
    }

    /// Replaces the texts in order, and empties those that are left over.
    pub fn write(&self, shown: &[Vec<u8>], edits: &mut Edits<'a>) {
        for (position, &node) in self.texts.iter().enumerate() {
            let text = shown.get(position).map_or(&[][..], Vec::as_slice);
            if *text != *node.text() {
                edits.replace(node, quote(text));
            }
        }
        if self.texts.is_empty() {
            let (content, text) = (self.holder.get("content"), quote(shown.concat()));
            if content.is_array() {
                edits.push(content, json::object(&[("type", quote("text")), ("text", text)]));
            } else {
                edits.set(self.holder, "content", text);
            }
        }
    }
}
