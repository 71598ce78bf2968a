//! The target's C compiler and archiver, for the small files that linking needs.

use crate::util::error::{Error, Result};
use crate::util::files;
use crate::util::platform::{Arch, Platform};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs the C compiler and the archiver that the cc crate finds for a target.
#[derive(Debug)]
pub struct Compiler {
    build: cc::Build,
    pub target: Platform,
}

impl Compiler {
    /// Configures the tools for `target`. This works outside build scripts too, where cargo's
    /// variables are not set.
    pub fn new(target: &Platform, out_dir: &Path) -> Self {
        let host = if target.is_foreign() { Platform::native() } else { target.clone() };

        let mut build = cc::Build::new();
        build.target(&target.triple).host(&host.triple).out_dir(out_dir);
        build.opt_level(1).debug(false).pic(true).warnings(false).inherit_rustflags(false);
        build.cargo_metadata(false).cargo_warnings(false);
        Self { build, target: target.clone() }
    }

    /// A command that runs the compiler with the user's flags, and with link-time optimisation off.
    ///
    /// `CFLAGS` may ask for LTO bitcode, which rustc's linker might not read. `-fno-lto` is added
    /// here rather than with `cc::Build::flag`, because cc would put `CFLAGS` after it.
    pub fn command(&self) -> Result<Command> {
        let mut command = self.build.try_get_compiler().map_err(no_compiler)?.to_command();
        command.arg("-fno-lto");
        Ok(command)
    }

    /// Whether the compiler is installed.
    pub fn exists(&self) -> bool {
        self.build.try_get_compiler().is_ok_and(|tool| which::which(tool.path()).is_ok())
    }

    /// Writes `source` to `path`, compiles it, and returns the path of the object file beside it.
    pub fn object(&self, path: &Path, source: &str) -> Result<PathBuf> {
        files::write(path, source)?;
        let object = path.with_extension("o");
        run(self.command()?.arg("-c").arg(path).arg("-o").arg(&object))?;
        Ok(object)
    }

    /// Archives `objects` as the static library `name` in `dir`, and returns its path.
    pub fn archive(&self, dir: &Path, name: &str, objects: &[PathBuf]) -> Result<PathBuf> {
        let mut build = self.build.clone();
        build.out_dir(dir).objects(objects).try_compile(name).map_err(|cause| {
            Error::tool(format!("cannot make the archive {name}"))
                .with_source(cause)
                .with_help("install the target's C tools, or name them in CC and AR")
        })?;

        let file_name =
            if self.target.is_msvc() { format!("{name}.lib") } else { format!("lib{name}.a") };
        Ok(dir.join(file_name))
    }

    /// A command that runs `lib.exe`, or `llvm-lib` on other systems, to write `output`. It is used
    /// to make import libraries and to merge archives, which cc cannot do.
    pub fn librarian(&self, output: &Path) -> Result<Command> {
        let machine =
            if self.target.arch == Arch::Aarch64 { "-machine:arm64" } else { "-machine:x64" };
        let mut command = self.build.try_get_archiver().map_err(no_compiler)?;
        command.args(["-nologo", machine]).arg(format!("-out:{}", output.display()));
        Ok(command)
    }
}

fn no_compiler(cause: cc::Error) -> Error {
    Error::tool("found no C compiler for the target")
        .with_source(cause)
        .with_help("install one, or name it in CC")
}

/// Runs a tool. If the tool fails, the error holds everything that it printed.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|cause| {
        Error::tool(format!("cannot run {program}"))
            .with_source(cause)
            .with_help("install the target's C tools, or name them in CC and AR")
    })?;
    if output.status.success() {
        return Ok(());
    }

    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    Err(Error::tool(format!("{program} failed ({}):\n{}", output.status, printed.trim_end())))
}
