//! The loops over all of a request's messages. They settle the ordinary ones, and leave the rest to Python.

// An extracted argument can only be taken by value.
#![allow(clippy::needless_pass_by_value)]

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

/// The fields of `apis.Api` that say how a message is laid out.
#[derive(FromPyObject)]
pub struct Layout<'py> {
    carriers: Bound<'py, PyDict>,
    content_key: Bound<'py, PyString>,
    text_type: Option<Bound<'py, PyString>>,
    empty_text_block: Bound<'py, PyDict>,
    model_role: String,
    takes_blocks: bool,
    takes_blank_text: bool,
}

fn string<'a>(value: &'a Bound<PyAny>) -> Option<&'a str> {
    value.cast_exact::<PyString>().ok()?.to_str().ok()
}

fn field<'py>(holder: &Bound<'py, PyAny>, key: &Bound<'py, PyString>) -> Option<Bound<'py, PyAny>> {
    holder.cast_exact::<PyDict>().ok()?.get_item(key).ok()?
}

/// What a row holds after its place.
fn texts<'py>(row: &Bound<'py, PyList>) -> impl Iterator<Item = Bound<'py, PyAny>> {
    (1..row.len()).filter_map(|index| row.get_item(index).ok())
}

fn indexes(messages: &Bound<PyList>, is_wanted: impl Fn(&Bound<PyAny>) -> bool) -> Vec<usize> {
    (0..messages.len())
        .filter(|&index| messages.get_item(index).is_ok_and(|message| is_wanted(&message)))
        .collect()
}

/// The messages that are not plainly well-formed dialogue.
#[pyfunction(name = "_unusual_messages")]
pub fn unusual_messages(messages: &Bound<PyList>, api: Layout) -> Vec<usize> {
    let py = messages.py();
    let is_plain_block = |block: Bound<PyAny>| {
        let kind = field(&block, intern!(py, "type"));
        let kind = kind.as_ref().and_then(string);
        let has_text = field(&block, intern!(py, "text")).map(|text| text.is_instance_of::<PyString>());
        block.is_exact_instance_of::<PyDict>()
            && (kind.is_some() || api.text_type.is_none())
            && has_text.unwrap_or(!kind.is_some_and(|kind| kind.ends_with("text")))
    };
    let is_plain_content = |content: Bound<PyAny>| match content.cast_exact::<PyList>() {
        Ok(blocks) => api.takes_blocks && blocks.iter().all(is_plain_block),
        Err(_) => api.text_type.is_some() && content.is_exact_instance_of::<PyString>(),
    };
    indexes(messages, |message| {
        let role = field(message, intern!(py, "role"));
        !(role.as_ref().and_then(string).is_some_and(|role| role == "user" || role == api.model_role)
            && field(message, &api.content_key).is_some_and(is_plain_content))
    })
}

/// The messages with a block, or a block inside a block, that has the key `marker`.
#[pyfunction(name = "_marked_messages")]
pub fn marked_messages(messages: &Bound<PyList>, marker: &Bound<PyString>) -> Vec<usize> {
    fn has_marker(content: Option<Bound<PyAny>>, marker: &Bound<PyString>, levels: usize) -> bool {
        let Some(blocks) = content.as_ref().and_then(|content| content.cast::<PyList>().ok()) else {
            return false;
        };
        blocks.iter().any(|block| {
            // Most blocks have a type and a text, and no more.
            let is_bare = block.cast_exact::<PyDict>().is_ok_and(|block| {
                block.len() == 2 && block.contains(intern!(block.py(), "text")).is_ok_and(|has_text| has_text)
            });
            !is_bare
                && (field(&block, marker).is_some()
                    || (levels > 1
                        && has_marker(field(&block, intern!(block.py(), "content")), marker, levels - 1)))
        })
    }
    let py = messages.py();
    indexes(messages, |message| {
        let content =
            field(message, intern!(py, "content")).or_else(|| field(message, intern!(py, "output")));
        // The deepest is a text in a search result in a tool's result.
        has_marker(content, marker, 3)
    })
}

/// Whether each item is `None`, or a list of strings that opens with one of `places`.
#[pyfunction(name = "_are_rows")]
pub fn are_rows(rows: &Bound<PyList>, places: Vec<String>) -> bool {
    let is_place =
        |place: Bound<PyAny>| string(&place).is_some_and(|place| places.iter().any(|known| known == place));
    rows.iter().all(|row| {
        row.is_none()
            || row.cast::<PyList>().is_ok_and(|row| {
                row.get_item(0).is_ok_and(is_place)
                    && texts(row).all(|text| text.is_instance_of::<PyString>())
            })
    })
}

/// The last volatile text in `rows`. A row has its place and its stable text ahead of those.
#[pyfunction(name = "_last_volatile")]
pub fn last_volatile<'py>(rows: &Bound<'py, PyList>) -> Option<Bound<'py, PyAny>> {
    (0..rows.len())
        .rev()
        .filter_map(|index| rows.get_item(index).ok().filter(|row| !row.is_none()))
        .find_map(|row| row.cast::<PyList>().ok().filter(|row| row.len() > 2)?.iter().next_back())
}

/// Gives `row` to those of the messages at `indexes` that are the user's, and a string that is not empty. Returns the
/// other indexes, but for those of the model's messages.
#[pyfunction(name = "_share_row")]
pub fn share_row(
    messages: &Bound<PyList>,
    rows: &Bound<PyList>,
    indexes: &Bound<PyAny>,
    row: &Bound<PyList>,
    api: Layout,
) -> PyResult<Vec<usize>> {
    let mut others = Vec::new();
    for index in indexes.try_iter()? {
        let index = index?.extract()?;
        let message = messages.get_item(index)?;
        let has_text = || {
            field(&message, &api.content_key).as_ref().and_then(string).is_some_and(|text| !text.is_empty())
        };
        match field(&message, intern!(messages.py(), "role")).as_ref().and_then(string) {
            Some("user") if has_text() => rows.set_item(index + 1, row)?,
            Some(role) if role == api.model_role => {}
            _ => others.push(index),
        }
    }
    Ok(others)
}

/// Each message with the texts of its row. `place_apart(index)` returns the messages that stand for one
/// whose texts do not simply go at its end.
#[pyfunction(name = "_with_rows")]
pub fn with_rows<'py>(
    messages: &Bound<'py, PyList>,
    rows: &Bound<'py, PyList>,
    api: Layout<'py>,
    place_apart: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyList>> {
    let py = messages.py();
    let mut extended = Vec::with_capacity(messages.len());
    for (index, (message, row)) in messages.iter().zip(rows.iter().skip(1)).enumerate() {
        let Some(row) = (!row.is_none()).then(|| row.cast::<PyList>()).transpose()? else {
            extended.push(message);
            continue;
        };
        let author = field(&message, intern!(py, "role")).or_else(|| field(&message, intern!(py, "type")));
        let carrier = author.map(|author| api.carriers.get_item(author)).transpose()?.flatten();
        match (carrier, string(&row.get_item(0)?)) {
            (Some(key), Some(place @ ("block" | "string"))) => {
                extended.push(append(message.cast()?, &key, row, place == "string", &api)?.into_any());
            }
            _ => extended.extend(place_apart.call1((index,))?.cast::<PyList>()?),
        }
    }
    PyList::new(py, extended)
}

/// A copy of a message or a tool result, with the texts of `row` at the end of its field `key`.
#[pyfunction(name = "_with_row")]
pub fn with_row<'py>(
    holder: &Bound<'py, PyDict>,
    key: &Bound<'py, PyAny>,
    row: &Bound<'py, PyList>,
    api: Layout<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    append(holder, key, row, string(&row.get_item(0)?).is_some_and(|place| place.ends_with("string")), &api)
}

fn append<'py>(
    holder: &Bound<'py, PyDict>,
    key: &Bound<'py, PyAny>,
    row: &Bound<'py, PyList>,
    keeps_string: bool,
    api: &Layout<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let py = holder.py();
    let text_block = |text: Bound<'py, PyAny>| {
        let block = api.empty_text_block.copy()?;
        block.set_item(intern!(py, "text"), text).map(|()| block.into_any())
    };
    let copy = holder.copy()?;
    let content = holder.get_item(key)?.filter(|content| !content.is_none());
    let content = content.unwrap_or_else(|| intern!(py, "").clone().into_any());
    let mut blocks = Vec::with_capacity(4);
    if let Ok(own) = content.cast::<PyList>() {
        blocks.extend(own);
    } else if keeps_string {
        copy.set_item(key, texts(row).try_fold(content, |joined, text| joined.add(text))?)?;
        return Ok(copy);
    } else if content.is_truthy()? && (api.takes_blank_text || !is_blank(&content)) {
        blocks.push(text_block(content)?);
    }
    for text in texts(row) {
        if text.is_truthy()? {
            blocks.push(text_block(text)?);
        }
    }
    copy.set_item(key, blocks)?;
    Ok(copy)
}

/// As `str.isspace`, which counts the four separators too.
fn is_blank(text: &Bound<PyAny>) -> bool {
    string(text).is_some_and(|text| text.chars().all(|c| c.is_whitespace() || matches!(c, '\x1c'..='\x1f')))
}
