//! What a schema says about the type of each value, with unions and local references unfolded once, so that a
//! reader finds it by an index.

use std::collections::HashMap;

use serde_json::Value;

use super::source::{listed, referent};
use super::types::Types;

/// Bounds the work on a hostile schema. What is not reached within it has no known type.
const MOST_STEPS: usize = 500_000;
const MOST_ALTERNATIVES: usize = 256;
const MOST_INDIRECTIONS: usize = 16;
static ANYTHING: Value = Value::Bool(true);
static UNKNOWN: Shape = Shape::UNKNOWN;
static NO_SHAPES: Shapes = Shapes { all: Vec::new(), required: Vec::new() };

/// The shapes of a tool's arguments and of all values in them.
#[derive(Debug)]
pub struct Shapes {
    all: Vec<Shape>,
    required: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShapeId(usize);

impl ShapeId {
    const UNKNOWN: Self = Self(usize::MAX);
}

#[derive(Debug)]
struct Shape {
    types: Types,
    /// Some alternative states no type, so a value may have one that is not in `types`.
    is_open: bool,
    /// Sorted by key.
    properties: Option<Vec<(Box<[u8]>, ShapeId)>>,
    other_keys: ShapeId,
    takes_other_keys: bool,
    leading_items: Vec<ShapeId>,
    items: ShapeId,
}

impl Shape {
    const UNKNOWN: Self = Self {
        types: Types::UNKNOWN,
        is_open: true,
        properties: None,
        other_keys: ShapeId::UNKNOWN,
        takes_other_keys: false,
        leading_items: Vec::new(),
        items: ShapeId::UNKNOWN,
    };
}

/// What the schema says about one value. The default says nothing.
#[derive(Debug, Clone, Copy)]
pub struct Schema<'a> {
    shapes: &'a Shapes,
    id: ShapeId,
}

impl Default for Schema<'_> {
    fn default() -> Self {
        Self { shapes: &NO_SHAPES, id: ShapeId::UNKNOWN }
    }
}

impl<'a> Schema<'a> {
    fn shape(self) -> &'a Shape {
        self.shapes.all.get(self.id.0).unwrap_or(&UNKNOWN)
    }

    fn declared(self, key: &[u8]) -> Option<ShapeId> {
        let properties = self.shape().properties.as_ref()?;
        Some(properties[properties.binary_search_by(|(declared, _)| (**declared).cmp(key)).ok()?].1)
    }

    #[must_use]
    pub fn property(self, key: &[u8]) -> Self {
        self.at(self.declared(key).unwrap_or(self.shape().other_keys))
    }

    #[must_use]
    pub fn items(self) -> Self {
        self.at(self.shape().items)
    }

    #[must_use]
    pub fn item(self, index: usize) -> Self {
        self.shape().leading_items.get(index).map_or(self.items(), |&id| self.at(id))
    }

    /// Whether `key` is among the properties; `None` if the schema lists none.
    pub fn declares(self, key: &[u8]) -> Option<bool> {
        self.lists_properties().then(|| self.declared(key).is_some())
    }

    pub fn lists_properties(self) -> bool {
        self.shape().properties.is_some()
    }

    /// Whether the schema says that keys besides its properties are welcome.
    pub fn takes_other_keys(self) -> bool {
        self.shape().takes_other_keys
    }

    pub fn types(self) -> Types {
        self.shape().types
    }

    /// The allowed types if a string is surely not among them, else unknown.
    pub fn types_without_string(self) -> Types {
        let Shape { types, is_open, .. } = *self.shape();
        if is_open || types.allows(Types::STRING) { Types::UNKNOWN } else { types }
    }

    /// The keys that every call to the tool must have.
    pub fn required(self) -> &'a [String] {
        &self.shapes.required
    }

    pub(in crate::arguments) fn id(self) -> ShapeId {
        self.id
    }

    pub(in crate::arguments) fn at(self, id: ShapeId) -> Self {
        Self { id, ..self }
    }
}

impl Shapes {
    pub fn compile(root: &Value) -> Self {
        let mut compiler = Compiler { root, queue: Vec::new(), ids: HashMap::new(), steps: 0 };
        compiler.id_of(vec![root]);
        let mut all = Vec::new();
        while all.len() < compiler.queue.len() && compiler.steps < MOST_STEPS {
            let nodes = std::mem::take(&mut compiler.queue[all.len()]);
            all.push(compiler.shape_of(nodes));
        }
        let demands = compiler.unfold(vec![root], &["allOf"]);
        let required = demands.iter().flat_map(|node| listed(node, "required")).filter_map(Value::as_str);
        Self { all, required: required.map(String::from).collect() }
    }

    pub fn root(&self) -> Schema<'_> {
        Schema { shapes: self, id: ShapeId(0) }
    }
}

/// A shape stands for a list of schema nodes, any of which may describe the value.
struct Compiler<'a> {
    root: &'a Value,
    queue: Vec<Vec<&'a Value>>,
    ids: HashMap<Vec<*const Value>, ShapeId>,
    steps: usize,
}

impl<'a> Compiler<'a> {
    fn id_of(&mut self, nodes: Vec<&'a Value>) -> ShapeId {
        if nodes.is_empty() || nodes.len() > MOST_ALTERNATIVES {
            return ShapeId::UNKNOWN;
        }
        let addresses = nodes.iter().map(|&node| std::ptr::from_ref(node)).collect();
        *self.ids.entry(addresses).or_insert_with(|| {
            self.queue.push(nodes);
            ShapeId(self.queue.len() - 1)
        })
    }

    /// `nodes`, and all that they refer to or list under `keywords`.
    fn unfold(&mut self, mut nodes: Vec<&'a Value>, keywords: &[&str]) -> Vec<&'a Value> {
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            next += 1;
            for member in
                keywords.iter().flat_map(|keyword| listed(node, keyword)).chain(referent(node, self.root))
            {
                self.steps += 1;
                if nodes.len() <= MOST_ALTERNATIVES && !nodes.iter().any(|&known| std::ptr::eq(known, member))
                {
                    nodes.push(member);
                }
            }
        }
        nodes
    }

    fn shape_of(&mut self, nodes: Vec<&'a Value>) -> Shape {
        let is_open = nodes.iter().any(|node| self.is_open(node, 0));
        let nodes = self.unfold(nodes, &["anyOf", "oneOf", "allOf"]);
        if nodes.len() > MOST_ALTERNATIVES {
            return Shape::UNKNOWN;
        }
        let mut types = nodes.iter().fold(Types::UNKNOWN, |types, node| types | own_types(node));
        self.steps += nodes.iter().map(|node| 1 + listed(node, "enum").len()).sum::<usize>();
        if !types.is_unknown() && nodes.iter().any(|node| node["nullable"] == true) {
            types = types | Types::NULL;
        }

        let free_object = has_free_branch(&nodes, Types::OBJECT, &["properties", "additionalProperties"]);
        let other_keys = |node: &'a Value| {
            node.get("patternProperties").map(|_| &ANYTHING).or(node.get("additionalProperties"))
        };
        let lists = || nodes.iter().filter_map(|node| node["properties"].as_object());
        let mut keys: Vec<_> = lists().flat_map(|list| list.keys()).collect();
        keys.sort_unstable();
        keys.dedup();
        let properties = keys.into_iter().map(|key| {
            let child = |node: &'a Value| node["properties"].get(key).or_else(|| other_keys(node));
            (key.as_bytes().into(), self.child(&nodes, free_object, child))
        });
        let properties = lists().next().map(|_| properties.collect());

        let free_list = has_free_branch(&nodes, Types::ARRAY, &["items", "prefixItems"]);
        let leading = nodes.iter().map(|node| listed(node, "prefixItems").len()).max().unwrap_or(0);
        let leading_items = (0..leading)
            .map(|index| {
                self.child(&nodes, free_list, |node| node["prefixItems"].get(index).or(node.get("items")))
            })
            .collect();
        Shape {
            types,
            is_open,
            properties,
            other_keys: self.child(&nodes, free_object, other_keys),
            takes_other_keys: nodes
                .iter()
                .any(|node| other_keys(node).is_some_and(|others| *others != false)),
            leading_items,
            items: self.child(&nodes, free_list, |node| node.get("items")),
        }
    }

    fn child(
        &mut self,
        nodes: &[&'a Value],
        is_free: bool,
        pick: impl Fn(&'a Value) -> Option<&'a Value>,
    ) -> ShapeId {
        self.steps += nodes.len();
        if self.steps > MOST_STEPS {
            return ShapeId::UNKNOWN;
        }
        self.id_of(nodes.iter().filter_map(|&node| pick(node)).chain(is_free.then_some(&ANYTHING)).collect())
    }

    /// Whether `node` may allow a type that neither it nor its members state, as `{"anyOf": [{"type": "null"}, {}]}` does.
    fn is_open(&mut self, node: &'a Value, indirections: usize) -> bool {
        self.steps += 1;
        if *node == false || !own_types(node).is_unknown() {
            return false;
        }
        if indirections == MOST_INDIRECTIONS || self.steps > MOST_STEPS {
            return true;
        }
        let mut demands = listed(node, "allOf").iter().chain(referent(node, self.root));
        let mut is_open = |member: &'a Value| self.is_open(member, indirections + 1);
        demands.all(&mut is_open)
            && unions(node).all(|branches| branches.is_empty() || branches.iter().any(&mut is_open))
    }
}

fn unions(node: &Value) -> impl Iterator<Item = &[Value]> {
    ["anyOf", "oneOf"].into_iter().map(|keyword| listed(node, keyword))
}

fn own_types(node: &Value) -> Types {
    let values = listed(node, "enum").iter().chain(node.get("const"));
    values.map(Types::of_value).fold(Types::stated_in(node), |types, more| types | more)
}

/// Whether a union has a branch that takes any `container`, as it has none of the `keywords` for its contents.
fn has_free_branch(nodes: &[&Value], container: Types, keywords: &[&str]) -> bool {
    let describes = |node: &Value| keywords.iter().any(|keyword| node.get(keyword).is_some());
    let is_free = |branch: &Value| {
        let types = own_types(branch);
        let leads_on =
            ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|keyword| branch.get(keyword).is_some());
        (types.is_unknown() || types.allows(container)) && !describes(branch) && !leads_on
    };
    nodes.iter().any(|node| unions(node).flatten().any(is_free) && !describes(node))
}
