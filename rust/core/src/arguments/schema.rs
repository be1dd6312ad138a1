//! What a tool's JSON schema says about the type of a value.

use serde_json::Value;

/// The alternatives that describe one value, with unions and local references unfolded.
#[derive(Debug, Clone, Default)]
pub struct Schema<'a> {
    root: Option<&'a Value>,
    alternatives: Vec<&'a Value>,
}

/// A set of JSON types. It is empty where the schema does not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const STRING: Self = Self(1);
    pub const NUMBER: Self = Self(1 << 1);
    pub const BOOLEAN: Self = Self(1 << 2);
    pub const NULL: Self = Self(1 << 3);
    pub const ARRAY: Self = Self(1 << 4);
    pub const OBJECT: Self = Self(1 << 5);
    pub const NOT_STRING: Self = Self(0b11_1110);

    pub fn is_unknown(self) -> bool {
        self.0 == 0
    }

    pub fn allows(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The type of a JSON text.
    pub fn of_json(json: &[u8]) -> Self {
        match json.first() {
            Some(b'"') => Self::STRING,
            Some(b't' | b'f') => Self::BOOLEAN,
            Some(b'n') => Self::NULL,
            Some(b'[') => Self::ARRAY,
            Some(b'{') => Self::OBJECT,
            _ => Self::NUMBER,
        }
    }

    fn of_value(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::STRING,
            Value::Number(_) => Self::NUMBER,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Null => Self::NULL,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    fn named(name: &Value) -> Self {
        // Gemini's schemas spell the types in capitals.
        match name.as_str().unwrap_or_default() {
            "string" | "STRING" => Self::STRING,
            "integer" | "number" | "INTEGER" | "NUMBER" => Self::NUMBER,
            "boolean" | "BOOLEAN" => Self::BOOLEAN,
            "null" | "NULL" => Self::NULL,
            "array" | "ARRAY" => Self::ARRAY,
            "object" | "OBJECT" => Self::OBJECT,
            _ => Self::default(),
        }
    }
}

impl<'a> Schema<'a> {
    /// Bounds the work on a cyclic or very wide schema.
    const MOST_ALTERNATIVES: usize = 256;

    pub fn new(root: &'a Value) -> Self {
        Self::unfold(Some(root), vec![root])
    }

    fn unfold(root: Option<&'a Value>, mut alternatives: Vec<&'a Value>) -> Self {
        let mut next = 0;
        while let Some(&node) = alternatives.get(next) {
            next += 1;
            let target = node["$ref"].as_str().and_then(|path| root?.pointer(path.strip_prefix('#')?));
            let members = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| node[key].as_array());
            for member in members.flatten().chain(target) {
                let is_new = !alternatives.iter().any(|&known| std::ptr::eq(known, member));
                if is_new && alternatives.len() < Self::MOST_ALTERNATIVES {
                    alternatives.push(member);
                }
            }
        }
        Self { root, alternatives }
    }

    fn descend(&self, child: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self::unfold(self.root, self.alternatives.iter().filter_map(|&node| child(node)).collect())
    }

    pub fn property(&self, key: &[u8]) -> Self {
        let key = String::from_utf8_lossy(key);
        self.descend(|node| node["properties"].get(&*key).or_else(|| node.get("additionalProperties")))
    }

    pub fn items(&self) -> Self {
        self.descend(|node| node.get("items"))
    }

    /// Whether `key` is among the properties; `None` if the schema lists none.
    pub fn declares(&self, key: &[u8]) -> Option<bool> {
        let key = String::from_utf8_lossy(key);
        let lists = self.alternatives.iter().filter_map(|node| node["properties"].as_object());
        lists.map(|properties| properties.contains_key(&*key)).reduce(|a, b| a || b)
    }

    pub fn types(&self) -> Types {
        let mut types = 0;
        for node in &self.alternatives {
            let names = node["type"].as_array().map_or(std::slice::from_ref(&node["type"]), Vec::as_slice);
            let values = node["enum"].as_array().into_iter().flatten().chain(node.get("const"));
            let nullable = (node["nullable"] == true).then_some(Types::NULL);
            for found in names.iter().map(Types::named).chain(values.map(Types::of_value)).chain(nullable) {
                types |= found.0;
            }
        }
        Types(types)
    }
}
