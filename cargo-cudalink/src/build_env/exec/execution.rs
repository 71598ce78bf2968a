//! One command, from what the user has typed to the environment that it runs in.

use super::command_line::CommandLine;
use super::linking::has_absolute_rpath;
use super::needs::{Memory, Need};
use super::process;
use super::variables::{self, CommandVariables};
use crate::build_env::env::{self, StoredSettings, WriteMode};
use crate::helper::discover::Selection;
use crate::helper::host::Host;
use crate::helper::needs::{
    DRIVER_VARIABLE, GLIBC_VARIABLE, GPUS_VARIABLE, Job, LAZY_VARIABLE, Needs, TargetFlags,
};
use crate::helper::store::use_mark;
use crate::project::cargo::{
    CargoFlags, DevDependencies, Graph, Invocation, Purpose, config, depends_on_helper,
    recall_as_built,
};
use crate::project::{Project, ProjectRequirements, Scope};
use crate::provision::generated::GeneratedUser;
use crate::provision::sets::{self, Lease};
use crate::util::error::Failure;
use crate::util::events;
use anyhow::{Error, Result, bail};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// The variables in which `--gpu`, `--driver`, `--glibc` and `--lazy` are passed on.
const FOR_FLAGS: [&str; 4] = [GPUS_VARIABLE, DRIVER_VARIABLE, GLIBC_VARIABLE, LAZY_VARIABLE];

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
    /// What the `selection` was chosen for.
    pub(super) requirements: ProjectRequirements,

    /// What the tables, the known client crates and the command line ask for.
    pub(super) stated: Needs,
    /// What the sources of crates suggest.
    pub(super) guesses: BTreeSet<Need>,
    /// What this command's build has turned out to need.
    pub(super) observed: BTreeSet<Need>,
    pub(super) memory: Memory,

    pub(super) selection: Selection,
    /// This is turned off once it is known that a missing nvcc cannot be had.
    pub(super) may_stand_in_for_nvcc: bool,
    variables: CommandVariables,
    lease: Lease,
    /// Where `cargo install` builds, so that a second round can go on from the first.
    pub(super) install_dir: Option<TempDir>,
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

        let mut execution = Self {
            stated: requirements.needs.clone(),
            guesses: Need::from_guesses(&requirements.clients.guessed_needs()?),
            observed: BTreeSet::new(),
            memory: Memory::default(),
            selection: Selection::default(),
            may_stand_in_for_nvcc: true,
            variables: Vec::new(),
            lease: Lease::default(),
            install_dir: None,
            line,
            cargo,
            graph,
            requirements,
        };
        let (host, graph) = (&execution.requirements.host, execution.graph.as_ref());
        execution.memory = Memory::recall(host, &execution.memory_key(), graph);
        Ok(execution)
    }

    /// Whether `--quiet` is among this program's flags or cargo's.
    pub fn is_quiet(&self) -> bool {
        self.line.flags.verbosity.quiet
    }

    /// Whether the project uses `cudalink-build`, and names no target that only `exec` can build for.
    pub fn is_served_by_plain_cargo(&self) -> Result<bool> {
        let mut members = self.graph.iter().flat_map(Graph::members);
        Ok(members.any(depends_on_helper)
            && self.line.target_flags == TargetFlags::NONE
            && self.requirements.target_for(Job::OtherCrates)?.glibc.is_none())
    }

    /// Whether the command does more than [`build`](Self::build) has done, as `cargo run` does.
    pub fn runs_after_building(&self) -> bool {
        self.purpose() == Purpose::BuildAndRun
    }

    /// Replaces this process with the command, and returns only if that cannot be started.
    pub fn hand_over(&self) -> Error {
        match self.lease.keep_across_exec() {
            Ok(()) => process::hand_over(self.command_for(&self.line.command)),
            Err(error) => error,
        }
    }

    /// Returns the variables that the command runs with.
    pub fn variables(&self) -> &[(String, OsString)] {
        &self.variables
    }

    fn purpose(&self) -> Purpose {
        self.cargo.as_ref().map_or(Purpose::Other, Invocation::purpose)
    }

    /// Whether the command has a part that only builds, and so may run more than once.
    pub(super) fn has_rounds(&self) -> bool {
        self.purpose() != Purpose::Other && self.requirements.host.platform.why_no_cuda().is_none()
    }

    /// Whether build scripts get an nvcc that only notes that it was wanted.
    pub(super) fn has_stand_in_for_nvcc(&self) -> bool {
        self.may_stand_in_for_nvcc
            && self.has_rounds()
            && self.selection.nvcc.is_none()
            && !self.requirements.host.platform.is_windows()
    }

    /// Whether what is linked is meant to load where it is, through an rpath into this machine.
    pub(super) fn links_for_this_machine(&self) -> bool {
        let ProjectRequirements { host, needs, .. } = &self.requirements;
        let mut members = self.graph.iter().flat_map(|graph| {
            graph.built_members().into_iter().map(|member| graph.build_settings(member))
        });
        has_absolute_rpath(host, needs)
            && members.all(|settings| settings.is_ok_and(|settings| settings.rpath.is_none()))
    }

    /// Whether the table of each selected package names its libraries.
    pub(super) fn tables_name_all_libraries(&self) -> Result<bool> {
        let Some(graph) = &self.graph else { return Ok(false) };
        // `cargo build -p` may name a package outside the workspace, which has no say.
        graph.all_declare_libraries(&graph.selected(&self.line.flags).unwrap_or_default())
    }

    /// Returns the key of the [`Memory`]: the workspace, or else the words of the command.
    pub(super) fn memory_key(&self) -> String {
        let what = match &self.graph {
            Some(graph) => graph.metadata.workspace_root.to_string(),
            None => self.cargo.iter().flat_map(|cargo| &cargo.operands).join(" "),
        };
        format!("needs {} {what}", self.requirements.host.platform.triple)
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

    /// Finds or installs the CUDA for the command, and makes the command's environment.
    pub(super) fn prepare(&mut self) -> Result<()> {
        let platform = &self.requirements.host.platform;
        if let Some(why) = platform.why_no_cuda() {
            if !self.stated.is_empty() || !self.guesses.is_empty() {
                events::warning(format!("there is no CUDA for {}: {why}", platform.triple));
            }
            return Ok(());
        }
        // The wrappers need symlinks and shell scripts.
        if cfg!(windows) && !platform.is_windows() {
            bail!(Failure::impossible_on_windows("building for Linux through `cargo cudalink`"));
        }

        self.selection = self.select()?;
        let mut lease = Lease::default();
        self.record_use(&self.requirements.host, &self.selection, &mut lease);
        self.restore_links()?;
        self.variables = variables::prepare(self, &mut lease)?;
        self.lease = lease;

        let user = match (self.untracked_command(), &self.graph) {
            (None, Some(graph)) => GeneratedUser::Build(graph.metadata.workspace_root.as_ref()),
            _ => GeneratedUser::Unknown,
        };
        let values = self.variables.iter().map(|(_, value)| value.to_string_lossy());
        user.record(&self.requirements.host, values);

        // Tell build scripts that this process records which sets are used, so they need not.
        self.variables.push((use_mark::RECORDED_VARIABLE.to_owned(), "1".into()));
        Ok(())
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

    /// Makes a command that runs `words` in the environment that finds and links the selection.
    pub(super) fn command_for(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);

        // Remove the more specific variants of the flags' variables, such as
        // `CUDALINK_GPUS_<triple>`, which would take precedence if the user's shell set them.
        for (name, _) in self.variables.iter().filter(|(name, _)| FOR_FLAGS.contains(&&**name)) {
            for variant in self.requirements.host.names_of_setting(name) {
                command.env_remove(variant);
            }
        }
        command.envs(self.variables.iter().cloned());
        command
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
