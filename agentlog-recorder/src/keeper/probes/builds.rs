//! The builds of the probes, which record the same and differ in what they ask of a kernel.

use std::borrow::Cow;

use agentlog_common::field::CAST_PLACEHOLDER;
use aya::programs::ProgramType;
use aya::sys::{BpfHelper, is_helper_supported};

use super::btf::Btf;

macro_rules! object {
    ($name:literal) => {
        aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

const CALL: u8 = 0x85;
/// The source register that marks a call as one of a kernel function, in place of a helper.
const KERNEL_FUNCTION: u8 = 2 << 4;

pub struct Build {
    pub object: Cow<'static, [u8]>,
    /// The type that the direct build casts addresses to.
    pub numbers_type: u32,
}

impl Build {
    /// A kernel that has the function may still refuse it, as one without its JIT compiler does.
    pub fn direct(btf: &Btf) -> Option<Self> {
        let cast = btf.function_id("bpf_rdonly_cast")?;
        let mut object = object!("direct-probes.o").to_vec();
        for instruction in object.as_chunks_mut().0 {
            if *instruction == call(0, CAST_PLACEHOLDER) {
                *instruction = call(KERNEL_FUNCTION, cast);
            }
        }
        Some(Self { object: object.into(), numbers_type: btf.struct_id("pt_regs")? })
    }

    pub fn with_helpers() -> Self {
        let has_loops = is_helper_supported(ProgramType::RawTracePoint, BpfHelper::BPF_FUNC_loop);
        let object: &[u8] = match has_loops {
            Ok(false) => object!("portable-probes.o"),
            _ => object!("probes.o"),
        };
        Self { object: object.into(), numbers_type: 0 }
    }
}

fn call(registers: u8, function: u32) -> [u8; 8] {
    let [a, b, c, d] = function.to_le_bytes();
    [CALL, registers, 0, 0, a, b, c, d]
}
