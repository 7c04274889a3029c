//! The choice of vector instructions, and the two primitives that `fearless_simd` lacks.
//!
//! All of this crate's `unsafe` is here.

#![expect(unsafe_code, reason = "carry-less multiply and prefetch have no safe form")]

use fearless_simd::Level;

/// A set of vector instructions that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    pub(crate) level: Level,
    name: &'static str,
    /// True only if the CPU has the instruction that `carryless_prefix_xor` uses.
    carryless: bool,
}

impl Isa {
    /// The fastest set.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Every set that the scanner can use here, fastest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        let isa = |name, level, carryless| Self { level, name, carryless };
        #[cfg(target_arch = "x86_64")]
        let found = {
            let carryless = std::arch::is_x86_feature_detected!("pclmulqdq");
            [
                best.as_avx512().map(|t| isa("avx512", Level::Avx512(t), carryless)),
                best.as_avx2().map(|t| isa("avx2", Level::Avx2(t), carryless)),
                best.as_sse4_2().map(|t| isa("sse4.2", Level::Sse4_2(t), false)),
                best.as_sse2().map(|t| isa("sse2", Level::Sse2(t), false)),
            ]
        };
        #[cfg(target_arch = "aarch64")]
        let found = [Some(isa("neon", best, std::arch::is_aarch64_feature_detected!("aes")))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let found = [Some(isa("portable", best, false))];
        found.into_iter().flatten().collect()
    }

    /// `avx512`, `avx2`, `sse4.2`, `sse2`, `neon` or `portable`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Sets each bit to the XOR of itself and all lower bits.
    #[inline(always)]
    pub(crate) fn prefix_xor(self, bits: u64) -> u64 {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        if self.carryless {
            // SAFETY: `available` sets `carryless` only after it has detected the instruction.
            return unsafe { carryless_prefix_xor(bits) };
        }
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, by| bits ^ (bits << by))
    }
}

/// Multiplies by all ones without carries. This is assembly because the intrinsic needs a target
/// feature that the dispatched functions do not have, and so would not be inlined into them.
///
/// # Safety
/// The CPU must have AVX and PCLMULQDQ.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn carryless_prefix_xor(bits: u64) -> u64 {
    let product;
    // SAFETY: the caller vouches for the instruction, which touches only these registers.
    unsafe {
        std::arch::asm!(
            "vpclmulqdq {0}, {0}, {1}, 0",
            inout(xmm_reg) bits => product,
            in(xmm_reg) u64::MAX,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    product
}

/// Multiplies by all ones without carries.
///
/// # Safety
/// The CPU must have the `aes` feature, which includes PMULL.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
unsafe fn carryless_prefix_xor(bits: u64) -> u64 {
    let product;
    // SAFETY: the caller vouches for the instruction, which touches only these registers.
    unsafe {
        std::arch::asm!(
            ".arch_extension aes",
            "pmull {0:v}.1q, {0:v}.1d, {1:v}.1d",
            inout(vreg) bits => product,
            in(vreg) u64::MAX,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    product
}

/// Hints that the cache line at `address` will be read soon. Any address will do.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch neither faults nor reads.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
