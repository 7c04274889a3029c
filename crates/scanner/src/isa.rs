//! The choice of vector instructions, and the one primitive that `fearless_simd` lacks.

use fearless_simd::Level;

/// A set of vector instructions that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    level: Level,
    name: &'static str,
}

impl Isa {
    /// The fastest set.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Every set that the scanner can use here, fastest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let found = [
            ("avx512", best.as_avx512().map(Level::Avx512)),
            ("avx2", best.as_avx2().map(Level::Avx2)),
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            ("sse2", best.as_sse2().map(Level::Sse2)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let found = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
        found.into_iter().filter_map(|(name, level)| Some(Self { level: level?, name })).collect()
    }

    /// The set, for code that dispatches with `fearless_simd`.
    #[inline(always)]
    pub fn level(&self) -> Level {
        self.level
    }

    /// `avx512`, `avx2`, `sse4.2`, `sse2`, `neon` or `portable`.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

/// Hints that the cache line at `address` will be read soon. Any address will do.
#[inline(always)]
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "prefetch has no safe form"))]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch neither faults nor reads.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
