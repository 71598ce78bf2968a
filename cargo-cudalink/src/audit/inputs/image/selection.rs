//! Choosing the files of an image to judge.
//!
//! With `--entry`, the audit judges the named files. Otherwise it judges the programs that the
//! entry point starts. If the entry point is not the application itself, it also judges all files
//! that use CUDA.
//!
//! Shells, launchers, interpreters and a script's other programs are *auxiliary*. They are judged,
//! but an image does not pass just because they load.

use super::native_files::{self, NativeFile, NativeRole};
use super::process_settings::ProcessSettings;
use super::programs::ProgramFinder;
use super::shell::Shell;
use super::start::{self, StartedProgram, Startup};
use super::survey;
use crate::audit::inputs::collection::Inputs;
use crate::audit::inputs::directory::Directory;
use crate::audit::inputs::file;
use crate::audit::{self, ImageSurvey, Policy, StartProblem, Subject};
use crate::helper::util::files::is_named_like_site;
use crate::loader::{LoadOptions, LoaderSystem};
use crate::util::error::Failure;
use crate::util::text::display_path;
use crate::vfs::image::Image;
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The state of adding one image's subjects to the inputs.
struct ImageSelection<'a> {
    inputs: &'a mut Inputs,
    image: &'a Image,
    policy: &'a Rc<Policy>,
    native_files: &'a [NativeFile],
    startup: Startup,
    /// The machines that were made so far. Processes with equal settings share a machine.
    machines: Vec<(ProcessSettings, Rc<LoaderSystem>)>,
    /// The position of the image's first subject among all subjects of `inputs`.
    first_subject: usize,
}

/// Adds the files of `image` to judge, and the survey of the image as a whole. Fails if there is
/// neither a file to base a verdict on nor a problem that certainly stops the container.
pub fn add(inputs: &mut Inputs, image: &Image, policy: &Rc<Policy>) -> Result<()> {
    ensure!(
        inputs.policies.from_flags.sysroot.is_none(),
        "{} is an image, which is its own root; leave out `--sysroot`",
        display_path(&image.path)
    );

    let mut selection = ImageSelection {
        image,
        policy,
        native_files: &native_files::list(image)?,
        startup: start::follow(image),
        machines: Vec::new(),
        first_subject: inputs.subjects.len(),
        inputs,
    };

    let has_verdict = if selection.inputs.entries.is_empty() {
        selection.add_what_starts()?
    } else {
        selection.add_entries()?
    };
    let cannot_start = selection.startup.problems.iter().any(StartProblem::is_certain);
    if !has_verdict && !cannot_start {
        bail!(selection.nothing_to_audit());
    }

    let survey = selection.into_survey()?;
    inputs.images.push(survey);
    Ok(())
}

impl ImageSelection<'_> {
    /// Returns the subjects that were added for this image.
    fn subjects(&self) -> &[Subject] {
        &self.inputs.subjects[self.first_subject..]
    }

    /// Returns the image as the machine that a process with these settings runs on.
    fn machine_for(&mut self, settings: &ProcessSettings) -> Rc<LoaderSystem> {
        if let Some((_, machine)) = self.machines.iter().find(|(known, _)| known == settings) {
            return machine.clone();
        }

        let machine = Rc::new(settings.loader_system(self.image));
        self.machines.push((settings.clone(), machine.clone()));
        machine
    }

    /// Returns the machine that the container's main process runs on.
    fn main_machine(&mut self) -> Rc<LoaderSystem> {
        self.machine_for(&self.startup.settings.clone())
    }

    /// Adds what `--entry` names. Returns whether that gave anything to judge.
    fn add_entries(&mut self) -> Result<bool> {
        // `--entry` replaces the image's entry point, so drop that entry point's problems. An
        // unknown `USER` still stops the container.
        self.startup.problems.retain(|problem| matches!(problem, StartProblem::UnknownUser(_)));

        let finder = ProgramFinder::new(self.image);
        for entry in self.inputs.entries.clone() {
            self.add_entry(&entry, &finder)?;
        }
        Ok(!self.subjects().is_empty())
    }

    /// Adds one value of `--entry`, which is a command on `PATH`, a file or a directory.
    fn add_entry(&mut self, entry: &str, finder: &ProgramFinder) -> Result<()> {
        let machine = self.main_machine();
        let files = &machine.files;
        let shell = Shell::new(&self.image.config);
        let path = finder
            .find(entry, &shell, files)
            .or_else(|| finder.find(&format!("./{entry}"), &shell, files))
            .with_context(|| {
                format!("{} has no `{entry}`, which --entry names", display_path(&self.image.path))
            })?;

        if files.is_dir(&path) {
            Directory::packed(&path, self.policy, machine.clone()).add_all(self.inputs)
        } else if files.object(&path).is_none()
            && let Some(denied) = files.denied_part(&path)
        {
            self.startup.problems.push(StartProblem::NotExecutable(finder.container_path(&denied)));
            Ok(())
        } else {
            self.add_file(&machine, &path)
        }
    }

    /// Adds what a container of the image runs. Returns whether that is enough for a verdict.
    fn add_what_starts(&mut self) -> Result<bool> {
        let mut auxiliary_programs = Vec::new();
        for program in std::mem::take(&mut self.startup.programs) {
            let machine = self.machine_for(&program.settings);
            if program.is_application || self.uses_cuda(&machine, &program.path) {
                self.add_file(&machine, &program.path)?;
            } else {
                auxiliary_programs.push(program);
            }
        }
        if !self.startup.is_direct {
            self.add_cuda_users()?;
        }
        let has_lost_library =
            self.inputs.deleted.iter().any(|file| file.path.starts_with(&self.image.path));
        let has_application = !self.subjects().is_empty() || has_lost_library;

        self.add_auxiliary_programs(&auxiliary_programs)?;
        self.check_architecture();

        // Auxiliary programs cannot make an image pass, but they can make it fail.
        Ok(has_application || self.any_subject_lacks_a_library()?)
    }

    fn uses_cuda(&self, machine: &LoaderSystem, program: &Path) -> bool {
        // If the program cannot be reached, the error comes when it is opened as a subject.
        let Ok(status) = machine.files.status(program) else { return false };
        self.native_files.iter().any(|file| file.id == status.id && file.uses_cuda)
    }

    /// Adds shells, launchers and similar programs under the default policy, because the user's
    /// requirements, such as `--portable`, are meant for the application. Only the policy's
    /// exceptions and its treatment of warnings are kept.
    fn add_auxiliary_programs(&mut self, programs: &[StartedProgram]) -> Result<()> {
        let Policy { denies_warnings, allow, .. } = Policy::clone(self.policy);
        let policy = Rc::new(Policy { denies_warnings, allow, ..Policy::default() });

        for program in programs {
            let machine = self.machine_for(&program.settings);
            self.add_file_with_policy(&machine, &program.path, &policy)?;
        }
        Ok(())
    }

    fn any_subject_lacks_a_library(&self) -> Result<bool> {
        for subject in self.subjects() {
            if audit::load(subject, &LoadOptions::default())?.lacks_required_library() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Records a problem if the first subject is for another architecture than the image claims.
    fn check_architecture(&mut self) {
        let Some(subject) = self.subjects().first() else { return };
        let (_, arch) = subject.object.binary.platform();

        if self.image.arch().is_some_and(|image_arch| image_arch != arch) {
            let program = ProgramFinder::new(self.image).container_path(&subject.path);
            let platform = self.image.platform.clone();
            self.startup.problems.push(StartProblem::OtherProcessor { program, arch, platform });
        }
    }

    /// Adds the programs, extensions and Python packages that use CUDA. A file that the container's
    /// user cannot reach is left out, because the container cannot be meant to run it.
    fn add_cuda_users(&mut self) -> Result<()> {
        let machine = self.main_machine();

        let mut packages = Vec::new();
        for file in self.native_files {
            if let Some(package) = python_package_of(&file.path) {
                if !packages.contains(&package) && self.is_reachable_cuda_part(&machine, file) {
                    packages.push(package);
                }
            } else if file.uses_cuda
                && matches!(file.role, NativeRole::Program | NativeRole::Extension)
                && machine.files.object(&file.path).is_some()
            {
                self.add_file(&machine, &file.path)?;
            }
        }

        for package in packages {
            self.add_python_package(package)?;
        }
        self.add_deleted_libraries(&machine);
        Ok(())
    }

    /// Whether the container's user can read a file of a Python package, and the file uses CUDA or
    /// its package says that it does. A file that has lost its library may no longer show CUDA.
    fn is_reachable_cuda_part(&self, machine: &Rc<LoaderSystem>, file: &NativeFile) -> bool {
        machine.files.object(&file.path).is_some()
            && (file.uses_cuda
                || (self.inputs.packages.owner_of(machine, &file.path))
                    .is_some_and(|owner| owner.declares_cuda()))
    }

    /// Records the libraries that are gone from the image's Python packages.
    fn add_deleted_libraries(&mut self, machine: &Rc<LoaderSystem>) {
        let paths = self.image.tree.walk().map(|(path, _)| self.image.path.join(path));
        let records: Vec<PathBuf> = paths.filter(|path| path.ends_with("RECORD")).collect();

        let sites = records.iter().filter_map(|record| python_package_of(record)?.parent());
        for site in sites.unique() {
            let directory = Directory::packed(site, self.policy, machine.clone());
            directory.add_deleted_libraries(self.inputs, site, &records);
        }
    }

    /// Adds a Python package's binaries as the members of a directory. The audit then tolerates a
    /// binary that fails to load if the package works without it.
    fn add_python_package(&mut self, package: &Path) -> Result<()> {
        let members: Vec<&NativeFile> =
            self.native_files.iter().filter(|file| file.path.starts_with(package)).collect();

        // Skip auditwheel's `name.libs` and NVIDIA's wheels. They only hold libraries for other
        // packages to load.
        let is_auditwheel_dir = package.extension().is_some_and(|extension| extension == "libs");
        if is_auditwheel_dir || members.iter().all(|file| file.role == NativeRole::Cuda) {
            return Ok(());
        }

        let paths: Vec<PathBuf> = members.iter().map(|file| file.path.clone()).collect();
        let site_packages = package.parent().unwrap_or(package);
        Directory::packed(site_packages, self.policy, self.main_machine())
            .add_members(self.inputs, &paths)
    }

    /// Adds a file under the policy of the cargo package that builds it, or else the image's
    /// policy.
    fn add_file(&mut self, machine: &Rc<LoaderSystem>, path: &Path) -> Result<()> {
        let policy = self.inputs.policies.for_member(path, self.policy)?;
        self.add_file_with_policy(machine, path, &policy)
    }

    /// Adds a file, unless the same file was added before under any name.
    fn add_file_with_policy(
        &mut self,
        machine: &Rc<LoaderSystem>,
        path: &Path,
        policy: &Rc<Policy>,
    ) -> Result<()> {
        let subject = self.open_subject(machine, path, policy)?;
        if self.subjects().iter().all(|known| known.object.id != subject.object.id) {
            self.inputs.subjects.push(subject);
        }
        Ok(())
    }

    fn open_subject(
        &self,
        machine: &Rc<LoaderSystem>,
        path: &Path,
        policy: &Rc<Policy>,
    ) -> Result<Subject> {
        // Collecting the components gives the path this platform's separators.
        let path: PathBuf = path.components().collect();
        file::open_subject_on(self.inputs, machine.clone(), &path, policy)
            .with_context(|| format!("cannot audit {}", display_path(&path)))
    }

    fn nothing_to_audit(&self) -> Failure {
        const NO_CUDA: &str = "and no program or extension that its user can reach uses CUDA";

        let command = self.image.config.command();
        let why = if !self.inputs.entries.is_empty() {
            "has no program or library where --entry points".to_owned()
        } else if command.is_empty() {
            format!("has no entry point, {NO_CUDA}")
        } else {
            format!("starts `{}`, {NO_CUDA}", command.join(" "))
        };
        Failure::new(
            format!("nothing to audit: {} {why}", display_path(&self.image.path)),
            "name the program or library that it runs with `--entry PATH`",
        )
    }

    fn into_survey(mut self) -> Result<ImageSurvey> {
        let machine = self.main_machine();
        let usage = survey::cuda_usage(self.image, self.subjects(), self.native_files, |path| {
            self.open_subject(&machine, path, self.policy)
        })?;

        Ok(ImageSurvey {
            path: self.image.path.clone(),
            policy: self.policy.clone(),
            start_problems: self.startup.problems,
            other_platforms: self.image.other_platforms.clone(),
            // With `--entry`, the user has chosen what to leave out.
            unjudged: if self.inputs.entries.is_empty() { usage.unjudged } else { Vec::new() },
            judges_cuda: usage.judges_cuda,
            waste: usage.waste,
        })
    }
}

/// Returns `site-packages/torch` for a file such as `site-packages/torch/lib/libtorch.so`. Returns
/// `None` for a file outside site-packages.
fn python_package_of(file: &Path) -> Option<&Path> {
    file.ancestors().find(|path| path.parent().is_some_and(is_named_like_site))
}
