//! Choosing the files of an image to judge.
//!
//! With `--entry`, the audit judges the named files. Otherwise it judges the programs that the
//! entry point starts. If the entry point is not the application itself, it also judges all files
//! that use CUDA.
//!
//! Shells, launchers, interpreters and a script's other programs are *auxiliary*. They are judged,
//! but an image does not pass just because they load.

use super::machines::Machines;
use super::native_files::{self, NativeFile, NativeRole};
use super::programs::ProgramFinder;
use super::shell::Shell;
use super::startup::{StartedProgram, Startup};
use super::{runtime, start, survey};
use crate::audit::inputs::collection::Inputs;
use crate::audit::inputs::directory::Directory;
use crate::audit::inputs::file;
use crate::audit::{self, Choice, ImageSurvey, Policy, PossibleStarts, StartProblem, Subject};
use crate::helper::util::files::is_named_like_site;
use crate::loader::{CacheSource, LoadOptions, LoaderSystem};
use crate::util::error::Failure;
use crate::util::text::display_path;
use crate::vfs::FileId;
use crate::vfs::image::Image;
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The state of adding one image's subjects to the inputs.
struct ImageSelection<'a> {
    inputs: &'a mut Inputs,
    image: &'a Image,
    policy: &'a Rc<Policy>,
    native_files: &'a [NativeFile],
    cuda_users: FxHashSet<FileId>,
    startup: Startup,
    machines: Machines<'a>,
    /// How the files may start that the container's main process loads or runs unseen.
    main_starts: Rc<PossibleStarts>,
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

    let native_files = native_files::list(image)?;
    let cuda_users: FxHashSet<FileId> =
        native_files.iter().filter(|file| file.uses_cuda).map(|file| file.id).collect();
    let startup = start::follow(image, &cuda_users);

    // Nobody starts an image without CUDA through NVIDIA's runtime.
    let caches =
        if cuda_users.is_empty() { vec![CacheSource::File] } else { runtime::caches(image) };
    let mut machines = Machines::new(image, caches, &startup.file_changes);

    let mut selection = ImageSelection {
        image,
        policy,
        native_files: &native_files,
        cuda_users,
        main_starts: machines.starts_for(&startup.worker_settings),
        machines,
        startup,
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

    /// Returns the machine that the container's main process likeliest runs on.
    fn main_machine(&self) -> Rc<LoaderSystem> {
        self.main_starts.machines[0].clone()
    }

    /// Adds the members of a directory, which the main process may load or run. `add` adds them.
    fn add_directory(
        &mut self,
        dir: &Path,
        add: impl FnOnce(&Directory, &mut Inputs) -> Result<()>,
    ) -> Result<()> {
        let mut directory = Directory::packed(dir, self.policy, self.main_machine());
        directory.starts = Some(self.main_starts.clone());
        add(&directory, self.inputs)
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
            self.add_directory(&path, Directory::add_all)
        } else if files.object(&path).is_none()
            && let Some(denied) = files.denied_part(&path)
        {
            self.startup.problems.push(StartProblem::NotExecutable(finder.container_path(&denied)));
            Ok(())
        } else {
            self.add_file(&path, self.main_starts.clone(), None)
        }
    }

    /// Adds what a container of the image runs. Returns whether that is enough for a verdict.
    fn add_what_starts(&mut self) -> Result<bool> {
        let mut auxiliary_programs = Vec::new();
        for program in std::mem::take(&mut self.startup.programs) {
            if program.is_application
                || self.id_of(&program.path).is_some_and(|id| self.cuda_users.contains(&id))
            {
                let starts = self.machines.starts_for(&program.settings);
                self.add_file(&program.path, starts, self.choice_of(&program))?;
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

    fn id_of(&self, path: &Path) -> Option<FileId> {
        let storage = self.image.storage_as_root();
        storage.resolve(path).and_then(|path| storage.status(&path)).ok().map(|status| status.id)
    }

    /// Returns what may be started in place of `program`, unless the container always starts it.
    fn choice_of(&self, program: &StartedProgram) -> Option<Rc<Choice>> {
        if self.startup.always_starts(&program.path) {
            return None;
        }
        let alternatives = self.startup.alternatives_to(&program.path);
        let alternatives = alternatives.iter().filter_map(|path| self.id_of(path)).collect();
        Some(Rc::new(Choice { line: program.line.clone(), alternatives }))
    }

    /// Adds shells, launchers and similar programs under the default policy, because the user's
    /// requirements, such as `--portable`, are meant for the application. Only the policy's
    /// exceptions and its treatment of warnings are kept.
    fn add_auxiliary_programs(&mut self, programs: &[StartedProgram]) -> Result<()> {
        let Policy { denies_warnings, allow, .. } = Policy::clone(self.policy);
        let policy = Rc::new(Policy { denies_warnings, allow, ..Policy::default() });

        for program in programs {
            let starts = self.machines.starts_for(&program.settings);
            self.add_file_with_policy(&program.path, starts, self.choice_of(program), &policy)?;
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

    /// Adds the programs, extensions and Python environments that use CUDA. A file that the
    /// container's user cannot reach is left out, because the container cannot be meant to run it.
    fn add_cuda_users(&mut self) -> Result<()> {
        let machine = self.main_machine();
        let (in_sites, others): (Vec<_>, Vec<_>) =
            self.native_files.iter().partition(|file| site_of(&file.path).is_some());

        let is_judged = |file: &&NativeFile| {
            file.uses_cuda
                && matches!(file.role, NativeRole::Program | NativeRole::Extension)
                && machine.files.object(&file.path).is_some()
        };
        let users: Vec<&NativeFile> = others.into_iter().filter(is_judged).collect();
        for file in &users {
            self.add_file(&file.path, self.main_starts.clone(), self.choice_among(file, &users))?;
        }

        let mut cuda_sites = Vec::new();
        for file in in_sites {
            if let Some(site) = site_of(&file.path)
                && !cuda_sites.contains(&site)
                && self.is_reachable_cuda_part(&machine, file)
            {
                cuda_sites.push(site);
            }
        }
        self.add_python_sites(&cuda_sites)
    }

    /// If the main command is unknown, returns the other programs that it may be in place of `file`.
    fn choice_among(&self, file: &NativeFile, users: &[&NativeFile]) -> Option<Rc<Choice>> {
        let line = self.startup.unknown_command.clone()?;
        let others =
            users.iter().filter(|other| other.role == NativeRole::Program && other.id != file.id);
        let choice = Choice { line, alternatives: others.map(|other| other.id).collect() };
        (file.role == NativeRole::Program).then(|| Rc::new(choice))
    }

    /// Whether the container's user can read a file of a Python package, and the file uses CUDA or
    /// its package says that it does. A file that has lost its library may no longer show CUDA.
    fn is_reachable_cuda_part(&self, machine: &Rc<LoaderSystem>, file: &NativeFile) -> bool {
        machine.files.object(&file.path).is_some()
            && (file.uses_cuda
                || (self.inputs.packages.owner_of(machine, &file.path))
                    .is_some_and(|owner| owner.declares_cuda()))
    }

    /// Judges each of `cuda_sites` as a directory, and records the libraries that are gone from any
    /// site-packages of the image.
    fn add_python_sites(&mut self, cuda_sites: &[&Path]) -> Result<()> {
        let (image, machine) = (self.image, self.main_machine());
        let mut records = Vec::new();
        let mut members = Vec::new();
        for (relative, node) in
            image.tree.walk().filter(|(_, node)| !image.tree.node(*node).is_dir())
        {
            let path = image.path.join(&relative);
            if path.ends_with("RECORD") && !native_files::is_in_cache(image, &relative) {
                records.push(path);
            } else if cuda_sites.iter().any(|site| path.starts_with(site))
                && native_files::may_be_native(image, &relative, node)
                && machine.files.denied_part(&path).is_none()
                && !self.subjects().iter().any(|subject| subject.path == path)
            {
                members.push(path);
            }
        }
        // As in a directory, a file comes before any symlink to it.
        members.sort_by_cached_key(|path| machine.files.link_target(path).is_some());

        for site in cuda_sites {
            let own: Vec<PathBuf> =
                members.iter().filter(|path| site_of(path) == Some(site)).cloned().collect();
            self.add_directory(site, |directory, inputs| directory.add_members(inputs, &own))?;
        }
        for site in records.iter().filter_map(|record| site_of(record)).unique() {
            Directory::packed(site, self.policy, machine.clone()).add_deleted_libraries(
                self.inputs,
                site,
                &records,
            );
        }
        Ok(())
    }

    /// Adds a file under the policy of the cargo package that builds it, or else the image's
    /// policy.
    fn add_file(
        &mut self,
        path: &Path,
        starts: Rc<PossibleStarts>,
        choice: Option<Rc<Choice>>,
    ) -> Result<()> {
        let policy = self.inputs.policies.for_member(path, self.policy)?;
        self.add_file_with_policy(path, starts, choice, &policy)
    }

    /// Adds a file, unless the same file was added before under any name.
    fn add_file_with_policy(
        &mut self,
        path: &Path,
        starts: Rc<PossibleStarts>,
        choice: Option<Rc<Choice>>,
        policy: &Rc<Policy>,
    ) -> Result<()> {
        let subject = self.open_subject(&starts.machines[0], path, policy)?;
        if self.subjects().iter().all(|known| known.object.id != subject.object.id) {
            self.inputs.subjects.push(Subject { starts: Some(starts), choice, ..subject });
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

    fn into_survey(self) -> Result<ImageSurvey> {
        let machine = self.main_machine();
        let usage =
            survey::cuda_usage(self.image, &machine, self.subjects(), self.native_files, |path| {
                self.open_subject(&machine, path, self.policy)
            })?;

        Ok(ImageSurvey {
            path: self.image.path.clone(),
            policy: self.policy.clone(),
            variables: machine.environment.container_variables.clone().unwrap_or_default(),
            start_problems: self.startup.problems,
            injected_programs: self.startup.injected_programs,
            baked_drivers: usage.baked_drivers,
            other_platforms: self.image.other_platforms.clone(),
            // With `--entry`, the user has chosen what to leave out.
            unjudged: if self.inputs.entries.is_empty() { usage.unjudged } else { Vec::new() },
            judges_cuda: usage.judges_cuda,
            waste: usage.waste,
        })
    }
}

/// Returns the site-packages directory that a file is in, at any depth.
fn site_of(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).find(|dir| is_named_like_site(dir))
}
