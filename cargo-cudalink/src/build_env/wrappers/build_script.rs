//! Runs a build script with the tools that only a build should see, and notes which it uses.
//!
//! Cargo has no setting for this. So each script is linked with a *hook*, which starts this wrapper
//! before `main`. The wrapper then starts the script again, without the variable that the hook reads.

use super::RUNNER_VARIABLE;
use super::cpu::CpuLevel;
use super::reports::{ScriptFailure, ScriptRun, StepReport};
use super::settings::{BuildScriptSettings, KERNELS_VARIABLE, TOOLKIT_VARIABLE, WrapperSettings};
use super::tee::{self, Streams};
use crate::helper::api::watch_package_since;
use crate::helper::util::files;
use crate::project::cargo::build_outputs::profile_dir_of;
use crate::util::path_list;
use crate::util::text::stable_hash;
use anyhow::{Context, Result};
use fs_err as fs;
use glob::Pattern;
use memchr::memmem;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

/// The variable that names the file in which the stand-ins for nvcc and nvidia-smi note their use.
const NOTES_VARIABLE: &str = "CUDALINK_EXEC_NOTES";

/// A script whose executable has one of these texts may read the toolkit without running any of it.
const SIGNS_OF_TOOLKIT: [&str; 5] =
    ["CUDA_", "/usr/local/cuda", "/opt/cuda", "cuda.h", "cuda_runtime"];

/// Two files that are kept beside a script's `OUT_DIR`, for as long as its content is.
#[derive(Debug)]
struct History {
    out_dir: PathBuf,
    /// Has a word for each use of a tool: `kernels` or `toolkit` from nvcc, `gpus` from nvidia-smi,
    /// and `openmp` from a compiler.
    /// It outlasts a run, because a second run of CMake may have nothing left to compile.
    notes: PathBuf,
    /// Has a hash of the settings that the content of `OUT_DIR` was made with.
    stamp: PathBuf,
}

/// Runs the script that is the first of `arguments`.
pub fn run(
    settings: &WrapperSettings,
    arguments: &[OsString],
    streams: Streams,
) -> Result<ExitStatus> {
    let script = Path::new(arguments.first().context("no build script is named")?);
    let package = env::var("CARGO_PKG_NAME")?;
    let history = History::new(env::var_os("OUT_DIR").context("OUT_DIR is not set")?.into());

    // CMake and others keep the compilers and the GPUs of their first run.
    let stamps = Stamps::new(&settings.build_scripts)?;
    history.start_afresh_unless_made_with(&stamps)?;
    remove_libraries_beside_program(&settings.build_scripts, &package, &history.out_dir)?;
    files::write(&history.stamp, &stamps.everything)?;
    let start = fs::metadata(&history.stamp)?.modified()?;

    let mut command = command_for(settings, script)?;
    let finished = tee::run(command.env(NOTES_VARIABLE, &history.notes), streams)?;

    let notes = history.read_notes()?;
    // Cargo passes this directory on to each link that the package is part of.
    if let Some(dir) = &settings.build_scripts.openmp_dir
        && (notes.contains("openmp") || finished.stdout.contains("=gomp"))
    {
        (streams.stdout)(format!("\ncargo:rustc-link-search={}\n", dir.display()).as_bytes())?;
    }
    match variable_to_watch(&notes, script, &finished.stdout)? {
        Some(name) => {
            (streams.stdout)(format!("\ncargo:rerun-if-env-changed={name}\n").as_bytes())?;
            // That line turns off cargo's rule for a script that watches nothing.
            if !finished.stdout.contains("rerun-if-") {
                watch_package_since(start);
            }
        }
        None if finished.status.success() => files::write(&history.stamp, &stamps.compilers)?,
        None => {}
    }

    let failure = ScriptFailure { stdout: finished.stdout, stderr: finished.stderr };
    let run = ScriptRun {
        package,
        package_dir: env::current_dir()?,
        started_nvcc: notes.contains("kernels") || notes.contains("toolkit"),
        failure: (!finished.status.success()).then_some(failure),
    };
    if run.started_nvcc || run.failure.is_some() {
        StepReport::Script(run).send()?;
    }
    Ok(finished.status)
}

/// Makes the command that runs a script with the build's compilers and stand-ins.
fn command_for(settings: &WrapperSettings, script: &Path) -> Result<Command> {
    let mut command = Command::new(script);
    command.env_remove(RUNNER_VARIABLE).env("RUSTDOC", &settings.rustdoc);
    match &settings.build_scripts.rustc_wrapper {
        Some(wrapper) => command.env("RUSTC_WRAPPER", wrapper),
        None => command.env_remove("RUSTC_WRAPPER"),
    };

    let settings = &settings.build_scripts;
    let level = CpuLevel::detect(|name| env::var(name).unwrap_or_default());
    let compilers_dir = settings.compilers_dir.join(level.dir_name());
    command.envs(settings.compilers_in(&compilers_dir));
    for name in level.ggml_options_to_turn_off() {
        if env::var_os(name).is_none() {
            command.env(name, "OFF");
        }
    }

    let dirs = [compilers_dir].into_iter().chain(settings.tool_dirs.clone()).collect();
    let users_dirs = path_list::split(env::var_os("PATH").as_deref());
    command.env("PATH", path_list::prepend("PATH", dirs, users_dirs)?);
    command.envs(settings.variables.iter().map(|(name, value)| (name, value)));

    for name in &settings.variables_with_paths {
        let current = env::var_os(name).map(|value| files::real(value.as_ref()));
        let mut replaced = settings.replaced_paths.iter();
        if let Some((_, new)) = replaced.find(|(old, _)| Some(files::real(old)) == current) {
            command.env(name, new);
        }
    }
    Ok(command)
}

/// Chooses the variable whose change must make cargo run a script again, if there is one.
fn variable_to_watch(notes: &str, script: &Path, stdout: &str) -> Result<Option<&'static str>> {
    if notes.contains("kernels") || notes.contains("gpus") {
        return Ok(Some(KERNELS_VARIABLE));
    }

    let executable = fs::read(script)?;
    let names_toolkit =
        SIGNS_OF_TOOLKIT.iter().any(|sign| memmem::find(&executable, sign.as_bytes()).is_some());
    let links_toolkit = env::var("CUDA_PATH").is_ok_and(|root| stdout.contains(&root));
    Ok((notes.contains("toolkit") || names_toolkit || links_toolkit).then_some(TOOLKIT_VARIABLE))
}

/// Removes the libraries that an earlier run of a package's script has put beside the programs.
fn remove_libraries_beside_program(
    settings: &BuildScriptSettings,
    package: &str,
    out_dir: &Path,
) -> Result<()> {
    for (_, glob) in settings.libraries_beside_program.iter().filter(|(owner, _)| owner == package)
    {
        let pattern = Pattern::new(glob)?;
        let Some(profile_dir) = profile_dir_of(out_dir) else { continue };
        for dir in ["", "deps", "examples"].map(|name| profile_dir.join(name)) {
            let names = files::names_in(&dir).into_iter().flatten();
            for name in names.filter(|name| pattern.matches(name)) {
                fs::remove_file(dir.join(name))?;
            }
        }
    }
    Ok(())
}

/// Hashes of the settings that a script's output may depend on.
#[derive(Debug)]
struct Stamps {
    /// For a script that has nothing to do with CUDA.
    compilers: String,
    /// For any other, and for one that has not finished.
    everything: String,
}

impl Stamps {
    fn new(settings: &BuildScriptSettings) -> Result<Self> {
        let kernels = env::var(KERNELS_VARIABLE)?;
        Ok(Self {
            compilers: stable_hash(serde_json::to_vec(&settings.compilers_dir)?),
            everything: stable_hash(serde_json::to_vec(&(settings, kernels))?),
        })
    }
}

impl History {
    fn new(out_dir: PathBuf) -> Self {
        Self {
            notes: out_dir.with_file_name("cudalink-notes"),
            stamp: out_dir.with_file_name("cudalink-stamp"),
            out_dir,
        }
    }

    fn read_notes(&self) -> Result<String> {
        Ok(if self.notes.exists() { files::read_text(&self.notes)? } else { String::new() })
    }

    /// Empties `OUT_DIR` if an earlier run filled it with other settings.
    fn start_afresh_unless_made_with(&self, stamps: &Stamps) -> Result<()> {
        if !self.stamp.exists() {
            return Ok(());
        }
        let earlier = files::read_text(&self.stamp)?;
        if earlier != stamps.compilers && earlier != stamps.everything {
            fs::remove_dir_all(&self.out_dir)?;
            fs::create_dir(&self.out_dir)?;
            files::write(&self.notes, "")?;
        }
        Ok(())
    }
}
