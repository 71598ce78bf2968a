//! Choosing the files of an image to judge.

use super::census::{self, NativeFile, Role};
use super::start::{self, Start};
use super::waste;
use crate::audit::contents::sonames;
use crate::audit::{self, ImageSurvey, Policy, StartProblem, Subject};
use crate::error::Failure;
use crate::helper::catalog::LibrarySpec;
use crate::image::Image;
use crate::inputs::collection::Inputs;
use crate::inputs::directory::Directory;
use crate::inputs::file;
use crate::loader::{LoadOptions, Machine};
use crate::storage::FileId;
use crate::text::display_path;
use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub fn add(inputs: &mut Inputs, image: &Image, policy: &Rc<Policy>) -> Result<()> {
    let name = display_path(&image.path);
    ensure!(
        inputs.policies.of_flags.sysroot.is_none(),
        "{name} is an image, which is its own root; leave out `--sysroot`"
    );

    let mut start = start::follow(image);
    let machine = Rc::new(image.machine(&start.library_dirs));
    let census = census::take(image);
    let first = inputs.subjects.len();
    let mut selection = Selection { inputs, image, machine, policy, judged: FxHashSet::default() };

    if selection.inputs.entries.is_empty() {
        selection.add_what_starts(&start, &census)?;
    } else {
        selection.add_entries()?;
        start.problems.retain(|problem| matches!(problem, StartProblem::UnknownUser(_)));
    }

    // Launchers come last, and that they load is not enough for a pass.
    let cannot_start = start.problems.iter().any(StartProblem::is_certain);
    if selection.inputs.subjects.len() == first && !cannot_start {
        bail!(nothing_to_audit(image, &name));
    }
    if selection.inputs.entries.is_empty() {
        selection.add_helpers(&start.helpers)?;
    }

    let survey = selection.survey(first, start.problems, &census)?;
    inputs.images.push(survey);
    Ok(())
}

fn nothing_to_audit(image: &Image, name: &str) -> Failure {
    let starts = match image.config.command().as_slice() {
        [] => "has no entry point".to_owned(),
        words => format!("starts `{}`", words.join(" ")),
    };
    Failure::new(
        format!("nothing to audit: {name} {starts}, and no program or extension in it uses CUDA"),
        "name the program or library that it runs with `--entry PATH`",
    )
}

struct Selection<'a> {
    inputs: &'a mut Inputs,
    image: &'a Image,
    machine: Rc<Machine>,
    policy: &'a Rc<Policy>,
    judged: FxHashSet<FileId>,
}

/// What some files load.
#[derive(Debug, Default)]
struct Reach {
    files: FxHashSet<FileId>,
    /// The libraries that those files name in their strings, and so may open.
    named: Vec<&'static LibrarySpec>,
}

impl Selection<'_> {
    fn add_entries(&mut self) -> Result<()> {
        let files = &self.machine.clone().files;
        for entry in self.inputs.entries.clone() {
            let in_working_dir = || start::find_command(self.image, files, &format!("./{entry}"));
            let path = start::find_command(self.image, files, &entry).or_else(in_working_dir);
            let image = display_path(&self.image.path);
            let path =
                path.with_context(|| format!("{image} has no `{entry}`, which --entry names"))?;

            if files.is_dir(&path) {
                Directory::packed(&path, self.policy, self.machine.clone()).add_all(self.inputs)?;
            } else {
                self.add_file(&path, None)?;
            }
        }
        Ok(())
    }

    fn add_what_starts(&mut self, start: &Start, census: &[NativeFile]) -> Result<()> {
        for program in &start.programs {
            self.add_file(program, None)?;
        }
        if start.is_direct {
            return Ok(());
        }

        // What the image's user cannot reach is not what the container runs.
        let machine = self.machine.clone();
        let users =
            census.iter().filter(|it| it.uses_cuda && machine.files.object(&it.path).is_some());
        let mut packages = Vec::new();
        for file in users {
            match python_package_of(&file.path) {
                Some(package) if !packages.contains(&package) => packages.push(package),
                None if matches!(file.role, Role::Program | Role::Extension) => {
                    self.add_file(&file.path, None)?;
                }
                _ => {}
            }
        }

        packages.into_iter().try_for_each(|package| self.add_python_package(package, census))
    }

    /// A package is judged as a directory is, so that it may do without its optional parts.
    fn add_python_package(&mut self, package: &Path, census: &[NativeFile]) -> Result<()> {
        let members = Vec::from_iter(census.iter().filter(|file| file.path.starts_with(package)));
        // auditwheel's `.libs` and NVIDIA's wheels only serve other packages.
        if package.extension().is_some_and(|it| it == "libs")
            || members.iter().all(|it| it.role == Role::Cuda)
        {
            return Ok(());
        }

        self.judged.extend(members.iter().map(|file| file.id));
        let paths = Vec::from_iter(members.iter().map(|file| file.path.clone()));
        let site = Directory::packed(
            package.parent().unwrap_or(package),
            self.policy,
            self.machine.clone(),
        );
        site.add_files(self.inputs, &paths)
    }

    /// What is demanded of the application is not demanded of a shell.
    fn add_helpers(&mut self, helpers: &[PathBuf]) -> Result<()> {
        let Policy { denies_warnings, allow, .. } = Policy::clone(self.policy);
        let policy = Rc::new(Policy { denies_warnings, allow, ..Policy::default() });
        helpers.iter().try_for_each(|path| self.add_file(path, Some(&policy)))
    }

    fn add_file(&mut self, path: &Path, policy: Option<&Rc<Policy>>) -> Result<()> {
        let own_policy = self.inputs.policies.of_member(path, self.policy)?;
        let subject = self.subject(path, policy.unwrap_or(&own_policy))?;
        if self.judged.insert(subject.object.id) {
            self.inputs.subjects.push(subject);
        }
        Ok(())
    }

    fn subject(&self, path: &Path, policy: &Rc<Policy>) -> Result<Subject> {
        let path = PathBuf::from_iter(path.components());
        file::subject_on(self.inputs, self.machine.clone(), &path, policy)
            .with_context(|| format!("cannot audit {}", display_path(&path)))
    }

    /// `first` is the position of the image's first subject.
    fn survey(
        &self,
        first: usize,
        start_problems: Vec<StartProblem>,
        census: &[NativeFile],
    ) -> Result<ImageSurvey> {
        let mut reach = Reach::default();
        for subject in &self.inputs.subjects[first..] {
            reach.add(subject)?;
        }
        let users = census.iter().filter(|file| file.uses_cuda);
        let (judged, mut others): (Vec<_>, Vec<_>) =
            users.partition(|it| reach.files.contains(&it.id));
        others.retain(|file| file.role != Role::Cuda);

        for file in &others {
            if let Ok(subject) = self.subject(&file.path, self.policy) {
                reach.add(&subject)?;
            }
        }
        // With `--entry`, the user has chosen what to leave out.
        let unjudged = if self.inputs.entries.is_empty() { others } else { Vec::new() };

        Ok(ImageSurvey {
            path: self.image.path.clone(),
            machine: self.machine.clone(),
            policy: self.policy.clone(),
            start_problems,
            other_platforms: self.image.other_platforms.clone(),
            unjudged: unjudged.iter().map(|file| file.path.clone()).collect(),
            judges_cuda: !judged.is_empty(),
            waste: waste::find(self.image, &reach.files, &reach.named),
        })
    }
}

impl Reach {
    fn add(&mut self, subject: &Subject) -> Result<()> {
        if self.files.contains(&subject.object.id) {
            return Ok(());
        }

        let case = audit::load(subject, &LoadOptions::default())?;
        for (id, loaded) in case.process.objects_with_ids() {
            self.files.insert(loaded.object.id);
            self.named.extend(sonames::in_strings_of(&case, id).iter().map(|(spec, _)| spec));
        }
        Ok(())
    }
}

/// The entry of site-packages that holds a file.
fn python_package_of(file: &Path) -> Option<&Path> {
    let is_site = |dir: &Path| dir.ends_with("site-packages") || dir.ends_with("dist-packages");
    file.ancestors().find(|path| path.parent().is_some_and(is_site))
}
