#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| llm_hygiene_fuzz::text::body(
    data,
    "]<]minimax[>[<invoke name=\"get_weather\">]<]minimax[>[<",
    "]<]minimax[>[\x3c/invoke>"
));
