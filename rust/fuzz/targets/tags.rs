#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| llm_hygiene_fuzz::text::body(
    data,
    "<tool_call>\n<function=get_weather>\n<parameter=city>",
    "\n</function>\n</tool_call>"
));
