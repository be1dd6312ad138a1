#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| llm_hygiene_fuzz::wire::filter(data, llm_hygiene_wire::Api::Chat));
