//! The `content` of a message or delta: a string or, as Mistral writes it, a list of parts.

use std::borrow::Cow;

use crate::json::{self, Edits, Node, quote};

pub struct Content<'a> {
    holder: Node<'a>,
    texts: Vec<Node<'a>>,
    /// The text parts inside thinking parts.
    pub thinking: Vec<Node<'a>>,
    pub has_other_parts: bool,
}

impl<'a> Content<'a> {
    pub fn of(holder: Node<'a>) -> Self {
        let content = holder.get("content");
        let mut found = Self { holder, texts: Vec::new(), thinking: Vec::new(), has_other_parts: false };
        for part in content.items() {
            let kind = part.kind();
            found.has_other_parts |= kind != "text";
            match &*kind {
                "text" => found.texts.push(part.get("text")),
                "thinking" if part.get("thinking").is_array() => {
                    found.thinking.extend(part.get("thinking").items());
                }
                "thinking" => found.thinking.push(part),
                _ => {}
            }
        }
        found.texts.extend(content.is_string().then_some(content));
        found.texts.retain(|text| text.is_string());
        found
    }

    pub fn texts(&self) -> Vec<Cow<'a, [u8]>> {
        self.texts.iter().map(|text| text.text()).collect()
    }

    /// The one value that holds the text.
    pub fn only_text(&self) -> Option<Node<'a>> {
        if let [text] = self.texts[..] { Some(text) } else { None }
    }

    /// Replaces the texts in order, and empties those that are left over.
    pub fn write(&self, shown: &[Vec<u8>], edits: &mut Edits) {
        for (position, &node) in self.texts.iter().enumerate() {
            edits.replace_text(node, shown.get(position).map_or(&[][..], Vec::as_slice));
        }
        if self.texts.is_empty() && shown.iter().any(|text| !text.is_empty()) {
            let text = quote(shown.concat());
            if self.holder.get("content").is_array() {
                edits.push(self.holder, "content", &json::object(&[("type", quote("text")), ("text", text)]));
            } else {
                edits.set(self.holder, "content", &text);
            }
        }
    }
}
