//! What the targets share. Their substance is in `agentlog/src/fuzz`.

/// Fuzzes one of `agentlog::fuzz`'s targets, starting from its seeds.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: {
                let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/", env!("CARGO_BIN_NAME"));
                agentlog::fuzz::$name.write_seeds(corpus.as_ref()).expect("write the seeds");
            },
            |bytes: &[u8]| {
                (agentlog::fuzz::$name.parse)(bytes);
            }
        );
    };
}
