//! The encodings of vector instructions, for each level and register size.

use iced_x86::Code::{self, *};

use super::machine::{Arg, Condition, Machine, Reg, Size};
use crate::lir::Isa;

/// An instruction's VEX and EVEX forms on `xmm` registers. The encoder numbers the wider forms of
/// each right after it. AVX-512 code uses EVEX throughout, which reaches all 32 registers.
#[derive(Clone, Copy)]
pub struct Family(Code, Code);

/// An operation on floats: on all lanes, and on the lowest alone.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub packed: Family,
    pub scalar: Family,
}

fn later(code: Code, steps: usize) -> Code {
    Code::try_from(code as usize + steps).expect("the encoder has such a form")
}

impl Family {
    pub fn code(self, isa: Isa, size: Size) -> Code {
        let first = if isa == Isa::Avx512 { self.1 } else { self.0 };
        let code = match size {
            Size::Ymm => later(first, 1),
            Size::Zmm => later(first, 2),
            _ => first,
        };
        debug_assert_eq!(code.mnemonic(), first.mnemonic());
        code
    }

    /// Emits the form that gives a register of this size.
    pub fn emit(self, m: &mut Machine, size: Size, args: &[Arg]) -> Reg {
        m.op(self.code(m.isa, size), size, args)
    }
}

impl Condition {
    pub fn set(self) -> Code {
        later(Seto_rm8, self.0.into())
    }

    pub fn select(self) -> Code {
        later(Cmovo_r64_rm64, 3 * usize::from(self.0))
    }

    pub fn jump(self) -> Code {
        later(Jo_rel32_64, 3 * usize::from(self.0))
    }
}

macro_rules! families {
    ($($name:ident = $vex:ident, $evex:ident;)*) => {
        $(pub const $name: Family = Family($vex, $evex);)*
    };
}

macro_rules! arithmetic {
    ($($name:ident = $vex:ident, $evex:ident, $scalar_vex:ident, $scalar_evex:ident;)*) => {$(
        pub const $name: Arithmetic = Arithmetic {
            packed: Family($vex, $evex),
            scalar: Family($scalar_vex, $scalar_evex),
        };
    )*};
}

arithmetic! {
    ADD = VEX_Vaddpd_xmm_xmm_xmmm128, EVEX_Vaddpd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vaddsd_xmm_xmm_xmmm64, EVEX_Vaddsd_xmm_k1z_xmm_xmmm64_er;
    SUBTRACT = VEX_Vsubpd_xmm_xmm_xmmm128, EVEX_Vsubpd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vsubsd_xmm_xmm_xmmm64, EVEX_Vsubsd_xmm_k1z_xmm_xmmm64_er;
    MULTIPLY = VEX_Vmulpd_xmm_xmm_xmmm128, EVEX_Vmulpd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vmulsd_xmm_xmm_xmmm64, EVEX_Vmulsd_xmm_k1z_xmm_xmmm64_er;
    DIVIDE = VEX_Vdivpd_xmm_xmm_xmmm128, EVEX_Vdivpd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vdivsd_xmm_xmm_xmmm64, EVEX_Vdivsd_xmm_k1z_xmm_xmmm64_er;
    MAX = VEX_Vmaxpd_xmm_xmm_xmmm128, EVEX_Vmaxpd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vmaxsd_xmm_xmm_xmmm64, EVEX_Vmaxsd_xmm_k1z_xmm_xmmm64_sae;
    MIN = VEX_Vminpd_xmm_xmm_xmmm128, EVEX_Vminpd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vminsd_xmm_xmm_xmmm64, EVEX_Vminsd_xmm_k1z_xmm_xmmm64_sae;
    SQRT = VEX_Vsqrtpd_xmm_xmmm128, EVEX_Vsqrtpd_xmm_k1z_xmmm128b64,
        VEX_Vsqrtsd_xmm_xmm_xmmm64, EVEX_Vsqrtsd_xmm_k1z_xmm_xmmm64_er;
    ROUND = VEX_Vroundpd_xmm_xmmm128_imm8, EVEX_Vrndscalepd_xmm_k1z_xmmm128b64_imm8,
        VEX_Vroundsd_xmm_xmm_xmmm64_imm8, EVEX_Vrndscalesd_xmm_k1z_xmm_xmmm64_imm8_sae;
    FMADD_132 = VEX_Vfmadd132pd_xmm_xmm_xmmm128, EVEX_Vfmadd132pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfmadd132sd_xmm_xmm_xmmm64, EVEX_Vfmadd132sd_xmm_k1z_xmm_xmmm64_er;
    FMADD_213 = VEX_Vfmadd213pd_xmm_xmm_xmmm128, EVEX_Vfmadd213pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfmadd213sd_xmm_xmm_xmmm64, EVEX_Vfmadd213sd_xmm_k1z_xmm_xmmm64_er;
    FMADD_231 = VEX_Vfmadd231pd_xmm_xmm_xmmm128, EVEX_Vfmadd231pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfmadd231sd_xmm_xmm_xmmm64, EVEX_Vfmadd231sd_xmm_k1z_xmm_xmmm64_er;
    FMSUB_132 = VEX_Vfmsub132pd_xmm_xmm_xmmm128, EVEX_Vfmsub132pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfmsub132sd_xmm_xmm_xmmm64, EVEX_Vfmsub132sd_xmm_k1z_xmm_xmmm64_er;
    FMSUB_213 = VEX_Vfmsub213pd_xmm_xmm_xmmm128, EVEX_Vfmsub213pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfmsub213sd_xmm_xmm_xmmm64, EVEX_Vfmsub213sd_xmm_k1z_xmm_xmmm64_er;
    FMSUB_231 = VEX_Vfmsub231pd_xmm_xmm_xmmm128, EVEX_Vfmsub231pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfmsub231sd_xmm_xmm_xmmm64, EVEX_Vfmsub231sd_xmm_k1z_xmm_xmmm64_er;
    FNMADD_132 = VEX_Vfnmadd132pd_xmm_xmm_xmmm128, EVEX_Vfnmadd132pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfnmadd132sd_xmm_xmm_xmmm64, EVEX_Vfnmadd132sd_xmm_k1z_xmm_xmmm64_er;
    FNMADD_213 = VEX_Vfnmadd213pd_xmm_xmm_xmmm128, EVEX_Vfnmadd213pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfnmadd213sd_xmm_xmm_xmmm64, EVEX_Vfnmadd213sd_xmm_k1z_xmm_xmmm64_er;
    FNMADD_231 = VEX_Vfnmadd231pd_xmm_xmm_xmmm128, EVEX_Vfnmadd231pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfnmadd231sd_xmm_xmm_xmmm64, EVEX_Vfnmadd231sd_xmm_k1z_xmm_xmmm64_er;
    FNMSUB_132 = VEX_Vfnmsub132pd_xmm_xmm_xmmm128, EVEX_Vfnmsub132pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfnmsub132sd_xmm_xmm_xmmm64, EVEX_Vfnmsub132sd_xmm_k1z_xmm_xmmm64_er;
    FNMSUB_213 = VEX_Vfnmsub213pd_xmm_xmm_xmmm128, EVEX_Vfnmsub213pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfnmsub213sd_xmm_xmm_xmmm64, EVEX_Vfnmsub213sd_xmm_k1z_xmm_xmmm64_er;
    FNMSUB_231 = VEX_Vfnmsub231pd_xmm_xmm_xmmm128, EVEX_Vfnmsub231pd_xmm_k1z_xmm_xmmm128b64,
        VEX_Vfnmsub231sd_xmm_xmm_xmmm64, EVEX_Vfnmsub231sd_xmm_k1z_xmm_xmmm64_er;
}

families! {
    AND = VEX_Vandpd_xmm_xmm_xmmm128, EVEX_Vandpd_xmm_k1z_xmm_xmmm128b64;
    OR = VEX_Vorpd_xmm_xmm_xmmm128, EVEX_Vorpd_xmm_k1z_xmm_xmmm128b64;
    XOR = VEX_Vxorpd_xmm_xmm_xmmm128, EVEX_Vxorpd_xmm_k1z_xmm_xmmm128b64;
    ADD_INTS = VEX_Vpaddq_xmm_xmm_xmmm128, EVEX_Vpaddq_xmm_k1z_xmm_xmmm128b64;
    SUBTRACT_INTS = VEX_Vpsubq_xmm_xmm_xmmm128, EVEX_Vpsubq_xmm_k1z_xmm_xmmm128b64;
    MULTIPLY_HALVES = VEX_Vpmuludq_xmm_xmm_xmmm128, EVEX_Vpmuludq_xmm_k1z_xmm_xmmm128b64;
    MULTIPLY_INTS = INVALID, EVEX_Vpmullq_xmm_k1z_xmm_xmmm128b64;
    ABS_INTS = INVALID, EVEX_Vpabsq_xmm_k1z_xmmm128b64;
    SHIFT_LEFT = VEX_Vpsllq_xmm_xmm_xmmm128, EVEX_Vpsllq_xmm_k1z_xmm_xmmm128;
    SHIFT_LEFT_BY = VEX_Vpsllq_xmm_xmm_imm8, EVEX_Vpsllq_xmm_k1z_xmmm128b64_imm8;
    SHIFT_RIGHT = INVALID, EVEX_Vpsraq_xmm_k1z_xmm_xmmm128;
    SHIFT_RIGHT_BY = INVALID, EVEX_Vpsraq_xmm_k1z_xmmm128b64_imm8;
    SHIFT_RIGHT_UNSIGNED = VEX_Vpsrlq_xmm_xmm_xmmm128, EVEX_Vpsrlq_xmm_k1z_xmm_xmmm128;
    SHIFT_RIGHT_UNSIGNED_BY = VEX_Vpsrlq_xmm_xmm_imm8, EVEX_Vpsrlq_xmm_k1z_xmmm128b64_imm8;
    SCALE = INVALID, EVEX_Vscalefpd_xmm_k1z_xmm_xmmm128b64;
    EXPONENT = INVALID, EVEX_Vgetexppd_xmm_k1z_xmmm128b64;
    MANTISSA = INVALID, EVEX_Vgetmantpd_xmm_k1z_xmmm128b64_imm8;

    ADD_SINGLES = VEX_Vaddps_xmm_xmm_xmmm128, EVEX_Vaddps_xmm_k1z_xmm_xmmm128b32;
    SUBTRACT_SINGLES = VEX_Vsubps_xmm_xmm_xmmm128, EVEX_Vsubps_xmm_k1z_xmm_xmmm128b32;
    MULTIPLY_SINGLES = VEX_Vmulps_xmm_xmm_xmmm128, EVEX_Vmulps_xmm_k1z_xmm_xmmm128b32;
    DIVIDE_SINGLES = VEX_Vdivps_xmm_xmm_xmmm128, EVEX_Vdivps_xmm_k1z_xmm_xmmm128b32;
    MIN_SINGLES = VEX_Vminps_xmm_xmm_xmmm128, EVEX_Vminps_xmm_k1z_xmm_xmmm128b32;
    FMADD_132_SINGLES = VEX_Vfmadd132ps_xmm_xmm_xmmm128, EVEX_Vfmadd132ps_xmm_k1z_xmm_xmmm128b32;
    FMADD_213_SINGLES = VEX_Vfmadd213ps_xmm_xmm_xmmm128, EVEX_Vfmadd213ps_xmm_k1z_xmm_xmmm128b32;
    FMADD_231_SINGLES = VEX_Vfmadd231ps_xmm_xmm_xmmm128, EVEX_Vfmadd231ps_xmm_k1z_xmm_xmmm128b32;
    SQRT_SINGLES = VEX_Vsqrtps_xmm_xmmm128, EVEX_Vsqrtps_xmm_k1z_xmmm128b32;

    COMPARE = VEX_Vcmppd_xmm_xmm_xmmm128_imm8, EVEX_Vcmppd_kr_k1_xmm_xmmm128b64_imm8;
    COMPARE_INTS = INVALID, EVEX_Vpcmpq_kr_k1_xmm_xmmm128b64_imm8;
    COMPARE_UNSIGNED = INVALID, EVEX_Vpcmpuq_kr_k1_xmm_xmmm128b64_imm8;
    EQUAL_INTS = VEX_Vpcmpeqq_xmm_xmm_xmmm128, INVALID;
    GREATER_INTS = VEX_Vpcmpgtq_xmm_xmm_xmmm128, INVALID;
    COMPARE_SCALARS = VEX_Vucomisd_xmm_xmmm64, EVEX_Vucomisd_xmm_xmmm64_sae;
    TEST_SIGNS = VEX_Vtestpd_xmm_xmmm128, INVALID;
    BLEND = VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, EVEX_Vblendmpd_xmm_k1z_xmm_xmmm128b64;
    TO_MASK = INVALID, EVEX_Vpmovq2m_kr_xmm;
    FROM_MASK = INVALID, EVEX_Vpmovm2q_xmm_kr;

    LOAD = VEX_Vmovupd_xmm_xmmm128, EVEX_Vmovupd_xmm_k1z_xmmm128;
    STORE = VEX_Vmovupd_xmmm128_xmm, EVEX_Vmovupd_xmmm128_k1z_xmm;
    LOAD_MASKED = VEX_Vmaskmovpd_xmm_xmm_m128, INVALID;
    STORE_MASKED = VEX_Vmaskmovpd_m128_xmm_xmm, INVALID;
    LOAD_SCALAR = VEX_Vmovsd_xmm_m64, EVEX_Vmovsd_xmm_k1z_m64;
    STORE_SCALAR = VEX_Vmovsd_m64_xmm, EVEX_Vmovsd_m64_k1_xmm;
    LOAD_SINGLE = VEX_Vmovss_xmm_m32, EVEX_Vmovss_xmm_k1z_m32;
    STORE_SINGLE = VEX_Vmovss_m32_xmm, EVEX_Vmovss_m32_k1_xmm;
    STORE_SINGLES = VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm;
    LOAD_HIGH = VEX_Vmovhpd_xmm_xmm_m64, EVEX_Vmovhpd_xmm_xmm_m64;
    GATHER = VEX_Vgatherqpd_xmm_vm64x_xmm, EVEX_Vgatherqpd_xmm_k1_vm64x;

    BROADCAST = VEX_Vpbroadcastq_xmm_xmmm64, EVEX_Vpbroadcastq_xmm_k1z_xmmm64;
    BROADCAST_INT = INVALID, EVEX_Vpbroadcastq_xmm_k1z_r64;
    FROM_INT = VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64;
    TO_INT = VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm;
    INSERT_INT = VEX_Vpinsrq_xmm_xmm_rm64_imm8, EVEX_Vpinsrq_xmm_xmm_rm64_imm8;
    LOW_LANES = VEX_Vunpcklpd_xmm_xmm_xmmm128, EVEX_Vunpcklpd_xmm_k1z_xmm_xmmm128b64;
    HIGH_LANES = VEX_Vunpckhpd_xmm_xmm_xmmm128, EVEX_Vunpckhpd_xmm_k1z_xmm_xmmm128b64;
    INSERT_XMM = VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, EVEX_Vinsertf64x2_ymm_k1z_ymm_xmmm128_imm8;
    EXTRACT_XMM = VEX_Vextractf128_xmmm128_ymm_imm8, EVEX_Vextractf64x2_xmmm128_k1z_ymm_imm8;

    WIDEN = VEX_Vcvtps2pd_xmm_xmmm64, EVEX_Vcvtps2pd_xmm_k1z_xmmm64b32;
    NARROW = VEX_Vcvtpd2ps_xmm_xmmm128, EVEX_Vcvtpd2ps_xmm_k1z_xmmm128b64;
    WIDEN_SCALAR = VEX_Vcvtss2sd_xmm_xmm_xmmm32, EVEX_Vcvtss2sd_xmm_k1z_xmm_xmmm32_sae;
    NARROW_SCALAR = VEX_Vcvtsd2ss_xmm_xmm_xmmm64, EVEX_Vcvtsd2ss_xmm_k1z_xmm_xmmm64_er;
    WIDEN_INTS = VEX_Vpmovsxdq_xmm_xmmm64, EVEX_Vpmovsxdq_xmm_k1z_xmmm64;
    STORE_NARROW_INTS = INVALID, EVEX_Vpmovqd_xmmm64_k1z_xmm;
    INT_TO_FLOAT = VEX_Vcvtsi2sd_xmm_xmm_rm64, EVEX_Vcvtsi2sd_xmm_xmm_rm64_er;
    INT_TO_SINGLE = VEX_Vcvtsi2ss_xmm_xmm_rm64, EVEX_Vcvtsi2ss_xmm_xmm_rm64_er;
    FLOAT_TO_INT = VEX_Vcvttsd2si_r64_xmmm64, EVEX_Vcvttsd2si_r64_xmmm64_sae;
    INTS_TO_FLOATS = INVALID, EVEX_Vcvtqq2pd_xmm_k1z_xmmm128b64;
    FLOATS_TO_INTS = INVALID, EVEX_Vcvttpd2qq_xmm_k1z_xmmm128b64;
}
