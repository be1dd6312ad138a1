#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| llm_hygiene_fuzz::text::body(
    data,
    "<tool_call>{\"name\": \"get_weather\"",
    "</tool_call>"
));
