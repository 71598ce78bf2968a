//! Deciding which files a bundle has, and where each comes from.
//!
//! A file's *place* is its path in the bundle. A [`Component`] is a group of toolkit files that a
//! program needs to compile kernels at run time, such as CUDA's headers or libdevice.

use super::artifact::SourceArtifact;
use super::contents::{Bundle, BundledFile, PlacedArtifact, PlacedLibrary};
use super::libraries::{self, Reason, ShippedLibrary};
use super::licences::Licences;
use super::options::{BundleOptions, selects};
use super::{plug_ins, run_time_files};
use crate::audit::contents::sonames::Strings;
use crate::audit::contents::stub::is_stub;
use crate::audit::{self, Case, Report, rules};
use crate::helper::catalog::{Component, FileName, LIBDEVICE};
use crate::helper::host::FileSource;
use crate::helper::link::paths::is_system_dir;
use crate::helper::util::files::{dir_of, name_of};
use crate::helper::util::text::push_unique;
use crate::loader::{LoaderSystem, Object, ObjectId};
use crate::project::clients::RunTimeFile;
use crate::util::error::Failure;
use crate::util::text::display_path;
use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::rc::Rc;

/// The result of planning a bundle.
#[derive(Debug)]
pub enum PlanOutcome<'s> {
    Ready(Bundle<'s>),
    /// An artifact requires a library that cannot be found. The report is that artifact's audit.
    Lacking(Report),
}

impl<'s> Bundle<'s> {
    /// Decides what the bundle of these artifacts holds. Nothing is written.
    pub fn plan(
        artifacts: &'s [SourceArtifact],
        options: &'s BundleOptions,
    ) -> Result<PlanOutcome<'s>> {
        let mut bundle = Self::new(options);
        for artifact in artifacts {
            let case = artifact.load()?;
            if let Some(report) = report_if_lacking(&case, options)? {
                return Ok(PlanOutcome::Lacking(report));
            }
            bundle.add_artifact(artifact, case)?;
        }

        bundle.forget_omissions_that_are_shipped();
        bundle.add_included_components()?;
        bundle.warn_of_unused_exclusions();
        plug_ins::add_links(&mut bundle);
        Ok(PlanOutcome::Ready(bundle))
    }

    /// Yields each artifact with the libraries that the bundle takes for it.
    pub fn cases(&self) -> impl Iterator<Item = &Case<'s>> {
        self.artifacts.iter().map(|artifact| &artifact.case)
    }

    /// Adds an artifact, with its libraries and run-time files.
    fn add_artifact(&mut self, source: &'s SourceArtifact, case: Case<'s>) -> Result<()> {
        let root = case.process.root();
        let place = format!("{}/{}", artifact_dir(root), name_of(&case.subject.path));
        let reason = Reason::required("the artifact itself");
        self.add_file(&case.subject.machine, &place, &case.subject.path, reason)?;

        let in_sysroot = source.load_in_sysroot(&case)?;
        let library_plan = libraries::choose(&case, in_sysroot.as_ref(), self.options);
        let libraries = self.add_libraries(&case, library_plan.shipped)?;
        for name in library_plan.never_opened {
            push_unique(&mut self.never_opened, name);
        }
        for name in library_plan.from_the_system {
            push_unique(&mut self.from_the_system, name);
        }

        for path in absolute_library_paths(root) {
            let warning =
                format!("{place} names {path}; if it opens that, it needs that very path");
            self.warnings.push(warning);
        }
        for file in audit::run_time_files::needed(&case) {
            self.add_run_time_file(&case, &file)?;
        }

        let companion_links = Vec::new();
        self.artifacts.push(PlacedArtifact { place, source, case, libraries, companion_links });
        Ok(())
    }

    /// Adds each library of an artifact, in the directory where the file that loads it will look.
    fn add_libraries(
        &mut self,
        case: &Case<'_>,
        shipped: Vec<ShippedLibrary<'_>>,
    ) -> Result<Vec<PlacedLibrary>> {
        let root = case.process.root();
        let mut dirs = FxHashMap::default();
        dirs.insert(ObjectId::ROOT, artifact_dir(root));

        let mut placed = Vec::new();
        for ShippedLibrary { id, request, reason } in shipped {
            let dir = match case.dlopen_for(request) {
                // ggml's backends and ort's providers are opened from the program's directory.
                Some(load) if load.is_plug_in_of_program => artifact_dir(root),
                // A library that is opened by a path must stay beside its opener.
                Some(load) if load.is_only_by_path() => {
                    dirs.get(&request.requester).copied().unwrap_or(library_dir(root))
                }
                _ => library_dir(root),
            };
            dirs.insert(id, dir);
            placed.push(self.add_library(case, id, dir, reason)?);
        }
        Ok(placed)
    }

    /// Adds one library in `dir`, with its licence texts and a symlink for each of its other names.
    fn add_library(
        &mut self,
        case: &Case<'_>,
        id: ObjectId,
        dir: &str,
        reason: Reason,
    ) -> Result<PlacedLibrary> {
        let loaded = &case.process.objects[id];
        if is_stub(&loaded.object) {
            let problem = format!("{} is a link-time stub", case.display_path(id));
            bail!(Failure::new(problem, "see `cargo cudalink explain stub-library`"));
        }

        let file_name = bundled_file_name(case, id);
        let place = format!("{dir}/{file_name}");
        let file = self.add_file(&case.subject.machine, &place, &loaded.path, reason)?;

        if loaded.object.elf().is_some() {
            if !case.is_vendors(id) {
                file.own_library = Some(loaded.object.clone());
            }
            for request in &case.process.requests {
                let requested_name = name_of(request.name.as_ref());
                if request.found() == Some(id) && requested_name != file_name {
                    self.aliases.insert(format!("{dir}/{requested_name}"), file_name.clone());
                }
            }
        }

        self.add_licences(case, id)?;
        Ok(PlacedLibrary { id, place })
    }

    /// Adds the licence texts of a library, or warns if a vendor's library has none.
    fn add_licences(&mut self, case: &Case<'_>, id: ObjectId) -> Result<()> {
        let loaded = &case.process.objects[id];
        let is_vendors = case.is_vendors(id);

        if let Some(Licences { package, texts }) = Licences::find(&loaded.path, is_vendors) {
            let dir = library_dir(&loaded.object);
            for text in &texts {
                let place = format!("{dir}/licenses/{package}/{}", name_of(text));
                let reason = Reason::required("a licence text");
                self.add_file(&case.subject.machine, &place, text, reason)?;
            }
        } else if is_vendors {
            let name = name_of(&loaded.path);
            let warning = format!(
                "found no licence text for {name}; add it before you distribute the bundle"
            );
            push_unique(&mut self.warnings, warning);
        }
        Ok(())
    }

    /// Adds the toolkit files that a client crate, such as cudarc, needs to compile kernels at run
    /// time. If NVIDIA does not allow redistributing the files, this only warns, unless `--include`
    /// names them.
    fn add_run_time_file(&mut self, case: &Case<'_>, file: &RunTimeFile) -> Result<()> {
        let Component { name, title, is_redistributable, .. } = file.component;
        let client = &file.package_name;

        if !is_redistributable && !self.options.included_components.contains(&file.component) {
            let warning = format!(
                "{client} needs {title} at run time, which NVIDIA's licence does not list as \
                 redistributable; `--include {name}` copies that anyway"
            );
            push_unique(&mut self.warnings, warning);
            return Ok(());
        }

        let reason = Reason::required(format!("{client} compiles kernels with {title}"));
        for found in run_time_files::used_by_client(case, file)? {
            self.add_file(&case.subject.machine, &found.place, &found.source, reason.clone())?;
        }
        Ok(())
    }

    /// Adds the components that `--include` names, and libdevice if NVVM is shipped. A component
    /// that was already added for a client crate is skipped.
    fn add_included_components(&mut self) -> Result<()> {
        let mut components = Vec::new();
        for component in &self.options.included_components {
            push_unique(&mut components, *component);
        }
        if self.files.keys().any(|place| is_nvvm(place)) {
            push_unique(&mut components, &LIBDEVICE);
        }

        for component in components {
            if !self.files.contains_key(&run_time_files::place_of(component.files[0])) {
                self.add_installed_component(component)?;
            }
        }
        Ok(())
    }

    /// Adds a component from one of this machine's installations. There is always a warning,
    /// because no program is known to look for the component in the bundle.
    fn add_installed_component(&mut self, component: &Component) -> Result<()> {
        let Component { title, root_variable, .. } = component;
        let Some(first) = self.artifacts.first() else { return Ok(()) };
        let files = run_time_files::installed(&first.case, component)?;

        self.warnings.push(if files.is_empty() {
            format!("found {title} in no installation, so that is left out")
        } else {
            format!("cuda/ has {title}, but nothing is known to look there; try {root_variable}")
        });

        let this_machine = Rc::default();
        for found in files {
            self.add_file(&this_machine, &found.place, &found.source, Reason::required(*title))?;
        }
        Ok(())
    }

    /// Puts the file `source` of `machine` at `place`, and returns the entry for that place. Fails
    /// if a file with other content is there already.
    fn add_file(
        &mut self,
        machine: &Rc<LoaderSystem>,
        place: &str,
        source: &Path,
        reason: Reason,
    ) -> Result<&mut BundledFile> {
        let source = machine.files.real(source);
        let status = machine.files.status(&source);
        let size = status.with_context(|| format!("cannot read {}", display_path(&source)))?.size;

        let file = self.files.entry(place.to_owned()).or_insert_with(|| BundledFile {
            size,
            reason: reason.clone(),
            source: source.clone(),
            machine: machine.clone(),
            own_library: None,
        });
        if !has_same_content(file, machine, &source) {
            let (one, other) = (display_path(&file.source), display_path(&source));
            let problem = format!("{one} and {other} would both become {place}");
            bail!(Failure::new(problem, "bundle them apart, or build with one installation"));
        }

        // A file is optional only if it is optional for every artifact.
        if file.reason.is_optional && !reason.is_optional {
            file.reason = reason;
        }
        Ok(file)
    }

    /// Removes a library from the lists of omitted libraries if it is shipped for another artifact.
    fn forget_omissions_that_are_shipped(&mut self) {
        for place in self.files.keys() {
            let shipped = name_of(place.as_ref());
            self.never_opened.retain(|name| *name != shipped);
            self.from_the_system.retain(|name| *name != shipped);
        }
    }

    fn warn_of_unused_exclusions(&mut self) {
        for pattern in &self.options.excluded {
            let mut requested = self.artifacts.iter().flat_map(PlacedArtifact::requested_names);
            if !requested.any(|name| selects(pattern.as_str(), &name)) {
                self.warnings.push(format!("--exclude {pattern} matches no library"));
            }
        }
    }
}

/// Returns an artifact's audit report if the artifact lacks a required library that `--exclude`
/// does not name. Returns `None` if the audit has no such error, because the user's policy may
/// allow the library to be missing.
fn report_if_lacking(case: &Case<'_>, options: &BundleOptions) -> Result<Option<Report>> {
    let mut missing = case.faults().filter(|request| case.is_required(request));
    if missing.all(|request| options.excludes(&name_of(request.name.as_ref()))) {
        return Ok(None);
    }

    let report = audit::judge(std::slice::from_ref(case))?;
    let codes = [&rules::MISSING_LIBRARY, &rules::MISSING_DLOPEN, &rules::BAD_LIBRARY];
    let is_lacking = report.errors().any(|finding| codes.contains(&finding.code));
    Ok(is_lacking.then_some(report))
}

/// The bundle's directory for libraries of the same platform as `object`. Windows looks for DLLs
/// beside the program.
fn library_dir(object: &Object) -> &'static str {
    if object.pe().is_some() { "bin" } else { "lib" }
}

/// The bundle's directory for an artifact.
fn artifact_dir(artifact: &Object) -> &'static str {
    if artifact.is_executable() { "bin" } else { library_dir(artifact) }
}

/// Returns the file name for a library's copy. This is the soname if the soname and the requested
/// name are equal or one is a prefix of the other, as with `libz.so` and `libz.so.1`. Otherwise it
/// is the requested name.
fn bundled_file_name(case: &Case<'_>, id: ObjectId) -> String {
    let requested = case.process.name_of(id).into_owned();
    let soname = case.process.objects[id].object.soname.as_ref();

    match soname.and_then(|soname| soname.to_str()) {
        Some(soname) if requested.starts_with(soname) || soname.starts_with(&requested) => {
            soname.to_owned()
        }
        _ => requested,
    }
}

/// Whether the file at `place` is NVVM for Linux.
fn is_nvvm(place: &str) -> bool {
    dir_of(place.as_ref()) == Path::new("lib")
        && FileName::parse(place).is_some_and(|name| name.has_stem("nvvm"))
}

/// Whether a bundled file has the same content as the file `source` of `machine`.
fn has_same_content(file: &BundledFile, machine: &LoaderSystem, source: &Path) -> bool {
    file.source == source
        || file.machine.files.read(&file.source).as_deref() == machine.files.read(source).as_deref()
}

/// Lists the absolute paths in an artifact's strings that name a library outside the system's
/// directories. A bundle cannot redirect a `dlopen` of such a path.
fn absolute_library_paths(artifact: &Object) -> Vec<String> {
    let strings = Strings::read(artifact);
    let paths = strings.paths().filter(|path| is_absolute_non_system_file(path));
    paths.unique().map(str::to_owned).collect()
}

fn is_absolute_non_system_file(path: &str) -> bool {
    path.starts_with('/') && Path::new(path).is_file() && !is_system_dir(dir_of(path.as_ref()))
}
