//! The platform that is being built for.

/// The operating system of a [`Platform`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Os {
    Linux,
    Windows,
    /// Any system for which NVIDIA ships no CUDA.
    Other,
}

/// The processor architecture of a [`Platform`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arch {
    X86_64,
    Aarch64,
    Ppc64le,
    Other,
}

impl Arch {
    /// The architecture's name in a Rust target triple.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
            Self::Ppc64le => "powerpc64le",
            Self::Other => "another architecture",
        }
    }
}

/// A Rust target triple, with the parts of it that matter to CUDA.
#[derive(Clone, Debug, PartialEq)]
pub struct Platform {
    pub triple: String,
    pub os: Os,
    pub arch: Arch,
}

impl Platform {
    /// Reads a triple such as `aarch64-unknown-linux-gnu`. Unknown parts become `Other`.
    pub fn parse(triple: &str) -> Self {
        let parts: Vec<&str> = triple.split('-').collect();
        let known = [Arch::X86_64, Arch::Aarch64, Arch::Ppc64le];
        let arch = known.into_iter().find(|arch| arch.name() == parts[0]);

        let os = if parts.contains(&"windows") {
            Os::Windows
        } else if parts.contains(&"linux") && !triple.contains("android") {
            Os::Linux
        } else {
            Os::Other
        };
        Self { triple: triple.to_owned(), os, arch: arch.unwrap_or(Arch::Other) }
    }

    /// The platform that this code runs on.
    pub fn native() -> Self {
        use std::env::consts::{ARCH, OS};
        Self::new(if ARCH == "powerpc64" { Arch::Ppc64le.name() } else { ARCH }, OS)
    }

    /// Makes the platform with the most common triple for an architecture and an operating system,
    /// such as `x86_64-unknown-linux-gnu`. Both arguments are named as in [`std::env::consts`].
    pub fn new(arch: &str, os: &str) -> Self {
        Self::parse(&match os {
            "linux" => format!("{arch}-unknown-linux-gnu"),
            "windows" => format!("{arch}-pc-windows-msvc"),
            "macos" => format!("{arch}-apple-darwin"),
            other => format!("{arch}-unknown-{other}"),
        })
    }

    /// Whether the system is Windows, with either MSVC or MinGW.
    pub fn is_windows(&self) -> bool {
        self.os == Os::Windows
    }

    /// Whether the platform uses Microsoft's compiler and linker.
    pub fn is_msvc(&self) -> bool {
        self.triple.ends_with("-msvc")
    }

    /// Whether programs for the platform use glibc.
    pub fn has_glibc(&self) -> bool {
        self.triple.contains("-linux-gnu")
    }

    /// Whether programs for the platform cannot run on this machine.
    pub fn is_foreign(&self) -> bool {
        let native = Self::native();
        (self.os, self.arch) != (native.os, native.arch)
    }

    /// The reason why the platform can have no CUDA at all, or `None` if it can.
    pub fn why_no_cuda(&self) -> Option<&'static str> {
        if self.os == Os::Other || self.arch == Arch::Other {
            Some("NVIDIA ships it only for 64-bit Linux and Windows")
        } else if self.triple.contains("musl") {
            Some("NVIDIA's libraries need glibc, and this target uses musl")
        } else {
            None
        }
    }

    /// The platform's name in the lock and in `CUDALINK_HOME`, such as `x86_64-linux`.
    pub fn key(&self) -> String {
        format!("{}-{}", self.arch.name(), if self.is_windows() { "windows" } else { "linux" })
    }

    /// conda's name for the platform.
    pub fn conda_name(&self) -> &'static str {
        match (self.os, self.arch) {
            (Os::Windows, Arch::Aarch64) => "win-arm64",
            (Os::Windows, _) => "win-64",
            (_, Arch::Aarch64) => "linux-aarch64",
            (_, Arch::Ppc64le) => "linux-ppc64le",
            _ => "linux-64",
        }
    }

    /// Debian's name for the platform's directory under `/usr/lib`, such as `x86_64-linux-gnu`.
    pub fn multiarch(&self) -> String {
        format!("{}-linux-gnu", self.arch.name())
    }

    /// The platform's directories under a toolkit's `targets/`. Arm servers have `sbsa-linux`, and
    /// Jetson has `aarch64-linux`.
    pub fn toolkit_platform_dirs(&self) -> &'static [&'static str] {
        match self.arch {
            Arch::X86_64 => &["x86_64-linux"],
            Arch::Aarch64 => &["sbsa-linux", "aarch64-linux"],
            Arch::Ppc64le => &["ppc64le-linux"],
            Arch::Other => &[],
        }
    }
}
