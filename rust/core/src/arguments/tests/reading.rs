use super::{FERRY, parameters, text};
use crate::arguments::{Literal, Notation, Step, push_typed};

#[test]
fn a_bare_word_takes_the_type_of_its_parameter() {
    let parameters = parameters(FERRY);
    for (notation, source, expected) in [
        (Notation::Pairs, "{pier:1.10,fare:1.10}", r#"{"pier":"1.10","fare":1.10}"#),
        (
            Notation::Pairs,
            "{stops:[true,007],note:3,other:3}",
            r#"{"stops":["true","007"],"note":3,"other":3}"#,
        ),
        (Notation::Pairs, "{pier:null}", r#"{"pier":null}"#),
        (Notation::BarePairs, "{pier:null,days:2,note:+3}", r#"{"pier":"null","days":2,"note":"+3"}"#),
        (Notation::Json, r#"{"pier": 1.10}"#, r#"{"pier": 1.10}"#),
    ] {
        let mut literal = Literal::new(notation, 0);
        assert_eq!(literal.read(source.as_bytes(), true, &|| parameters.schema()), Step::Done(source.len()));
        assert_eq!(text(&literal.take_json(source.as_bytes())), expected);
    }
}

#[test]
fn a_raw_value_may_be_escaped_once_too_often() {
    let parameters = parameters(FERRY);
    for (key, raw, expected) in [
        ("stops", r#"[\"a\", \"b\\n\"]"#, r#"["a", "b\n"]"#),
        ("stops", r#"{\"a\": 1}"#, r#""{\\\"a\\\": 1}""#),
        ("stops", r#"[\"a", "b\"]"#, r#""[\\\"a\", \"b\\\"]""#),
        ("pier", r#"[\"a\"]"#, r#""[\\\"a\\\"]""#),
        ("any", r#"[\"a\"]"#, r#""[\\\"a\\\"]""#),
    ] {
        let mut json = Vec::new();
        push_typed(&mut json, raw.as_bytes(), parameters.schema().property(key.as_bytes()).types()).unwrap();
        assert_eq!(text(&json), expected);
    }
}
