//! Decides what C and C++ code gets that asks to be compiled for this machine's own processor.

/// The variables in which the user may ask for `-march=native`.
const FLAG_VARIABLES: [&str; 2] = ["CFLAGS", "CXXFLAGS"];

/// ggml's options for the instructions that it uses even without `GGML_NATIVE`.
const GGML_EXTENSIONS: [&str; 6] =
    ["GGML_SSE42", "GGML_AVX", "GGML_AVX2", "GGML_BMI2", "GGML_FMA", "GGML_F16C"];

/// What `-march=native` and `-mcpu=native` stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CpuLevel {
    /// This machine's processor, because the user has asked for that.
    Native,
    /// x86-64 with AVX2, as Intel's processors have since 2013 and AMD's since 2015.
    Haswell,
    /// What every processor of the architecture has.
    Baseline,
}

impl CpuLevel {
    pub const ALL: [Self; 3] = [Self::Native, Self::Haswell, Self::Baseline];

    /// Chooses the level from the variables that cargo gives a build script.
    pub(super) fn detect(variable: impl Fn(&str) -> String) -> Self {
        let rustflags = variable("CARGO_ENCODED_RUSTFLAGS");
        let named_cpu = rustflags.split('\x1f').filter_map(|flag| flag.split_once("target-cpu="));
        let named_cpu = named_cpu.map(|(_, cpu)| cpu).next_back();

        let is_in_c_flags = FLAG_VARIABLES.iter().any(|name| variable(name).contains("=native"));
        let has_avx2 = match named_cpu {
            Some(_) => variable("CARGO_CFG_TARGET_FEATURE").split(',').any(|name| name == "avx2"),
            None => variable("CARGO_CFG_TARGET_ARCH") == "x86_64" && this_machine_has_avx2(),
        };

        if named_cpu == Some("native") || is_in_c_flags {
            Self::Native
        } else if has_avx2 {
            Self::Haswell
        } else {
            Self::Baseline
        }
    }

    /// Returns the name of the directory that has this level's compilers.
    pub fn dir_name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Haswell => "haswell",
            Self::Baseline => "baseline",
        }
    }

    /// Returns the compiler's options that replace `-march=native`, or `None` if that stays.
    pub fn replacement(self) -> Option<&'static str> {
        match self {
            Self::Native => None,
            Self::Haswell => Some("-march=haswell -mtune=generic"),
            Self::Baseline => Some(""),
        }
    }

    /// Lists the options of ggml to turn off. ggml looks at the processor by itself, and crates pass
    /// variables of these names on to its CMake.
    pub(super) fn ggml_options_to_turn_off(self) -> Vec<&'static str> {
        match self {
            Self::Native => Vec::new(),
            Self::Haswell => vec!["GGML_NATIVE"],
            Self::Baseline => ["GGML_NATIVE"].into_iter().chain(GGML_EXTENSIONS).collect(),
        }
    }
}

fn this_machine_has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level(variables: &[(&str, &str)]) -> CpuLevel {
        CpuLevel::detect(|name| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| value.to_string()).unwrap_or_default()
        })
    }

    #[test]
    fn the_level_follows_what_the_user_asks_for() {
        const FLAGS: &str = "CARGO_ENCODED_RUSTFLAGS";
        const FEATURES: &str = "CARGO_CFG_TARGET_FEATURE";
        assert_eq!(level(&[(FLAGS, "-C\x1ftarget-cpu=native")]), CpuLevel::Native);
        assert_eq!(level(&[("CFLAGS", "-O2 -march=native")]), CpuLevel::Native);

        let overridden = (FLAGS, "-Ctarget-cpu=native\x1f-Ctarget-cpu=znver4");
        assert_eq!(level(&[overridden, (FEATURES, "avx,avx2,avx512f")]), CpuLevel::Haswell);
        assert_eq!(
            level(&[(FLAGS, "-Ctarget-cpu=x86-64-v2"), (FEATURES, "sse4.2")]),
            CpuLevel::Baseline
        );
        assert_eq!(level(&[("CARGO_CFG_TARGET_ARCH", "aarch64")]), CpuLevel::Baseline);
    }
}
