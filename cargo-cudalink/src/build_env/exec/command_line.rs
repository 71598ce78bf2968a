//! What the user has typed after `exec`, and what its words alone say of the command.

use super::other_tools;
use crate::helper::manifest::LinkMode;
use crate::helper::needs::{Needs, TargetFlags};
use crate::project::cargo::CargoFlags;
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;

/// The programs that are assumed to need nvcc whenever they are run through `exec`.
const NEED_NVCC: [&str; 2] = ["cmake", "nvcc"];

/// The programs, besides compilers, that may fail because a part of CUDA is missing. Their output
/// is scanned, so that `exec` can suggest what to add.
const BUILD_TOOLS: [&str; 6] = ["cargo", "cmake", "make", "ninja", "meson", "maturin"];

/// The arguments of `exec`, or of a shorthand such as `build`.
#[derive(Debug)]
pub struct CommandLine {
    /// The libraries and tools that the command needs besides those of the project.
    pub names: Vec<String>,
    pub target_flags: TargetFlags,
    /// Whether `--lazy` is given.
    pub is_lazy: bool,
    pub flags: CargoFlags,
    /// The program, and then its arguments.
    pub command: Vec<OsString>,
}

impl CommandLine {
    /// Returns the program's name, without its directory and extension. A name that is not UTF-8 is
    /// returned as an empty string, since no specially treated program has such a name.
    pub fn program_name(&self) -> &str {
        let stem = self.command.first().and_then(|program| Path::new(program).file_stem());
        stem.and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    /// Returns what the command line itself asks for: the libraries and tools that it names, and
    /// nvcc if the program needs it.
    pub(super) fn needs(&self) -> Result<Needs> {
        let mut needs = Needs::from_names(&self.names)?;
        for request in &mut needs.requests {
            request.mode = LinkMode::Link;
        }
        needs.lazy = self.is_lazy;
        needs.nvcc |= NEED_NVCC.contains(&self.program_name());
        Ok(needs)
    }

    /// Whether the command is a build system or a compiler.
    pub(super) fn is_build_tool(&self) -> bool {
        let program = self.program_name();
        BUILD_TOOLS.contains(&program) || other_tools::COMPILERS.contains(&program)
    }

    /// Whether the command has zig link, as `cargo zigbuild` and `maturin --zig` do.
    pub(super) fn uses_zig(&self) -> bool {
        self.command.iter().any(|word| word == "zigbuild" || word == "--zig")
    }
}
