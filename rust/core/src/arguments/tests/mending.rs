use super::{FERRY, Mended, characters, mend, parameters, text};
use crate::arguments::{Health, Mender};

const NOTHING_REQUIRED: &str = r#"{"properties": {"path": {"type": "string"}}}"#;

fn mender(schema: &str) -> Mender {
    Mender::new("ferry", &parameters(schema), 4096)
}

/// The result of the whole, once every split is seen to agree with it.
fn mended(schema: &str, came: &str) -> Mended {
    let whole = mend(mender(schema), [came]);
    assert_eq!(mend(mender(schema), characters(came)), whole);
    for (at, _) in came.char_indices() {
        assert_eq!(mend(mender(schema), <[_; 2]>::from(came.split_at(at))), whole);
    }
    whole
}

#[test]
fn what_has_one_reading_is_mended() {
    let expected = r#"{"pier": "A", "days": 2}"#;
    for (came, repairs) in [
        (r#"{"pier": "A", "days": "2"}"#, "stringified_value"),
        (r#"{"pier": "A", "days": 2,}"#, "json_syntax"),
        (r"{'pier': 'A', 'days': +2}", "json_syntax"),
        (r#"{"pier": "A", "days": 2}}"#, "json_syntax"),
        (r#"{"pier</arg_key>": "A", "<arg_key>days": 2}"#, "key_markup"),
        (r#"{"pier\u003c/arg_key\u003e": "A", "days\n": 2}"#, "key_markup"),
        (r#"{"<parameter=pier>": "A", "parameters.days": 2}"#, "key_markup"),
        (r#"{"ferry.pier": "A", "ferry<arg_key>days": 2}"#, "key_markup"),
        (r#"{"arguments": {"pier": "A", "days": 2}}"#, "wrapped_arguments"),
        (r#"{"input": "{\"pier>\": \"A\", \"days\": 2}"}"#, "key_markup wrapped_arguments"),
        (r#""{\"pier\": \"A\", \"days\": \"2\"}""#, "encoded_twice stringified_value"),
        (r#"{"pier": "A", "days": 2}{"days":2,"pier":"A"} {"pier": "A", "days": 2}"#, "repeated_arguments"),
        (r#"{}{"pier": "A", "days": 2}"#, "empty_arguments"),
        (r#"{}"{\"pier\": \"A\", \"days\": 2}""#, "empty_arguments encoded_twice"),
        (r#"{"pier": "A", "days": 2}{}"#, "empty_arguments"),
        (r#"{"pier": "A", "days": 2}</tool_call> <|im_end|>[/TOOL_CALLS]<|ca"#, "arguments_markup"),
        ("```json\n{\"pier\": \"A\", \"days\": 2}\n```", "arguments_markup"),
    ] {
        let result = mended(FERRY, came);
        assert_eq!(
            (&*result.arguments, result.health, &*result.repairs.join(" ")),
            (expected, Health::Mended, repairs),
            "{came}"
        );
        assert!(result.further.is_empty() && !result.lacks_required, "{came}");
    }
}

#[test]
fn empty_arguments_are_mended_only_where_nothing_is_required() {
    for came in ["", "null", r#""""#, r#""{}""#, "{}{}", "{}}", "</tool_call>", r#"{"arguments": {}}"#] {
        let (optional, required) = (mended(NOTHING_REQUIRED, came), mended(FERRY, came));
        assert_eq!(
            (&*optional.arguments, optional.health, optional.lacks_required),
            ("{}", Health::Mended, false)
        );
        assert!(required.lacks_required, "{came}");
    }
    assert_eq!(mended(FERRY, "").health, Health::Unmendable);
}

#[test]
fn different_objects_that_each_fit_are_further_calls() {
    let result = mended(FERRY, r#"{"pier": "A"}{"pier": "B", "days": "1"}{"pier": "A"}{"pier":"C"}"#);
    assert_eq!(result.arguments, r#"{"pier": "A"}"#);
    assert_eq!(result.further, [r#"{"pier": "B", "days": 1}"#, r#"{"pier":"C"}"#]);
    assert_eq!(result.repairs, ["stringified_value", "repeated_arguments", "concatenated_arguments"]);
}

#[test]
fn healthy_arguments_keep_their_bytes() {
    for (came, lacks_required) in [
        (" {\n  \"pier\" : \"é\\u00e9\\\\\\\"\",\n  \"fare\": -1.5E+3\n}\n", false),
        (r#"{"pier": "</tool_call>", "days": "many", "arguments": {"days": "1"}, "a b": 1}"#, false),
        (r#"{"pier": "A", "pier": "A", "filter.days": 1, "days or weeks": 1}"#, false),
        (r#"{"days": 1}"#, true),
        ("{ } ", true),
    ] {
        let result = mended(FERRY, came);
        assert_eq!(
            (&*result.arguments, result.health, result.lacks_required),
            (came, Health::Healthy, lacks_required)
        );
    }
    let with_others = r#"{"properties": {"a": {}}, "additionalProperties": true}"#;
    assert_eq!(mended(with_others, r#"{"a ": 1, "args.a": 2}"#).health, Health::Healthy);
}

#[test]
fn what_has_no_single_reading_goes_out_as_it_came() {
    for came in [
        "{",
        "[1]",
        "pier=A",
        r#"{"stops": ["a", "b""#,
        r#"{"days": "2", 'pier': "A"#,
        r#"{"pier": "A"{"pier": "B"}"#,
        r#"{"days": "2", "pier": "A", "pier": "B",}"#,
        r#"{"pier": "A", "pier</arg_key>": "B"}"#,
        r#"{"pier": "C:\Users"}"#,
        r#"{"pier": "A", "fare": NaN}"#,
        r#"{"pier": "A"}, "days": 2}"#,
        r#"{"pier": "A"} and that is all"#,
        r#"{"pier": "A"}{"pier""#,
        r#"{"pier": "A"}{"days": 2}"#,
        r#"{"pier": "A"}{"pier": "B", "city": "C"}"#,
        r#"{"pier": "A"}<function=other>{"pier": "B"}"#,
    ] {
        let result = mended(FERRY, came);
        assert_eq!((&*result.arguments, result.health), (came, Health::Unmendable));
    }
}

#[test]
fn the_tokens_of_a_healthy_call_wait_for_one_more_at_most() {
    let mut mender = mender(FERRY);
    for (delta, expected) in [
        ("{\"", "{\""),
        ("pier", "pier"),
        ("\": \"", "\": \""),
        ("a\\", "a"),
        ("n\\u", "\\n\\u"),
        ("00", "00"),
        ("e9\",", "e9\""),
        (" \"", ", \""),
        ("other", "other"),
        ("_key\": 1", "_key\": 1"),
        (".", "."),
        ("5}", "5}"),
    ] {
        assert_eq!(text(mender.feed(delta.as_bytes())), expected);
    }
}

#[test]
fn one_slip_does_not_hold_up_a_long_value() {
    let long = "x".repeat(300);
    let mut mender = mender(FERRY);
    assert_eq!(mender.feed(br#"{"days": "2", "pier": ""#), br#"{"days": "#);
    assert_eq!(text(mender.feed(long.as_bytes())), format!(r#"2, "pier": "{long}"#));
    assert_eq!(mender.feed(b"y\","), b"y\"");
    assert_eq!(mender.abandon(), b",");

    for end in ["", r#"", "pier": "B"}"#, r#""} more"#, r#"", "fare": "1"#, r#"", "fare": 1e}"#] {
        let result = mended(FERRY, &format!(r#"{{"days": "2", "pier": "{long}{end}"#));
        assert_eq!(result.arguments, format!(r#"{{"days": 2, "pier": "{long}{end}"#));
        assert_eq!((result.health, result.is_verbatim), (Health::Unmendable, false));
    }
}

#[test]
fn what_passes_a_limit_passes_unread() {
    let (long, deep) = ("é".repeat(2100), "[".repeat(200) + &"]".repeat(200));
    for came in [
        format!(r#"{{"pier": "{long}"}}"#),
        format!(r#"{{"days": "{long}"}}"#),
        format!(r#"{{"any": {deep}}}"#),
    ] {
        for result in [mend(mender(FERRY), [&*came]), mend(mender(FERRY), characters(&came))] {
            assert_eq!((&result.arguments, result.health), (&came, Health::TooLarge));
        }
    }
}
