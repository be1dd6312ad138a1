use serde_json::{Map, json};

use super::parameters;
use crate::arguments::conform;

#[test]
fn each_keyword_tells_what_fits() {
    for (schema, fits, breaks) in [
        (r#"{"type": "integer"}"#, "2.0", "2.5"),
        (r#"{"type": ["string", "null"]}"#, "null", "0"),
        (r#"{"type": "STRING", "nullable": true, "max_length": "1", "enum": null}"#, "null", r#""ab""#),
        (r#"{"enum": [1, {"a": [2]}]}"#, r#"{"a": [2.0]}"#, "true"),
        (r#"{"const": null}"#, "null", "0"),
        (r#"{"minimum": 1, "maximum": Infinity}"#, "1", "0.5"),
        (r#"{"maximum": 9007199254740992}"#, "9007199254740992", "9007199254740993"),
        (r#"{"exclusiveMaximum": 3}"#, "2", "3"),
        (r#"{"minimum": 3, "exclusiveMinimum": true}"#, "4", "3"),
        (r#"{"multipleOf": 0.1}"#, "0.3", "0.35"),
        (r#"{"maxLength": 1}"#, r#""🦉""#, r#""ab""#),
        (r#"{"pattern": "^\\d+$"}"#, r#""12""#, r#""1a""#),
        (r#"{"items": {"type": "integer"}, "prefixItems": [{}]}"#, r#"["a", 1]"#, r#"[1, "a"]"#),
        (r#"{"items": [{}], "additionalItems": false}"#, "[1]", "[1, 2]"),
        (r#"{"minItems": 1}"#, "[1]", "[]"),
        (r#"{"uniqueItems": true}"#, "[1, true]", "[1, 2, 1.0]"),
        (r#"{"contains": {"const": 1}, "maxContains": 1}"#, "[1, 2]", "[1, 1]"),
        (r#"{"required": ["a"]}"#, r#"{"a": null}"#, "{}"),
        (r#"{"properties": {"ref": {"type": "string"}}}"#, r#"{"ref": ""}"#, r#"{"ref": 1}"#),
        (
            r#"{"patternProperties": {"^x": {}}, "additionalProperties": false}"#,
            r#"{"x1": 1}"#,
            r#"{"y": 1}"#,
        ),
        (r#"{"propertyNames": {"maxLength": 1}}"#, r#"{"a": 1}"#, r#"{"ab": 1}"#),
        (r#"{"dependentRequired": {"a": ["b"]}}"#, r#"{"b": 1}"#, r#"{"a": 1}"#),
        (r#"{"anyOf": [{"type": "string"}, {"minimum": 2}]}"#, "2", "1"),
        (r#"{"oneOf": [{"type": "integer"}, {"minimum": 2}]}"#, "1", "2"),
        (r#"{"allOf": [{"minimum": 1}, {"not": {"const": 2}}]}"#, "1", "2"),
        (r#"{"if": {"minimum": 5}, "then": {"const": 7}}"#, "1", "6"),
        (r##"{"type": "array", "items": {"$ref": "#"}}"##, "[[[]]]", "[[1]]"),
        ("no JSON", r#""\ud83e""#, "{"),
    ] {
        let parameters = parameters(schema);
        assert!(parameters.accepts(fits.as_bytes()) && !parameters.accepts(breaks.as_bytes()), "{schema}");
    }
}

#[test]
fn what_cannot_be_decided_passes() {
    for schema in [
        r#"{"$ref": "other.json#/a"}"#,
        r#"{"not": {"$ref": "other.json"}}"#,
        r##"{"$ref": "#"}"##,
        r##"{"oneOf": [{"$ref": "#"}, {"$ref": "#"}]}"##,
        r#"{"pattern": "^(?=b)"}"#,
        r#"{"pattern": "(b{1000}){1000}"}"#,
        r#"{"type": "text", "format": "date", "minLength": [], "not": 1}"#,
    ] {
        assert!(parameters(schema).accepts(br#""a""#), "{schema}");
    }
}

#[test]
fn a_hostile_schema_takes_bounded_work() {
    let twice = |level: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        (level.to_string(), json!({"allOf": [next, next]}))
    };
    let levels: Map<_, _> = (0..50).map(twice).collect();
    let doubling = parameters(&json!({"$defs": levels, "$ref": "#/$defs/0"}).to_string());
    assert!(doubling.accepts(b"{}"));
    assert_eq!(conform(b"{}".into(), &doubling.schema()), Ok(b"{}".into()));

    let backtracking = parameters(r#"{"pattern": "^(a+)+$"}"#);
    assert!(!backtracking.accepts(format!("\"{}b\"", "a".repeat(5_000)).as_bytes()));
}
