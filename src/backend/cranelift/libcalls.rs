//! The functions that Cranelift calls in place of instructions that the processor lacks.

use cranelift_codegen::ir::LibCall;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::JITBuilder;

/// A builder that knows the address of each, as a static binary has no `dlsym` to find them.
pub fn builder(isa: OwnedTargetIsa) -> JITBuilder {
    let mut builder = JITBuilder::with_isa(isa, Box::new(name));
    let calls = LibCall::all_libcalls().iter();
    builder.symbols(calls.filter_map(|&call| Some((name(call), address(call)?))));
    builder
}

/// No library exports such a name, so a missing address fails in every build, and in the tests.
fn name(call: LibCall) -> String {
    format!("cotangent {call}")
}

fn address(call: LibCall) -> Option<*const u8> {
    macro_rules! method {
        ($float:ident::$method:ident($($x:ident),+)) => {{
            extern "C" fn function($($x: $float),+) -> $float {
                $float::$method($($x),+)
            }
            Some(function as *const u8)
        }};
    }
    match call {
        LibCall::CeilF32 => method!(f32::ceil(x)),
        LibCall::CeilF64 => method!(f64::ceil(x)),
        LibCall::FloorF32 => method!(f32::floor(x)),
        LibCall::FloorF64 => method!(f64::floor(x)),
        LibCall::TruncF32 => method!(f32::trunc(x)),
        LibCall::TruncF64 => method!(f64::trunc(x)),
        LibCall::NearestF32 => method!(f32::round_ties_even(x)),
        LibCall::NearestF64 => method!(f64::round_ties_even(x)),
        LibCall::FmaF32 => method!(f32::mul_add(x, y, z)),
        LibCall::FmaF64 => method!(f64::mul_add(x, y, z)),
        // Stack probes are inline. The rest serve what the low-level IR cannot express: structures
        // passed by value, thread-locals, and shuffles of bytes.
        LibCall::Probestack
        | LibCall::Memcpy
        | LibCall::Memset
        | LibCall::Memmove
        | LibCall::Memcmp
        | LibCall::ElfTlsGetAddr
        | LibCall::ElfTlsGetOffset
        | LibCall::X86Pshufb => None,
    }
}
