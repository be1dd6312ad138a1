//! JSON's types.

use std::ops::BitOr;

use serde_json::Value;

/// A set of JSON types. It is empty where the schema does not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const UNKNOWN: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const NUMBER: Self = Self(1 << 1);
    pub const BOOLEAN: Self = Self(1 << 2);
    pub const NULL: Self = Self(1 << 3);
    pub const ARRAY: Self = Self(1 << 4);
    pub const OBJECT: Self = Self(1 << 5);
    /// Stands beside `NUMBER` where a number need not be whole.
    const FRACTION: Self = Self(1 << 6);
    pub const NOT_STRING: Self = Self(0b111_1110);

    pub fn is_unknown(self) -> bool {
        self.0 == 0
    }

    pub fn allows(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether the JSON `number` is whole, or need not be.
    pub fn allows_number(self, number: &[u8]) -> bool {
        let mut fraction = number.iter().skip_while(|&&byte| byte == b'-' || byte.is_ascii_digit());
        self.allows(Self::FRACTION) || fraction.all(|byte| matches!(byte, b'.' | b'0'))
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

    pub(super) fn of_value(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::STRING,
            Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() != 0.0) => {
                Self::NUMBER | Self::FRACTION
            }
            Value::Number(_) => Self::NUMBER,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Null => Self::NULL,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// What the `type` of the schema `node` allows; unknown if it has none, or one that JSON lacks.
    pub(super) fn stated_in(node: &Value) -> Self {
        let names = node["type"].as_array().map_or(std::slice::from_ref(&node["type"]), Vec::as_slice);
        let read = |name: &Value| match name.as_str()? {
            "string" => Some(Self::STRING),
            "integer" => Some(Self::NUMBER),
            "number" => Some(Self::NUMBER | Self::FRACTION),
            "boolean" => Some(Self::BOOLEAN),
            "null" => Some(Self::NULL),
            "array" => Some(Self::ARRAY),
            "object" => Some(Self::OBJECT),
            _ => None,
        };
        names.iter().try_fold(Self::UNKNOWN, |types, name| Some(types | read(name)?)).unwrap_or_default()
    }

    pub(super) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
