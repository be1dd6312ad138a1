//! Checks arguments against a JSON Schema, from draft 4 to 2020-12.
//!
//! A refusal costs a call, so whatever cannot be decided passes: a reference outside the schema, a pattern that
//! needs backtracking, `format`, `unevaluatedProperties`, and all that lies past a fixed budget of work.
//! The `jsonschema` crate would add some 4 MB to the module, and milliseconds to its first check.

use std::cmp::Ordering;
use std::collections::HashMap;

use regex_lite::{Regex, RegexBuilder};
use serde::de::IgnoredAny;
use serde_json::{Map, Number, Value};

use super::source::{listed, referent};
use super::types::Types;

const MOST_STEPS: usize = 2_000_000;
const MOST_DEPTH: usize = 128;
/// The largest compiled pattern, in bytes; and the steps that compiling one, and matching one byte, count for.
const LARGEST_PATTERN: usize = 1 << 16;
const STEPS_TO_COMPILE: usize = 2_000;
const STEPS_TO_MATCH: usize = 32;

pub fn accepts(schema: &Value, arguments: &[u8]) -> bool {
    let Ok(value) = serde_json::from_slice(arguments) else {
        // A lone surrogate or a huge number is JSON, but no `Value`.
        return serde_json::from_slice::<IgnoredAny>(arguments).is_ok();
    };
    Validator { root: schema, steps: 0, depth: 0, patterns: HashMap::new() }.check(schema, &value) != Fit::No
}

/// In this order, "and" is the minimum and "or" the maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    Undecided,
    Yes,
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

impl Fit {
    fn not(self) -> Self {
        if self == Self::Undecided { self } else { (self == Self::No).into() }
    }

    fn all(fits: impl IntoIterator<Item = Self>) -> Self {
        let unless_no = |all: Self, fit: Self| (fit != Self::No).then_some(all.min(fit));
        fits.into_iter().try_fold(Self::Yes, unless_no).unwrap_or(Self::No)
    }

    fn any(fits: impl IntoIterator<Item = Self>) -> Self {
        Self::all(fits.into_iter().map(Self::not)).not()
    }

    /// Whether the number of `fits` that hold is from `least` to `most`.
    fn count(fits: impl Iterator<Item = Self>, least: u64, most: u64) -> Self {
        let (sure, possible) = fits.fold((0, 0), |(sure, possible), fit| {
            (sure + u64::from(fit == Self::Yes), possible + u64::from(fit != Self::No))
        });
        match () {
            () if possible < least || sure > most => Self::No,
            () if sure >= least && possible <= most => Self::Yes,
            () => Self::Undecided,
        }
    }
}

struct Validator<'a> {
    root: &'a Value,
    steps: usize,
    depth: usize,
    patterns: HashMap<&'a str, Option<Regex>>,
}

impl<'a> Validator<'a> {
    fn can_afford(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.steps <= MOST_STEPS
    }

    fn check(&mut self, node: &'a Value, value: &Value) -> Fit {
        let Value::Object(keywords) = node else { return (*node != false).into() };
        if self.depth == MOST_DEPTH || !self.can_afford(1) {
            return Fit::Undecided;
        }
        if value.is_null() && node["nullable"] == true {
            return Fit::Yes;
        }
        self.depth += 1;
        let fit = Fit::all(keywords.iter().map(|(keyword, rule)| {
            if self.can_afford(1 + breadth(rule) + breadth(value)) {
                self.keyword(node, keyword, rule, value)
            } else {
                Fit::Undecided
            }
        }));
        self.depth -= 1;
        fit
    }

    fn keyword(&mut self, node: &'a Value, keyword: &str, rule: &'a Value, value: &Value) -> Fit {
        match (keyword, rule, value) {
            ("type", ..) => match Types::stated_in(node) {
                Types::UNKNOWN => Fit::Undecided,
                types => types.contains(Types::of_value(value)).into(),
            },
            ("const", ..) => self.equal(rule, value),
            ("enum", Value::Array(choices), _) => {
                Fit::any(choices.iter().map(|choice| self.equal(choice, value)))
            }
            ("$ref", ..) => referent(node, self.root).map_or(Fit::Undecided, |node| self.check(node, value)),
            ("allOf", Value::Array(nodes), _) => Fit::all(nodes.iter().map(|node| self.check(node, value))),
            ("anyOf", Value::Array(nodes), _) => Fit::any(nodes.iter().map(|node| self.check(node, value))),
            ("oneOf", Value::Array(nodes), _) => {
                Fit::count(nodes.iter().map(|node| self.check(node, value)), 1, 1)
            }
            ("not", Value::Object(_) | Value::Bool(_), _) => self.check(rule, value).not(),
            ("if", ..) => match self.check(rule, value) {
                Fit::Yes => self.check(&node["then"], value),
                Fit::No => self.check(&node["else"], value),
                Fit::Undecided => Fit::Undecided,
            },
            ("$dynamicRef" | "$recursiveRef" | "unevaluatedProperties" | "unevaluatedItems", ..) => {
                Fit::Undecided
            }
            ("pattern", Value::String(pattern), Value::String(text)) => self.matches(pattern, text),
            ("minLength" | "maxLength", _, Value::String(text)) => {
                within(keyword, rule, text.chars().count())
            }
            (_, Value::Number(bound), Value::Number(number)) => number_keyword(node, keyword, bound, number),
            (_, _, Value::Array(items)) => self.list_keyword(node, keyword, rule, items),
            (_, _, Value::Object(members)) => self.object_keyword(node, keyword, rule, (value, members)),
            _ => Fit::Yes,
        }
    }

    fn list_keyword(&mut self, node: &'a Value, keyword: &str, rule: &'a Value, items: &[Value]) -> Fit {
        let leading = listed(node, "prefixItems");
        match keyword {
            "minItems" | "maxItems" => within(keyword, rule, items.len()),
            "prefixItems" => Fit::all(leading.iter().zip(items).map(|(node, item)| self.check(node, item))),
            "items" => Fit::all(items.iter().skip(leading.len()).map(|item| self.check(rule, item))),
            "contains" => {
                let (least, most) = (node["minContains"].as_u64(), node["maxContains"].as_u64());
                let fits = items.iter().map(|item| self.check(rule, item));
                Fit::count(fits, least.unwrap_or(1), most.unwrap_or(u64::MAX))
            }
            "uniqueItems" if *rule == true && !self.can_afford(items.len().saturating_pow(2) / 8) => {
                Fit::Undecided
            }
            "uniqueItems" if *rule == true => {
                let pairs =
                    items.iter().enumerate().flat_map(|(at, a)| items[..at].iter().map(move |b| (a, b)));
                Fit::any(pairs.map(|(a, b)| self.equal(a, b))).not()
            }
            _ => Fit::Yes,
        }
    }

    fn object_keyword(
        &mut self,
        node: &'a Value,
        keyword: &str,
        rule: &'a Value,
        (object, members): (&Value, &Map<String, Value>),
    ) -> Fit {
        let has_all = |keys: &[Value]| {
            keys.iter().filter_map(Value::as_str).all(|key| members.contains_key(key)).into()
        };
        let named = |rule: &'a Value| rule.as_object().into_iter().flatten();
        match keyword {
            "minProperties" | "maxProperties" => within(keyword, rule, members.len()),
            "required" => has_all(listed(node, "required")),
            "properties" => {
                Fit::all(named(rule).filter_map(|(key, node)| Some(self.check(node, members.get(key)?))))
            }
            "propertyNames" => Fit::all(members.keys().map(|key| self.check(rule, &key.as_str().into()))),
            "patternProperties" | "additionalProperties"
                if !self.can_afford(members.len().saturating_mul(breadth(&node["patternProperties"]))) =>
            {
                Fit::Undecided
            }
            "patternProperties" => {
                let pairs = named(rule).flat_map(|rule| members.iter().map(move |member| (rule, member)));
                Fit::all(pairs.map(|((pattern, node), (key, value))| {
                    self.matches(pattern, key).not().max(self.check(node, value))
                }))
            }
            "additionalProperties" => {
                let others = members.iter().filter(|(key, _)| node["properties"].get(key).is_none());
                Fit::all(others.map(|(key, value)| {
                    let patterns =
                        named(&node["patternProperties"]).map(|(pattern, _)| self.matches(pattern, key));
                    Fit::any(patterns).max(self.check(rule, value))
                }))
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                Fit::all(named(rule).filter(|(key, _)| members.contains_key(*key)).map(|(_, demand)| {
                    match demand {
                        Value::Array(keys) if self.can_afford(keys.len()) => has_all(keys),
                        _ => self.check(demand, object),
                    }
                }))
            }
            _ => Fit::Yes,
        }
    }

    fn equal(&mut self, a: &Value, b: &Value) -> Fit {
        match (a, b) {
            _ if !self.can_afford(1 + breadth(a)) => Fit::Undecided,
            (Value::Number(a), Value::Number(b)) => compare(a, b).is_eq().into(),
            (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
                Fit::all(a.iter().zip(b).map(|(a, b)| self.equal(a, b)))
            }
            (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
                Fit::all(a.iter().map(|(key, a)| b.get(key).map_or(Fit::No, |b| self.equal(a, b))))
            }
            _ => (a == b).into(),
        }
    }

    fn matches(&mut self, pattern: &'a str, text: &str) -> Fit {
        let compiling = if self.patterns.contains_key(pattern) { 0 } else { STEPS_TO_COMPILE };
        // Beyond ASCII, Python and JavaScript disagree on `\w`, `\d` and `\b`.
        let is_disputed = !text.is_ascii() && pattern.contains('\\');
        if is_disputed || !self.can_afford(compiling + pattern.len() + STEPS_TO_MATCH * (1 + text.len())) {
            return Fit::Undecided;
        }
        let compile = || RegexBuilder::new(pattern).size_limit(LARGEST_PATTERN).build().ok();
        let regex = self.patterns.entry(pattern).or_insert_with(compile);
        regex.as_ref().map_or(Fit::Undecided, |regex| regex.is_match(text).into())
    }
}

/// The steps that one pass over `value` counts for, without the values inside it.
fn breadth(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() / 256,
        Value::Array(items) => items.len(),
        Value::Object(members) => members.len(),
        _ => 0,
    }
}

/// Whether `count` keeps to `bound`, which is a least or a most as `keyword` starts with `min` or `max`.
fn within(keyword: &str, bound: &Value, count: usize) -> Fit {
    // Gemini writes a count as a string.
    let bound = bound.as_number().cloned().or_else(|| bound.as_str()?.parse().ok());
    let outside = if keyword.starts_with("min") { Ordering::Less } else { Ordering::Greater };
    bound.is_none_or(|bound| compare(&count.into(), &bound) != outside).into()
}

fn number_keyword(node: &Value, keyword: &str, bound: &Number, number: &Number) -> Fit {
    let order = compare(number, bound);
    Fit::from(match keyword {
        // In draft 4, a flag makes the plain bound exclusive.
        "minimum" => order.is_gt() || order.is_eq() && node["exclusiveMinimum"] != true,
        "maximum" => order.is_lt() || order.is_eq() && node["exclusiveMaximum"] != true,
        "exclusiveMinimum" => order.is_gt(),
        "exclusiveMaximum" => order.is_lt(),
        "multipleOf" => {
            // 0.3 / 0.1 is not quite 3.
            let quotient = float(number) / float(bound);
            !quotient.is_finite()
                || (quotient - quotient.round()).abs() <= quotient.abs() * 4.0 * f64::EPSILON
        }
        _ => true,
    })
}

fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default()
}

fn compare(a: &Number, b: &Number) -> Ordering {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => float(a).partial_cmp(&float(b)).unwrap_or(Ordering::Equal),
    }
}
