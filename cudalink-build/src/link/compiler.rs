//! The target's C compiler, for the small files that linking needs.

use crate::error::{Error, Result};
use crate::host::files;
use crate::target::{Arch, Target};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Debug)]
pub struct Compiler {
    build: cc::Build,
    pub target: Target,
}

impl Compiler {
    /// It works outside build scripts too, where cargo's variables are not set.
    pub fn new(target: &Target, out_dir: &Path) -> Self {
        let mut build = cc::Build::new();
        let host =
            if target.is_foreign() { Target::native().triple } else { target.triple.clone() };
        build
            .target(&target.triple)
            .host(&host)
            .out_dir(out_dir)
            .opt_level(1)
            .debug(false)
            .pic(true);
        build.cargo_metadata(false).cargo_warnings(false).warnings(false).inherit_rustflags(false);
        Self { build, target: target.clone() }
    }

    pub fn command(&self) -> Result<Command> {
        Ok(self.build.try_get_compiler().map_err(no_compiler)?.to_command())
    }

    fn archiver(&self) -> Result<Command> {
        self.build.try_get_archiver().map_err(no_compiler)
    }

    /// Writes `source` to `path` and compiles it to an object beside it.
    pub fn object(&self, path: &Path, source: &str) -> Result<PathBuf> {
        files::write(path, source)?;
        let object = path.with_extension("o");
        // The user's flags may ask for bitcode, which rustc's linker might not read.
        run(self.command()?.args(["-fno-lto", "-c"]).arg(path).arg("-o").arg(&object))?;
        Ok(object)
    }

    pub fn archive(&self, path: &Path, objects: &[PathBuf]) -> Result<()> {
        match self.target.is_msvc() {
            true => run(self.librarian(path)?.args(objects)),
            false => run(self.archiver()?.arg("crs").arg(path).args(objects)),
        }
    }

    /// `lib.exe`, or `llvm-lib` on other systems.
    pub fn librarian(&self, output: &Path) -> Result<Command> {
        let machine =
            if self.target.arch == Arch::Aarch64 { "-machine:arm64" } else { "-machine:x64" };
        let mut command = self.archiver()?;
        command.args(["-nologo", machine]).arg(format!("-out:{}", output.display()));
        Ok(command)
    }
}

fn no_compiler(cause: cc::Error) -> Error {
    Error::tool(format!("found no C compiler for the target: {cause}"))
        .with_help("install one, or name it in CC")
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|cause| {
        Error::tool(format!("cannot run {program}: {cause}"))
            .with_help("install the target's C tools, or name them in CC and AR")
    })?;
    if output.status.success() {
        return Ok(());
    }
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    Err(Error::tool(format!("{program} failed ({}):\n{}", output.status, printed.trim_end())))
}
