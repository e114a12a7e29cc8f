//! Says so when the processor is too old for DuckDB's prebuilt library, whose start-up code would
//! otherwise die of an illegal instruction before `main`.

/// Has a program make that check before any library starts.
#[macro_export]
macro_rules! check_processor_first {
    () => {
        #[allow(unsafe_code, reason = "the loader calls each function in this section")]
        #[unsafe(link_section = ".preinit_array")]
        #[used]
        static CHECK: extern "C" fn() = $crate::processor::check;
    };
}

pub extern "C" fn check() {
    #[cfg(target_arch = "x86_64")]
    if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2")) {
        const MESSAGE: &str = "agentlog: this processor lacks AVX2, which the prebuilt DuckDB needs. \
            Give a virtual machine the host's type of CPU, or build agentlog with `--features bundled`.\n";
        let _ = rustix::io::write(rustix::stdio::stderr(), MESSAGE.as_bytes());
        crate::process::exit_at_once(125);
    }
}
