#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| llm_hygiene_fuzz::text::ending(data));
