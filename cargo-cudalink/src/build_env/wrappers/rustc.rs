//! Runs rustc and rustdoc with the arguments that link CUDA. The linker and the rustflags stay the
//! user's own, wherever they are configured.

use super::built_libraries;
use super::reports::{LinkedFile, Program, StepReport};
use super::rustc_arguments::Compilation;
use super::settings::{
    LINK_VARIABLE, LinkArguments, PlatformSettings, ProgramPlace, WrapperSettings,
};
use super::tee::{self, Streams, cannot_run};
use crate::helper::catalog;
use crate::helper::util::files;
use crate::helper::util::platform::Platform;
use crate::loader::Files;
use anyhow::{Context, Result};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use itertools::Itertools;
use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// The arguments to add to one run.
#[derive(Debug, Default)]
struct Additions {
    /// The arguments that go before cargo's.
    first: Vec<OsString>,
    last: Vec<OsString>,
}

/// Runs rustc, through the user's own wrapper if there is one. `line` is rustc and its arguments.
pub fn run_rustc(
    settings: &WrapperSettings,
    line: &[OsString],
    streams: Streams,
) -> Result<ExitStatus> {
    // Under `cargo clippy`, a second program stands before rustc.
    let is_program = |word: &&OsString| !matches!(word.as_encoded_bytes(), [b'-' | b'@', ..]);
    let (programs, arguments) = line.split_at(line.iter().take_while(is_program).count());
    let users_wrapper = settings.users_wrapper.iter().map(|path| path.as_os_str());
    let mut programs = users_wrapper.chain(programs.iter().map(OsString::as_os_str));
    let mut command = Command::new(programs.next().context("no rustc is named")?);
    command.args(programs);

    let compilation = Compilation::parse(arguments)?;
    if !compilation.has_output() {
        let status = command.args(arguments).status().with_context(|| cannot_run(&command))?;
        if status.success() && arguments == ["-vV"] {
            (streams.stdout)(settings.version_line.as_bytes())?;
        }
        return Ok(status);
    }

    let additions = Additions::new(settings, &compilation, compilation.links())?;
    command.args(additions.first).args(arguments).args(additions.last);
    let finished = tee::run(&mut command, streams)?;

    if !finished.status.success() {
        report_of_failure(&finished.stderr).send()?;
    } else if compilation.links() {
        after_linking(&compilation)?;
    }
    Ok(finished.status)
}

/// Runs rustdoc, which links a program for each example that it tests.
pub fn run_rustdoc(settings: &WrapperSettings, arguments: &[OsString]) -> Result<ExitStatus> {
    let compilation = Compilation::parse(arguments)?;
    let additions = if compilation.is_test {
        Additions::new(settings, &compilation, /* links */ true)?
    } else {
        Additions::default()
    };

    let mut command = Command::new(&settings.rustdoc);
    command.args(additions.first).args(arguments).args(additions.last);
    command.status().with_context(|| cannot_run(&command))
}

impl Additions {
    fn new(settings: &WrapperSettings, compilation: &Compilation, links: bool) -> Result<Self> {
        let mut additions = Self::default();
        if let Some(hook) = &settings.build_scripts.hook
            && compilation.is_build_script()
        {
            additions.last.push(joined("-Clink-arg=", hook));
        }

        let triple = compilation.target().map_or(Platform::native().triple, str::to_owned);
        let Some(platform) = settings.platforms.iter().find(|known| known.triple == triple) else {
            return Ok(additions);
        };
        // rustc looks for static libraries by itself, even for a crate that it does not link.
        additions.last.extend(platform.toolkit_dirs.iter().map(|dir| joined("-Lnative=", dir)));
        if !links {
            return Ok(additions);
        }

        let linker = compilation.codegen_option("linker");
        if let (None, Some(default)) = (linker, &platform.default_linker) {
            additions.last.push(joined("-Clinker=", default));
        }

        let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
        let is_build_tool = compilation.is_build_tool();
        let is_zig = linker.is_some_and(|linker| files::name_of(linker.as_ref()).contains("zig"));
        if is_build_tool || !settings.members_with_own_rpath.contains(&package) {
            let uses_cuda = !is_build_tool && !settings.members_without_cuda.contains(&package);
            let for_cuda = if is_zig { &platform.for_cuda_with_zig } else { &platform.for_cuda };
            additions.add(for_cuda, uses_cuda);
        }
        if !is_build_tool && let Some(place) = &settings.runs_from {
            additions.add_built_libraries(settings, platform, compilation, place)?;
        }
        // A build tool runs on this machine, and zig brings its own system libraries.
        if !is_build_tool && !is_zig {
            additions.add(&platform.for_compiler, /* uses_cuda */ false);
        }
        Ok(additions)
    }

    /// Adds the rpath to what build scripts have made, and to the libgomp that their code needs.
    fn add_built_libraries(
        &mut self,
        settings: &WrapperSettings,
        platform: &PlatformSettings,
        compilation: &Compilation,
        place: &ProgramPlace,
    ) -> Result<()> {
        let openmp_dir = settings.build_scripts.openmp_dir.as_ref();
        let openmp_dir = openmp_dir.filter(|dir| compilation.link_dirs().contains(&dir.as_path()));
        let provided_dirs = platform.toolkit_dirs.iter().take(1).chain(openmp_dir).collect_vec();

        let mut arguments = built_libraries::link_arguments(compilation, place, &provided_dirs)?;
        arguments
            .extend(openmp_dir.into_iter().flat_map(|dir| built_libraries::rpath_arguments(dir)));
        self.last.extend(arguments.iter().map(|argument| joined("-Clink-arg=", argument)));
        Ok(())
    }

    fn add(&mut self, link: &LinkArguments, uses_cuda: bool) {
        self.first.extend(link.first_dirs.iter().map(|dir| joined("-Lnative=", dir)));
        let further = if uses_cuda { link.for_users_of_cuda.as_slice() } else { &[] };
        for argument in link.arguments.iter().chain(further) {
            self.last.push(joined("-Clink-arg=", argument));
        }
    }
}

fn joined(option: &str, value: impl AsRef<Path>) -> OsString {
    let mut argument = OsString::from(option);
    argument.push(value.as_ref());
    argument
}

/// Has cargo link the file again when the libraries change, and tells `exec` of the file.
fn after_linking(compilation: &Compilation) -> Result<()> {
    let path = compilation.linked_file();
    // Linking a build tool again would compile all that depends on it, so that needs a reason.
    if !compilation.is_build_tool() || loads_cuda(&path) {
        depend_on_variable(&compilation.dep_info_file(), LINK_VARIABLE)?;
    }

    if !compilation.is_build_tool()
        && env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
        && let Some(package_dir) = env::var_os("CARGO_MANIFEST_DIR")
    {
        let program = Program {
            package: env::var("CARGO_PKG_NAME")?,
            crate_name: compilation.crate_name().to_owned(),
            // Cargo sets this variable for the tests that have no harness too.
            is_test: compilation.is_test || env::var_os("CARGO_TARGET_TMPDIR").is_some(),
        };
        StepReport::Linked(LinkedFile { path, package_dir: package_dir.into(), program }).send()?;
    }
    Ok(())
}

fn loads_cuda(path: &Path) -> bool {
    let Some(object) = Files::default().object(path) else { return false };
    object.binary.needed().iter().any(|name| catalog::family_of(name).is_some())
}

/// Adds the line to a dep-info file that rustc writes for a crate which reads a variable with `env!`.
fn depend_on_variable(dep_info: &Path, name: &str) -> Result<()> {
    if let Ok(value) = env::var(name)
        && dep_info.is_file()
    {
        let mut file = fs_err::OpenOptions::new().append(true).open(dep_info)?;
        writeln!(file, "# env-dep:{name}={value}")?;
    }
    Ok(())
}

/// Makes the report for what a failed rustc printed for cargo.
fn report_of_failure(stderr: &str) -> StepReport {
    let diagnostics =
        stderr.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    let errors = diagnostics.filter(|found| found.level == DiagnosticLevel::Error).collect_vec();
    // rustc links only a crate whose source is right.
    if errors.iter().any(|error| !error.spans.is_empty()) {
        return StepReport::SourceIsWrong;
    }

    let rendered = errors.into_iter().filter_map(|error| error.rendered).join("\n");
    StepReport::RustcFailed(anstream::adapter::strip_str(&rendered).to_string())
}
