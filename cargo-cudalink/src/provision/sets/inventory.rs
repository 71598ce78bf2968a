//! Lists the installed *sets*, which are the directories of packages in `CUDALINK_HOME`, and finds
//! out who may need each.

use super::commands::{self, Lease};
use super::programs::StoreUser;
use super::projects;
use crate::helper::discover::release;
use crate::helper::discover::sources::open_set;
use crate::helper::host::Host;
use crate::helper::host::cargo_config::CargoConfig;
use crate::helper::store::lock::{LockedPackage, PackageSource};
use crate::helper::store::{SetDescription, Store, source_of, use_mark};
use crate::helper::util::files;
use crate::helper::util::platform::Platform;
use crate::helper::util::text::printable;
use crate::provision::compilers::InstalledCompiler;
use crate::provision::locate_store;
use crate::util::error::Failure;
use anyhow::{Result, bail};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use walkdir::WalkDir;

/// Every installed set. The JSON output of `list` comes from this type.
#[derive(Debug, Serialize)]
pub struct Inventory {
    schema: u32,
    pub sets: Vec<Set>,
    /// The C and C++ compilers that were installed from conda-forge.
    pub compilers: Vec<Compiler>,
    /// A message for each project record, lock or directory of programs that cannot be read. Unless
    /// this list is empty, any set may be in use.
    pub warnings: Vec<String>,
    /// The paths in the store that built programs load from.
    #[serde(skip)]
    pub places_of_programs: Vec<PathBuf>,
}

/// One installed compiler.
#[derive(Debug, Serialize)]
pub struct Compiler {
    pub path: PathBuf,
    /// The total size of the compiler's files.
    pub bytes: u64,
}

/// One installed set.
#[derive(Debug, Serialize)]
pub struct Set {
    /// The platform and the number, such as `x86_64-linux/3`.
    pub name: String,
    pub path: PathBuf,
    pub source: PackageSource,
    /// The CUDA release, or only its major if the set has only add-on libraries such as cuDNN.
    pub cuda: Option<String>,
    /// The libraries and tools that the set was installed for.
    pub names: Vec<String>,
    /// The total size of the set's files.
    pub bytes: u64,
    /// The projects that use the set.
    pub users: Vec<PathBuf>,
    /// One sentence for each other thing that may need the set, such as a running command.
    pub other_uses: Vec<String>,
    /// Why the set's description cannot be read. Nothing is then known of its users.
    pub problem: Option<String>,
    #[serde(skip)]
    packages: Vec<LockedPackage>,
    /// Whether a project brought the set, rather than an `install` outside any project.
    #[serde(skip)]
    is_for_project: bool,
}

impl Inventory {
    /// Reads the sets of every platform, and finds out who uses each.
    ///
    /// Each set, project and program is read once, and then looked up in a map. So the time grows
    /// with their sum.
    pub fn load(host: &Host) -> Result<Self> {
        // Record the current project's lock first. An error is ignored, because a damaged lock is
        // reported below, and a read-only store can still be listed.
        projects::record_lock(host).ok();
        let store = locate_store(host)?;

        let sets =
            store.all_sets(host).into_iter().map(|(platform, path)| Set::read(&platform, path));
        let compilers = InstalledCompiler::all_in(&store)
            .into_iter()
            .map(|compiler| Compiler { bytes: total_file_size(&compiler.dir), path: compiler.dir });
        let mut inventory = Self {
            schema: 1,
            sets: sets.collect(),
            compilers: compilers.collect(),
            warnings: Vec::new(),
            places_of_programs: Vec::new(),
        };
        if let Some(dir) = host
            .disk
            .unreadable_dirs()
            .iter()
            .find(|dir| store.sets_dir().starts_with(dir) || dir.starts_with(store.sets_dir()))
        {
            bail!("there is no permission to read {}", dir.display());
        }

        for set in &mut inventory.sets {
            set.other_uses = uses_by_commands(&store, set).unwrap_or_else(|error| {
                vec![format!("its uses are not known: {}", first_line(&error))]
            });
        }
        let target_dirs = inventory.add_projects(&store)?;
        inventory.add_programs(&store, [installed_program_dirs(host)?, target_dirs].concat());

        // For a set with users, this would only repeat that its own projects build with it.
        for set in inventory.sets.iter_mut().filter(|set| set.users.is_empty()) {
            set.other_uses.extend(use_by_plain_cargo(set).map(str::to_owned));
        }
        Ok(inventory)
    }

    /// Finds the sets with these names or paths, without repeats. A bare number means a set of the
    /// host's platform.
    pub fn find_all(&self, host: &Host, names: &[String]) -> Result<Vec<&Set>> {
        let (by_name, by_path) = (self.positions_by_name(), self.positions_by_path());

        let mut positions = Vec::new();
        for name in names {
            let with_platform = format!("{}/{name}", host.platform.key());
            let position = by_name.get(name).or(by_name.get(&with_platform));
            match position.or_else(|| by_path.get(&files::real(name.as_ref()))) {
                Some(position) => positions.push(*position),
                None => bail!(self.no_such_set(name)),
            }
        }
        Ok(positions.into_iter().unique().map(|position| &self.sets[position]).collect())
    }

    fn no_such_set(&self, name: &str) -> Failure {
        let help = match self.sets.as_slice() {
            [] => "no set is installed".to_owned(),
            sets => format!("the sets are {}", sets.iter().map(|set| &set.name).join(", ")),
        };
        Failure::new(format!("there is no set `{}`, so nothing was removed", printable(name)), help)
    }

    fn positions_by_name(&self) -> FxHashMap<String, usize> {
        self.sets.iter().enumerate().map(|(position, set)| (set.name.clone(), position)).collect()
    }

    /// Maps the path of each set, without symlinks, to the set's position.
    fn positions_by_path(&self) -> FxHashMap<PathBuf, usize> {
        let sets = self.sets.iter().enumerate();
        sets.map(|(position, set)| (files::real(&set.path), position)).collect()
    }

    /// Adds each recorded project to the sets that it uses. Returns the target directories of the
    /// projects that can be read.
    fn add_projects(&mut self, store: &Store) -> Result<Vec<PathBuf>> {
        let mut records = Vec::new();
        for path in projects::record_files(store)? {
            match projects::read_record(&path) {
                Ok(record) => records.push(record),
                Err(error) => self.warnings.push(first_line(&error)),
            }
        }
        records.sort_by(|one, other| one.root.cmp(&other.root));

        // The sets come oldest first, so each key ends up with the newest, which a lock selects.
        let by_name = self.positions_by_name();
        let mut by_packages = FxHashMap::default();
        for set in self.sets.iter().filter(|set| !set.packages.is_empty()) {
            let platform = set.platform_and_number().0.to_owned();
            by_packages.insert((platform, set.packages.clone()), set.name.clone());
        }

        let mut target_dirs = Vec::new();
        for project in records {
            let mut names = project.last_used().collect_vec();
            let why_unreadable = project.why_unreadable();
            if why_unreadable.is_some() {
                match project.history() {
                    Some(history) => names.extend(history),
                    // Assume that the project has used any set that a lock could name.
                    None => names.extend(by_packages.values().cloned()),
                }
            } else {
                match project.locked_packages() {
                    Ok(locked) => {
                        names.extend(locked.iter().filter_map(|key| by_packages.get(key)).cloned())
                    }
                    Err(error) => self.warnings.push(first_line(&error)),
                }
                target_dirs.push(project.root.join("target"));
                target_dirs.extend(project.target_dirs.iter().cloned());
            }

            for position in names.iter().unique().filter_map(|name| by_name.get(name)) {
                let (set, root) = (&mut self.sets[*position], project.root.clone());
                match why_unreadable {
                    None => set.users.push(root),
                    Some(why) => {
                        set.other_uses.push(format!("{} may use it, and {why}", root.display()))
                    }
                }
            }
        }
        Ok(target_dirs)
    }

    /// Looks for programs in `dirs`, and adds each to the sets that it loads from, unless a project
    /// uses that set anyway.
    fn add_programs(&mut self, store: &Store, dirs: Vec<PathBuf>) {
        let by_path = self.positions_by_path();
        for dir in dirs.iter().unique() {
            let programs = StoreUser::find_in(dir, store).unwrap_or_else(|error| {
                self.warnings.push(first_line(&error));
                Vec::new()
            });

            for StoreUser { path, places } in programs {
                let dirs = places.iter().flat_map(|place| place.ancestors());
                for position in dirs.filter_map(|dir| by_path.get(dir)).unique() {
                    let set = &mut self.sets[*position];
                    if set.users.is_empty() {
                        set.other_uses.push(format!("{} loads from it", path.display()));
                    }
                }
                self.places_of_programs.extend(places);
            }
        }
    }
}

/// Returns a sentence for each command that is using a set, or may have built with it.
fn uses_by_commands(store: &Store, set: &Set) -> Result<Vec<String>> {
    let (platform, number) = set.platform_and_number();
    let mut uses = Vec::new();
    if Lease::try_acquire_exclusive(&store.uses_dir(platform, number))?.is_none() {
        uses.push("a command that is running uses it".to_owned());
    }
    for record in commands::read_records(store, platform, number)? {
        uses.push(format!("`{}` in {} may have built with it", record.command, record.dir));
    }
    Ok(uses)
}

/// Says why a plain `cargo build` in an unknown project may need a set.
fn use_by_plain_cargo(set: &Set) -> Option<&'static str> {
    match use_mark::is_set(&set.path) {
        Some(true) => Some("plain cargo has built with it"),
        // The set cannot record its use, so assume that it was used. A set that a project brought
        // is exempt: builds search it last, so other projects rarely choose it.
        None if !set.is_for_project && set.problem.is_none() => {
            Some("nothing records whether plain cargo has built with it")
        }
        _ => None,
    }
}

/// Lists the directories into which `cargo install` puts programs, unless `--root` names another.
fn installed_program_dirs(host: &Host) -> Result<Vec<PathBuf>> {
    let configured = CargoConfig::load(host, &host.project_dir)?.install_root;
    let roots = [host.path("CARGO_INSTALL_ROOT"), configured, host.cargo_home()];
    Ok(roots.into_iter().flatten().map(|root| root.join("bin")).collect())
}

fn first_line(error: &anyhow::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

impl Set {
    /// Reads the set at `path`. The caller fills in `users` and `other_uses`.
    fn read(platform: &str, path: PathBuf) -> Self {
        let (arch, os) = platform.split_once('-').unwrap_or_default();
        let host = Host::new([], Platform::new(arch, os), path.clone());
        let installation = Arc::new(open_set(&host, "", &path));

        // A set without the toolkit has no CUDA release, but a package name such as
        // `nvidia-cudnn-cu12` gives the major.
        let add_on_major = installation.packages.iter().find_map(|package| package.cuda_suffix());
        let cuda = release::releases(&host, &installation).first().map(ToString::to_string);
        let (description, problem) = match SetDescription::read(&path) {
            Ok(description) => (description, None),
            Err(error) => (
                SetDescription::new(Vec::new(), false, Vec::new()),
                Some(error.message().to_owned()),
            ),
        };
        Self {
            name: format!("{platform}/{}", files::name_of(&path)),
            source: source_of(&path),
            cuda: cuda.or(add_on_major.map(|major| major.to_string())),
            problem,
            names: description.names,
            packages: description.packages,
            is_for_project: description.is_for_project,
            bytes: total_file_size(&path),
            users: Vec::new(),
            other_uses: Vec::new(),
            path,
        }
    }

    /// Splits the set's name into its platform and its number.
    pub fn platform_and_number(&self) -> (&str, &str) {
        self.name.split_once('/').unwrap_or_default()
    }

    /// Whether nothing needs the set, according to all the evidence.
    pub fn is_unused(&self) -> bool {
        self.users.is_empty() && self.other_uses.is_empty() && self.problem.is_none()
    }
}

/// Adds up the sizes of the files below a directory, in bytes. The sum is only shown to the user,
/// so a file that cannot be read is left out.
pub fn total_file_size(dir: &Path) -> u64 {
    let entries = WalkDir::new(dir).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    entries.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}
