use super::{Tool, Tools};

#[test]
fn every_api_s_definition_is_read() {
    let schema = r#"{"maximum": Infinity, "description": "}\"\\"}"#;
    for entry in [
        r#"{"type": "function", "function": {"name": "f", "parameters": SCHEMA, "strict": true}}"#,
        r#"{"type": "function", "strict": true, "function": {"name": "f", "parameters": SCHEMA}}"#,
        r#"{"type":"function","name":"\u0066","parameters":SCHEMA,"strict":true}"#,
        r#"{"type": "custom", "name": "f", "input_schema": SCHEMA, "strict": true, "cache_control": {}}"#,
        r#"{"name": "f", "parameters": {}, "input_schema": SCHEMA, "inputSchema": null, "strict": true}"#,
        r#"{"toolSpec": {"name": "f", "inputSchema": { "json": SCHEMA }, "strict": true}}"#,
        r#"{"functionDeclarations": [{"name": "f", "parametersJsonSchema": SCHEMA}], "googleSearch": {}}"#,
        r#"{"function_declarations": [5, {"name": "f", "parameters": null, "parameters_json_schema": SCHEMA}]}"#,
        r#"{"type": "namespace", "name": "n", "tools": [{"type": "function", "name": "f", "parameters": SCHEMA}]}"#,
    ] {
        let tools = Tool::from_json(entry.replace("SCHEMA", schema).as_bytes()).expect(entry);
        let read: Vec<_> =
            tools.iter().map(|tool| (tool.name(), tool.schema_text(), tool.is_strict())).collect();
        assert_eq!(read, [("f", Some(schema), entry.contains("strict"))], "{entry}");
    }
}

#[test]
fn what_takes_no_json_arguments_is_skipped() {
    let entries = [
        r#"{"type": "web_search"}"#,
        r#"{"type": "custom", "name": "f"}"#,
        r#"{"type": "custom", "custom": {"name": "f"}}"#,
        r#"{"googleSearch": {}}"#,
        r#"{"functionDeclarations": []}"#,
        r#"{"cachePoint": {"type": "default"}}"#,
        r#"{"systemTool": {"name": "f"}}"#,
    ];
    assert!(Tools::from_json(entries).unwrap().is_empty());
}

#[test]
fn an_odd_entry_is_refused_or_passed_over() {
    for odd in [
        "",
        "5",
        "null",
        "{}",
        "{",
        "{\"name\"",
        "{1:2}",
        r#"{"name": 5}"#,
        r#"{"type": "function"}"#,
        r#"{"parameters": {}}"#,
    ] {
        let entries = [r#""f""#, odd];
        assert!(Tools::from_json(entries).unwrap_err().to_string().starts_with("tools[1] "), "{odd}");
    }
}

fn tools() -> Tools {
    let plain = ["read", "code", "Save", "save", "a.b", "functions.c", "has space"]
        .map(|name| Tool::new(name.into(), None));
    let homed = [("crm", "find"), ("crm", "list"), ("mail", "list")];
    plain
        .into_iter()
        .chain(homed.map(|(home, name)| Tool::new(name.into(), None).in_namespace(home)))
        .collect()
}

#[test]
fn a_native_name_resolves_only_where_one_tool_fits() {
    let tools = tools();
    let resolve = |written: &str| {
        let tool = tools.resolve_native(written.as_bytes())?;
        Some(tool.namespace().map_or_else(|| tool.name().into(), |home| format!("{home}/{}", tool.name())))
    };
    for written in [
        "read",
        " read\n",
        "READ",
        "\"read\"",
        "`read`",
        "read()",
        "functions.read",
        "functions.read:0",
        "default_api:read",
        "read<|channel|>commentary",
        "read<|channel|>commentary json",
        "read<|channel|>",
        "read<|chann",
        "assistant<|channel|>commentary to=functions.read",
        "read</arg_value>",
        "<tool_call>read",
        "<function=read>",
        "[TOOL_CALLS]read[ARGS]",
        "read<｜tool▁sep｜>",
    ] {
        assert_eq!(resolve(written).as_deref(), Some("read"), "{written}");
    }
    for (written, expected) in [
        ("has space", "has space"),
        ("functions.c", "functions.c"),
        ("functions.a.b", "a.b"),
        ("code<|channel|>commentary", "code"),
        ("find", "crm/find"),
        ("mail.list", "mail/list"),
    ] {
        assert_eq!(resolve(written).as_deref(), Some(expected));
    }
    for written in [
        "",
        "SAVE",
        "list",
        "mail.find",
        "admin.read",
        "read_all",
        "rea",
        "read save",
        "do not read",
        "<|channel|>code",
        "read<arg_key>path</arg_key><arg_value>a</arg_value>",
        r#"read{"path": "a"}"#,
        r#"read<x path="a">"#,
    ] {
        assert_eq!(resolve(written), None, "{written}");
    }
}

#[test]
fn a_text_call_names_one_tool_or_none() {
    let tools = tools();
    for (written, expected) in [
        ("Read", Some("read")),
        ("crm.find", Some("find")),
        ("mail.list", Some("list")),
        ("list", None),
        ("read>", None),
    ] {
        assert_eq!(tools.name_of(&tools.resolve(written.as_bytes(), false)), expected);
    }
}
