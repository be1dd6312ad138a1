#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| llm_hygiene_fuzz::text::body(
    data,
    "<|tool_call_start|>[get_weather(",
    ")]<|tool_call_end|>"
));
