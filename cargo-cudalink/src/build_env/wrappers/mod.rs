//! The programs that cargo runs during `exec`, in place of rustc, rustdoc and each build script.
//!
//! They are all this program, started through a symlink that lies beside a file of
//! [`WrapperSettings`]. [`Wrapper::detect`] recognises such a start. `rustc` adds the arguments that
//! link CUDA. `build_script` gives a script the tools that only a build should see. Both leave a
//! [`StepReport`] of what happened, from which `exec` learns what the build needs.
//!
//! They are not shell scripts, because Debian's `sh` drops variables such as `CARGO_BIN_EXE_my-app`.

mod build_script;
mod built_libraries;
mod cpu;
mod library_copies;
mod reports;
mod rustc;
mod rustc_arguments;
mod settings;
mod tee;

pub use cpu::CpuLevel;
pub use reports::{LinkedFile, Program, REPORTS_VARIABLE, ScriptFailure, ScriptRun, StepReport};
pub use settings::{
    BuildScriptSettings, KERNELS_VARIABLE, LINK_VARIABLE, LinkArguments, PlatformSettings,
    ProgramPlace, TOOLKIT_VARIABLE, WrapperSettings,
};
pub use tee::Streams;

use crate::helper::util::files;
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

/// The variable that tells a build script which program is to run it.
pub const RUNNER_VARIABLE: &str = "CUDALINK_EXEC_RUNNER";

/// A program that stands between cargo and a tool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wrapper {
    Rustc,
    Rustdoc,
    BuildScript,
}

impl Wrapper {
    pub const ALL: [Self; 3] = [Self::Rustc, Self::Rustdoc, Self::BuildScript];

    /// Returns the name of the wrapper's symlink.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Rustc => "cudalink-rustc",
            Self::Rustdoc => "cudalink-rustdoc",
            Self::BuildScript => "cudalink-build-script",
        }
    }

    /// Tells which wrapper the program at this path is, if it is one.
    pub fn detect(program: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|wrapper| program.ends_with(wrapper.file_name()))
    }

    /// Does the wrapper's job, and returns how the real tool ended. `program` is the symlink.
    pub fn run(
        self,
        program: &Path,
        arguments: &[OsString],
        streams: Streams,
    ) -> Result<ExitStatus> {
        let settings = WrapperSettings::read(files::dir_of(program))?;
        match self {
            Self::Rustc => rustc::run_rustc(&settings, arguments, streams),
            Self::Rustdoc => rustc::run_rustdoc(&settings, arguments),
            Self::BuildScript => build_script::run(&settings, arguments, streams),
        }
    }
}
