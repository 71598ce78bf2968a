//! Deciding which files a bundle has, and where each comes from.

use super::artifact::Artifact;
use super::libraries::{self, Reason, Shipped};
use super::wishes::Wishes;
use super::{licences, run_time_files};
use crate::audit::contents::stub::is_stub;
use crate::audit::{self, Case, Report, rules};
use crate::clients::RunTimeFile;
use crate::error::Failure;
use crate::helper::catalog::Component;
use crate::helper::host::FileSource;
use crate::helper::host::files::name_of;
use crate::helper::text::push_unique;
use crate::loader::{Machine, Object, ObjectId};
use crate::text::display_path;
use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What goes where. A *place* is a path in the bundle, such as `lib/libcudart.so.13`.
#[derive(Debug)]
pub struct Bundle<'s> {
    pub files: BTreeMap<String, BundledFile>,
    pub warnings: Vec<String>,
    /// The names of the libraries that are left out because nothing can open them.
    pub never_opened: Vec<String>,
    /// The names of those that are left out because the other machine is taken to have them.
    pub from_the_system: Vec<String>,
    /// The places of symlinks, each with the relative path of the library that it stands for.
    pub(super) aliases: BTreeMap<String, String>,
    pub(super) artifacts: Vec<PlacedArtifact<'s>>,
    pub(super) wishes: &'s Wishes,
}

#[derive(Debug)]
pub(super) struct PlacedArtifact<'s> {
    pub place: String,
    pub artifact: &'s Artifact,
    /// The artifact as it loads before it is bundled.
    pub case: Case<'s>,
    /// The libraries that are shipped for it, with their places.
    pub libraries: Vec<(ObjectId, String)>,
}

#[derive(Debug)]
pub struct BundledFile {
    pub size: u64,
    pub reason: Reason,
    pub(super) source: PathBuf,
    /// The machine that has the source.
    pub(super) machine: Rc<Machine>,
    /// Set for a library of the user's own whose search path would not serve in the bundle.
    pub(super) library_to_edit: Option<Rc<Object>>,
}

#[derive(Debug)]
pub enum Planned<'s> {
    Ready(Bundle<'s>),
    /// The audit of an artifact that lacks something which is nowhere to be found.
    Lacking(Report),
}

impl<'s> Bundle<'s> {
    pub fn plan(artifacts: &'s [Artifact], wishes: &'s Wishes) -> Result<Planned<'s>> {
        let mut bundle = Self {
            files: BTreeMap::new(),
            warnings: Vec::new(),
            never_opened: Vec::new(),
            from_the_system: Vec::new(),
            aliases: BTreeMap::new(),
            artifacts: Vec::new(),
            wishes,
        };

        for artifact in artifacts {
            let case = artifact.load()?;
            if let Some(report) = bundle.report_if_lacking(&case)? {
                return Ok(Planned::Lacking(report));
            }
            bundle.add_artifact(artifact, case)?;
        }

        // Another artifact may have a use for what one leaves out.
        let is_shipped =
            |name: &String| bundle.files.keys().any(|it| name_of(it.as_ref()) == *name);
        bundle.never_opened.retain(|name| !is_shipped(name));
        bundle.from_the_system.retain(|name| !is_shipped(name));
        bundle.warn_of_idle_wishes();
        Ok(Planned::Ready(bundle))
    }

    /// The audit has the last word, because the user may have allowed what is lacking.
    fn report_if_lacking(&self, case: &Case<'_>) -> Result<Option<Report>> {
        let mut required = case.faults().filter(|request| case.is_required(request));
        if required.all(|request| self.wishes.excludes(&name_of(request.name.as_ref()))) {
            return Ok(None);
        }

        let report = audit::judge(std::slice::from_ref(case))?;
        let lacks = [&rules::MISSING_LIBRARY, &rules::MISSING_DLOPEN, &rules::BAD_LIBRARY];
        let is_lacking = report.errors().any(|finding| lacks.contains(&finding.code));
        Ok(is_lacking.then_some(report))
    }

    fn warn_of_idle_wishes(&mut self) {
        let cases = || self.artifacts.iter().map(|artifact| &artifact.case);

        for pattern in &self.wishes.excluded {
            // A plain word may be the name of a package.
            let names_a_file = pattern.as_str().contains(['.', '*']);
            let mut requests = cases().flat_map(|case| &case.process.requests);
            if names_a_file && !requests.any(|it| pattern.matches(&name_of(it.name.as_ref()))) {
                self.warnings.push(format!("--exclude {pattern} matches no library"));
            }
        }

        for Component { name, title, .. } in &self.wishes.components {
            let mut files =
                cases().flat_map(|case| case.clients().run_time_files(case.process.root()));
            if !files.any(|file| file.component.name == *name) {
                self.warnings.push(format!("nothing here looks for {title}, so that is left out"));
            }
        }
    }

    fn add_artifact(&mut self, artifact: &'s Artifact, case: Case<'s>) -> Result<()> {
        let root = case.process.root();
        let library_dir = if root.pe().is_some() { "bin" } else { "lib" };
        let own_dir = if root.is_executable() { "bin" } else { library_dir };
        let place = format!("{own_dir}/{}", name_of(&case.subject.path));
        self.add_file(&case, &place, &case.subject.path, Reason::required("the artifact itself"))?;

        let chosen =
            libraries::choose(&case, artifact.on_other_machine(&case)?.as_ref(), self.wishes);
        let mut dirs = FxHashMap::from_iter([(ObjectId::ROOT, own_dir)]);
        let mut libraries = Vec::new();
        for library in chosen.shipped {
            let dir = match case.opening_of(library.request) {
                Some(load) if load.is_plug_in_of_program => own_dir,
                Some(load) if load.is_only_by_path() => {
                    dirs.get(&library.request.requester).unwrap_or(&library_dir)
                }
                _ => library_dir,
            };
            dirs.insert(library.id, dir);
            libraries.push((library.id, self.add_library(&case, library, dir)?));
        }
        chosen.never_opened.into_iter().for_each(|it| push_unique(&mut self.never_opened, it));
        chosen
            .from_the_system
            .into_iter()
            .for_each(|it| push_unique(&mut self.from_the_system, it));

        for file in case.clients().run_time_files(root) {
            self.add_run_time_file(&case, &file)?;
        }
        self.artifacts.push(PlacedArtifact { place, artifact, case, libraries });
        Ok(())
    }

    /// Returns its place.
    fn add_library(&mut self, case: &Case<'_>, library: Shipped<'_>, dir: &str) -> Result<String> {
        let Shipped { id, reason, .. } = library;
        let loaded = &case.process.objects[id];
        if is_stub(&loaded.object) {
            let problem = format!("{} is a link-time stub", case.display_path(id));
            bail!(Failure::new(problem, "see `cargo cudalink explain stub-library`"));
        }

        // The file gets its soname, unless it was asked for by another name entirely.
        let name = case.process.name_of(id);
        let file_name = match loaded.object.soname.as_ref().and_then(|soname| soname.to_str()) {
            Some(soname) if name.starts_with(soname) || soname.starts_with(&*name) => soname,
            _ => &name,
        };
        let place = format!("{dir}/{file_name}");
        let file = self.add_file(case, &place, &loaded.path, reason)?;
        if !serves_in_bundle(&loaded.object, dir) && !case.is_vendors(id) {
            file.library_to_edit = Some(loaded.object.clone());
        }

        for request in case.process.requests.iter().filter(|request| request.found() == Some(id)) {
            let asked = name_of(request.name.as_ref());
            if asked != file_name && loaded.object.elf().is_some() {
                self.aliases.insert(format!("{dir}/{asked}"), file_name.to_owned());
            }
        }
        self.add_licences(case, id)?;
        Ok(place)
    }

    fn add_run_time_file(&mut self, case: &Case<'_>, file: &RunTimeFile) -> Result<()> {
        let Component { name, title, is_redistributable, .. } = file.component;
        if !is_redistributable && !self.wishes.components.contains(&file.component) {
            let warning = format!(
                "{} needs {title} at run time, which NVIDIA's licence does not list as \
                 redistributable; `--include {name}` copies that anyway",
                file.package_name
            );
            push_unique(&mut self.warnings, warning);
            return Ok(());
        }

        let reason =
            Reason::required(format!("{} compiles kernels with {title}", file.package_name));
        for (place, source) in run_time_files::places(case, file) {
            self.add_file(case, &place, &source, reason.clone())?;
        }
        Ok(())
    }

    fn add_licences(&mut self, case: &Case<'_>, id: ObjectId) -> Result<()> {
        let loaded = &case.process.objects[id];
        let dir = if loaded.object.pe().is_some() { "bin" } else { "lib" };

        if let Some(licences) = licences::of(&loaded.path, case.is_vendors(id)) {
            for text in &licences.texts {
                let place = format!("{dir}/licenses/{}/{}", licences.package, name_of(text));
                self.add_file(case, &place, text, Reason::required("a licence text"))?;
            }
        } else if case.is_vendors(id) {
            let name = name_of(&loaded.path);
            let warning = format!(
                "found no licence text for {name}; add it before you distribute the bundle"
            );
            push_unique(&mut self.warnings, warning);
        }
        Ok(())
    }

    fn add_file(
        &mut self,
        case: &Case<'_>,
        place: &str,
        source: &Path,
        reason: Reason,
    ) -> Result<&mut BundledFile> {
        let machine = &case.subject.machine;
        let source = machine.files.real(source);
        let status = machine.files.status(&source);
        let size = status.with_context(|| format!("cannot read {}", display_path(&source)))?.size;

        let file = self.files.entry(place.to_owned()).or_insert_with(|| BundledFile {
            size,
            reason: reason.clone(),
            source: source.clone(),
            machine: machine.clone(),
            library_to_edit: None,
        });
        let content = file.machine.files.read(&file.source);
        if file.source != source && content.as_deref() != machine.files.read(&source).as_deref() {
            let (one, other) = (display_path(&file.source), display_path(&source));
            let problem = format!("{one} and {other} would both become {place}");
            bail!(Failure::new(problem, "bundle them apart, or build with one installation"));
        }

        if file.reason.is_optional && !reason.is_optional {
            file.reason = reason;
        }
        Ok(file)
    }
}

/// A library must name no absolute path. A `DT_RUNPATH` cuts it off from the program's search path,
/// so that must lead to `lib` by itself.
fn serves_in_bundle(library: &Object, dir: &str) -> bool {
    let is_own_dir =
        |entry: &[u8]| matches!(entry, b"$ORIGIN" | b"${ORIGIN}" | b"$ORIGIN/." | b"$ORIGIN/");

    library.elf().is_none()
        || (!library.search_path().any(|entry| entry.starts_with(b"/"))
            && !library.binary.needed().iter().any(|name| name.starts_with('/'))
            && (library.runpath().is_none()
                || (dir == "lib" && library.search_path().any(is_own_dir))))
}
