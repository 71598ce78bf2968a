//! What this processor means to glibc's search. Another machine's is taken to be the baseline.

use crate::helper::target::{Arch, Target};
use std::sync::OnceLock;

/// The `glibc-hwcaps` subdirectories that it may use, best first.
pub fn levels(arch: Arch) -> &'static [&'static str] {
    static SUPPORTED: OnceLock<usize> = OnceLock::new();
    const LEVELS: [&str; 3] = ["x86-64-v4", "x86-64-v3", "x86-64-v2"];
    let supported =
        if arch == Target::native().arch { *SUPPORTED.get_or_init(supported_levels) } else { 0 };
    &LEVELS[LEVELS.len() - supported..]
}

/// The value of `$PLATFORM`. glibc calls Intel's processors since Haswell by that name.
pub fn platform(arch: Arch) -> Option<&'static str> {
    match arch {
        Arch::X86_64 if levels(arch).len() >= 2 && is_intel() => Some("haswell"),
        Arch::X86_64 | Arch::Aarch64 => Some(arch.name()),
        _ => None,
    }
}

/// The names that glibc before 2.37 combines into further subdirectories, outermost first.
pub fn legacy_names(arch: Arch) -> Vec<&'static str> {
    let avx512 = (levels(arch).len() == 3 && is_intel()).then_some("avx512_1");
    [Some("tls"), platform(arch), avx512, (arch == Arch::X86_64).then_some("x86_64")]
        .into_iter()
        .flatten()
        .collect()
}

#[cfg(target_arch = "x86_64")]
fn supported_levels() -> usize {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    let levels = [
        has!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2"),
        has!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe"),
        has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
    ];
    levels.into_iter().take_while(|supported| *supported).count()
}

#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe)]
fn is_intel() -> bool {
    // SAFETY: every x86-64 processor has this instruction. Later Rust releases call it safe.
    unsafe { std::arch::x86_64::__cpuid(0) }.ebx == u32::from_le_bytes(*b"Genu")
}

#[cfg(not(target_arch = "x86_64"))]
fn supported_levels() -> usize {
    0
}

#[cfg(not(target_arch = "x86_64"))]
fn is_intel() -> bool {
    false
}
