use super::{FERRY, parameters, text};
use crate::arguments::{Step, conform};

fn conformed(schema: &str, json: &str) -> Result<String, Step> {
    conform(json.into(), &parameters(schema).schema()).map(|json| text(&json))
}

#[test]
fn a_string_that_is_the_json_of_an_allowed_type_becomes_it() {
    for (json, expected) in [
        (r#"{"days": "3" , "pier":"3"}"#, r#"{"days": 3 , "pier":"3"}"#),
        (r#"{"fare": "-1.50e2", "open": "false"}"#, r#"{"fare": -1.50e2, "open": false}"#),
        (r#"{"days": "123456789012345678901234"}"#, r#"{"days": 123456789012345678901234}"#),
        (r#"{"d\u0061ys": "\u0033"}"#, r#"{"d\u0061ys": 3}"#),
        (r#"{"seats": "null"}"#, r#"{"seats": null}"#),
        (r#"{"stops": "[\"1\", \"b\"]\n"}"#, r#"{"stops": ["1", "b"]}"#),
        (r#"{"legs": [{"legs": [{"days": "2"}]}]}"#, r#"{"legs": [{"legs": [{"days": 2}]}]}"#),
        (r#"{"legs": "[\"{\\\"days\\\": \\\"2\\\"}\"]"}"#, r#"{"legs": [{"days": 2}]}"#),
    ] {
        assert_eq!(conformed(FERRY, json).as_deref(), Ok(expected));
    }
}

#[test]
fn a_lone_wrapper_of_declared_keys_is_unwrapped() {
    for (json, expected) in [
        (r#"{"arguments": {"pier": "A", "days": "2"}}"#, r#"{"pier": "A", "days": 2}"#),
        (r#"{"input":{"days":2} }"#, r#"{"days":2}"#),
        (r#"{"properties": "{\"pier\": \"A\"}"}"#, r#"{"pier": "A"}"#),
    ] {
        assert_eq!(conformed(FERRY, json).as_deref(), Ok(expected));
    }
    assert_eq!(conformed(r#"{"properties": {}}"#, r#"{"arguments": {}}"#).as_deref(), Ok("{}"));
}

#[test]
fn all_other_json_keeps_its_bytes() {
    for json in [
        "{ }",
        r#"{"days": "3.5", "fare": " 3", "open": "True", "seats": "007", "stops": "['a']", "legs": "[1,]"}"#,
        r#"{"days": "", "fare": "true", "open": "1", "stops": "{}", "note": "3", "any": "[1]", "other": "3"}"#,
        r#"{"pier": 1.10, "days": 1, "days": 1}"#,
        r#"{"any": {"a": [1, "é"], "b": 2}, "any": {"b":2,"a":[1,"\u00e9"]}}"#,
        r#"{"any": [{"a": 1}, {"a": 2}], "a": 3, "pier": "\\", "x": "\"a\": 4\ud83e"}"#,
        r#"{"legs": "[{\"days\": 1, \"days\": 2}]"}"#,
        r#"{"arguments": {"pier": "A"}, "days": 1}"#,
        r#"{"arguments": {"pier": "A", "other": 1}}"#,
        r#"{"arguments": "pier"}"#,
        r#"{"arguments": {}}"#,
        r#"{"any": {"arguments": {"pier": "A"}}}"#,
        r#"{"pier</arg_key>": "A"}"#,
    ] {
        assert_eq!(conformed(FERRY, json).as_deref(), Ok(json));
    }
    let wrapped = r#"{"input": {"a": 1}}"#;
    for schema in [r#"{"properties": {"input": {}, "a": {}}}"#, "{}", "no JSON"] {
        assert_eq!(conformed(schema, wrapped).as_deref(), Ok(wrapped));
    }
}

#[test]
fn only_a_schema_that_surely_forbids_a_string_converts_one() {
    for (property, value, converts) in [
        (r#"{"type": "INTEGER"}"#, r#""1""#, true),
        (r#"{"type": "INTEGER", "enum": ["1"]}"#, r#""1""#, true),
        (r#"{"enum": [1, 2]}"#, r#""1""#, true),
        (r#"{"any_of": [{"type": "INTEGER"}], "type": null}"#, r#""1""#, true),
        (r#"{"type": "number", "maximum": Infinity, "minimum": -Infinity, "default": NaN}"#, r#""1""#, true),
        (r#"{"allOf": [{"type": "integer"}, {"minimum": 0}]}"#, r#""1""#, true),
        (r#"{"type": "integer", "anyOf": [{"minimum": 0}, {"maximum": -5}]}"#, r#""1""#, true),
        (r#"{"additionalProperties": {"type": "integer"}}"#, r#"{"k": "1"}"#, true),
        (r#"{"anyOf": [{"items": {"type": "integer"}}, {"type": "null"}]}"#, r#"["1"]"#, true),
        (r#"{"items": [{"type": "null"}, {"type": "integer"}]}"#, r#"[null, "1"]"#, true),
        (r#"{"enum": [1, "1"]}"#, r#""1""#, false),
        (r#"{"anyOf": [{"type": "integer"}, {}]}"#, r#""1""#, false),
        (r#"{"anyOf": [{"type": "integer"}, {"$ref": "other.json"}]}"#, r#""1""#, false),
        (r#"{"type": ["integer", "text"]}"#, r#""1""#, false),
        (r##"{"$ref": "#/properties/a"}"##, r#""1""#, false),
        (r#"{"nullable": true}"#, r#""null""#, false),
        (r#"{"prefixItems": [{"type": "string"}], "items": {"type": "integer"}}"#, r#"["1"]"#, false),
        (
            r#"{"patternProperties": {"k": {}}, "additionalProperties": {"type": "integer"}}"#,
            r#"{"k": "1"}"#,
            false,
        ),
        (
            r#"{"anyOf": [{"properties": {"k": {"type": "integer"}}}, {"type": "object"}]}"#,
            r#"{"k": "1"}"#,
            false,
        ),
    ] {
        let json = format!(r#"{{"a": {value}}}"#);
        let result = conformed(&format!(r#"{{"properties": {{"a": {property}}}}}"#), &json);
        assert_eq!(result, Ok(if converts { json.replace(r#""1""#, "1") } else { json }), "{property}");
    }
}

#[test]
fn a_key_with_two_values_is_bad() {
    let many: Vec<_> = (0..40).map(|key| format!(r#""k{key}": 0"#)).collect();
    for json in [
        r#"{"pier": "A", "pier": "B"}"#,
        r#"{"pier": "A", "days": 1, "p\u0069er": "B", "fare": 1}"#,
        r#"{"any": [{"a": {"b": 1, "b": 2}}]}"#,
        r#"{"any": [1, 23], "any": [12, 3]}"#,
        r#"{"days": 123456789012345678901234, "days": 123456789012345678901235}"#,
        r#"{"arguments": "{\"pier\": \"A\", \"pier\": \"B\"}"}"#,
        &format!(r#"{{{}, "k3": 1}}"#, many.join(",")),
        &format!(r#"{{{}, "k39": 1}}"#, many.join(",")),
    ] {
        assert!(matches!(conformed(FERRY, json), Err(Step::Bad(_))), "{json}");
    }
}
