//! One run of a command, from what the user has typed to how the command ended.

use super::process::LateOutput;
use super::relay::PassOn;
use super::{hints, other_tools, process, streams, variables};
use crate::build_env::env::{self, StoredSettings, WriteMode};
use crate::helper::catalog::CUDART;
use crate::helper::discover::{REQUIRE_VARIABLE, Search, Selection};
use crate::helper::host::Host;
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::helper::needs::{
    DRIVER_VARIABLE, GLIBC_VARIABLE, GPUS_VARIABLE, LAZY_VARIABLE, Needs, TargetFlags,
};
use crate::helper::store::use_mark;
use crate::project::cargo::{
    CargoFlags, DevDependencies, Graph, Invocation, config, recall_as_built,
};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::provision::generated::GeneratedUser;
use crate::provision::install::{self, NeedsOf};
use crate::provision::sets::{self, Lease};
use crate::util::error::Failure;
use crate::util::events;
use anyhow::{Result, bail};
use std::ffi::OsString;
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

/// The programs that are assumed to need nvcc whenever they are run through `exec`.
const NEED_NVCC: [&str; 2] = ["cmake", "nvcc"];

/// The programs, besides compilers, that may fail because a part of CUDA is missing. Their output
/// is scanned, so that `exec` can suggest what to add.
const BUILD_TOOLS: [&str; 6] = ["cargo", "cmake", "make", "ninja", "meson", "maturin"];

/// The variables in which `--gpu`, `--driver`, `--glibc` and `--lazy` are passed on.
const FOR_FLAGS: [&str; 4] = [GPUS_VARIABLE, DRIVER_VARIABLE, GLIBC_VARIABLE, LAZY_VARIABLE];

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

/// A command that is about to run, with what it needs.
#[derive(Debug)]
pub struct Execution {
    /// The command line. If the command is cargo, `line.flags` include the flags given to cargo.
    pub(super) line: CommandLine,
    /// What the command asks of cargo, if the command is cargo.
    pub(super) cargo: Option<Invocation>,
    /// The project's dependency graph. It is `None` outside a project, and for a command such as
    /// `cargo install NAME` that builds something else.
    pub(super) graph: Option<Graph>,
    pub(super) requirements: ProjectRequirements,
}

/// How a command ended.
#[derive(Debug)]
pub struct CommandOutcome {
    pub status: ExitStatus,
    /// Suggestions for a build that failed because a part of CUDA was missing.
    pub hints: Vec<String>,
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
    fn needs(&self) -> Result<Needs> {
        let mut needs = Needs::from_names(&self.names)?;
        for request in &mut needs.requests {
            request.mode = LinkMode::Link;
        }
        needs.lazy = self.is_lazy;
        needs.nvcc |= NEED_NVCC.contains(&self.program_name());
        Ok(needs)
    }
}

impl Execution {
    /// Works out what a command needs.
    pub fn new(mut line: CommandLine) -> Result<Self> {
        let cargo = Invocation::parse(&line.command, &line.flags);
        if let Some(cargo) = &cargo {
            line.flags = cargo.flags.clone();
        }

        let graph = read_graph(cargo.as_ref(), &line.flags)?;
        let project = Project {
            target_flags: &line.target_flags,
            ..Project::new(graph.as_ref(), &line.flags)
        };
        let mut requirements = ProjectRequirements::load(project, Scope::WholeBuild)?;
        requirements.needs.merge(line.needs()?)?;

        // All code that nvcc compiles calls the runtime.
        if requirements.needs.nvcc {
            requirements.needs.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;
        }
        Ok(Self { line, cargo, graph, requirements })
    }

    /// Whether `--quiet` is among this program's flags or cargo's.
    pub fn is_quiet(&self) -> bool {
        self.line.flags.verbosity.quiet
    }

    /// Finds or installs CUDA, and runs the command with it. `pass_on` shows a build's output to
    /// the user.
    ///
    /// If the command's output is not searched for hints, the command replaces this process. This
    /// function then returns only on an error.
    pub fn run(mut self, pass_on: PassOn) -> Result<CommandOutcome> {
        let mut command = Command::new(&self.line.command[0]);
        command.args(&self.line.command[1..]);

        let mut lease = Lease::default();
        if let Some(selection) = self.select()? {
            self.record_use(&self.requirements.host, &selection, &mut lease);
            self.restore_links()?;
            self.set_variables(&mut command, &selection, &mut lease)?;
        }

        if !self.is_watched() {
            lease.keep_across_exec()?;
            return Err(process::hand_over(command));
        }

        let late_output =
            if self.is_cargo_run() { LateOutput::PassedOn } else { LateOutput::CutOff };
        let ended = process::watch(command, pass_on, late_output)?;
        let hints = match ended.status.code() {
            // A command without an exit code was ended by a signal.
            Some(0) | None => Vec::new(),
            Some(_) => hints::after_failure(&self, &ended.output),
        };
        Ok(CommandOutcome { status: ended.status, hints })
    }

    /// Whether the command line names libraries or tools. If so, any package is assumed to use
    /// them.
    pub(super) fn has_names(&self) -> bool {
        !self.line.names.is_empty()
    }

    /// Returns cargo's target directory, or `None` if the command does not build this project.
    pub(super) fn target_dir(&self) -> Option<PathBuf> {
        let configured = self.graph.as_ref()?.metadata.target_directory.as_std_path();
        let from_flag = self.cargo.as_ref().and_then(|cargo| cargo.target_dir.as_deref());
        // This fails for an empty `--target-dir`, which cargo then refuses.
        std::path::absolute(from_flag.unwrap_or(configured)).ok()
    }

    /// Records in `CUDALINK_HOME` that this command uses the selection's *sets*, which are the
    /// directories of packages that `install` makes. Also adds the sets to `lease`, which keeps
    /// `uninstall` from removing them while the command runs.
    pub(super) fn record_use(&self, host: &Host, selection: &Selection, lease: &mut Lease) {
        let (command, target_dir) = (self.untracked_command(), self.target_dir());
        sets::record_use(host, selection, command.as_deref(), target_dir.as_deref());
        lease.add(host, selection);
    }

    /// Names the command if it may leave programs outside the target directory, as `cargo install`
    /// does. `uninstall` cannot find such programs by itself.
    fn untracked_command(&self) -> Option<String> {
        match &self.cargo {
            Some(cargo) if self.graph.is_some() && cargo.stays_in_target_dir() => None,
            Some(cargo) => Some(format!("cargo {}", cargo.subcommand)),
            None => Some(self.line.program_name().to_owned()),
        }
    }

    /// Finds or installs the CUDA for the command. Returns `None` if the command runs without CUDA.
    fn select(&mut self) -> Result<Option<Selection>> {
        let ProjectRequirements { host, needs, clients, .. } = &self.requirements;
        if let Some(why) = host.platform.why_no_cuda() {
            if !needs.is_empty() {
                events::warning(format!("there is no CUDA for {}: {why}", host.platform.triple));
            }
            return Ok(None);
        }
        // The wrappers for the linker and for rustc are shell scripts.
        if cfg!(windows) && !host.platform.is_windows() {
            bail!(Failure::impossible_on_windows("building for Linux through `cargo cudalink`"));
        }
        if let Some(glibc) = self.line.target_flags.glibc {
            events::warning(format!(
                "--glibc does not change how the program is compiled; check the result with \
                 `cargo cudalink audit --glibc {glibc}`"
            ));
        }

        if !needs.is_empty() {
            let needs_of = if self.has_names() { NeedsOf::CommandLine } else { NeedsOf::Project };
            install::find_or_install(&mut self.requirements, &self.line.flags, needs_of).map(Some)
        } else if clients.recognised.is_empty() {
            self.select_installed_runtime()
        } else {
            // The build has crates that can use CUDA, but they need none with these features.
            Ok(None)
        }
    }

    /// Selects a CUDA runtime if one is installed, in case some crate uses CUDA in a way that
    /// cudalink does not recognise.
    fn select_installed_runtime(&mut self) -> Result<Option<Selection>> {
        let mut needs = self.requirements.needs.clone();
        needs.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;

        // Offer nothing that departs from a binding lock.
        let host = &self.requirements.host;
        let search = Search::run(host, &needs)?;
        let is_lock_binding = self.line.flags.is_locked() || host.setting_flag(REQUIRE_VARIABLE)?;
        let is_forbidden = is_lock_binding && search.lock_departure.is_some();

        let selection = if is_forbidden { None } else { search.selection };
        if selection.is_some() {
            self.requirements.needs = needs;
        } else {
            let note = "nothing here is known to use CUDA, so none is installed; \
                        `cargo cudalink exec NAME... -- COMMAND` names what it needs";
            events::status("Note", note);
        }
        Ok(selection)
    }

    /// Recreates the `.cudalink` symlinks that the paths in `.cargo/config.toml` go through, if any
    /// is missing or broken. A fresh clone has none.
    fn restore_links(&self) -> Result<()> {
        let Some(graph) = &self.graph else { return Ok(()) };

        let flags = &self.line.flags;
        if env::has_broken_links(&config::read(flags)?, &self.requirements.host) {
            let root = graph.metadata.workspace_root.as_std_path();
            StoredSettings::refresh(flags, root, WriteMode::LinksOnly)?;
        }
        Ok(())
    }

    /// Gives `command` the environment in which it finds and links the selected libraries.
    fn set_variables(
        &self,
        command: &mut Command,
        selection: &Selection,
        lease: &mut Lease,
    ) -> Result<()> {
        let variables = variables::prepare(self, selection, lease)?;

        // Remove the more specific variants of the flags' variables, such as
        // `CUDALINK_GPUS_<triple>`, which would take precedence if the user's shell set them.
        for (name, _) in &variables {
            if FOR_FLAGS.contains(&name.as_str()) {
                for variant in self.requirements.host.names_of_setting(name) {
                    command.env_remove(variant);
                }
            }
        }

        let user = match (self.untracked_command(), &self.graph) {
            (None, Some(graph)) => GeneratedUser::Build(graph.metadata.workspace_root.as_ref()),
            _ => GeneratedUser::Unknown,
        };
        let values = variables.iter().map(|(_, value)| value.to_string_lossy());
        user.record(&self.requirements.host, values);
        command.envs(variables);

        // Tell build scripts that this process records which sets are used, so they need not.
        command.env(use_mark::RECORDED_VARIABLE, "1");
        Ok(())
    }

    /// Whether this process relays the command's output to the user, so that after a failure it can
    /// search that output for missing parts of CUDA.
    fn is_watched(&self) -> bool {
        // A program that `cargo run` starts may be interactive, and must have the real terminal.
        if self.is_cargo_run() && stderr().is_terminal() {
            return false;
        }

        let program = self.line.program_name();
        let is_build = BUILD_TOOLS.contains(&program) || other_tools::COMPILERS.contains(&program);
        is_build && streams::can_redirect()
    }

    fn is_cargo_run(&self) -> bool {
        self.cargo.as_ref().is_some_and(|cargo| cargo.subcommand == "run")
    }
}

/// Reads the dependency graph of the project that a command builds, if there is such a project. A
/// command other than cargo is assumed to build the project that it runs in.
fn read_graph(cargo: Option<&Invocation>, flags: &CargoFlags) -> Result<Option<Graph>> {
    let builds_something_else = cargo.is_some_and(|cargo| !cargo.builds_project());
    if builds_something_else || flags.manifest()?.is_none() {
        return Ok(None);
    }

    let dev = match cargo {
        Some(cargo) if cargo.uses_dev_dependencies() => DevDependencies::Included,
        _ => DevDependencies::Excluded,
    };
    Ok(Some(recall_as_built(flags, dev)?))
}
