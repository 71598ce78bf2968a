//! Deciding which files a bundle has, and where each comes from.

use super::{licences, run_time_files};
use crate::audit::contents::stub::is_stub;
use crate::audit::vendor::{is_driver_file, is_libc, is_system_library};
use crate::audit::{self, Case, Report, rules};
use crate::clients::RunTimeFile;
use crate::copy::have_same_content;
use crate::error::Failure;
use crate::fix::resolve;
use crate::helper::catalog::Component;
use crate::helper::host::files::{self, name_of};
use crate::helper::text::push_unique;
use crate::inputs::Inputs;
use crate::loader::{Object, ObjectId};
use crate::text::display_path;
use anyhow::{Result, bail};
use glob::Pattern;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What goes where. A *place* is a path in the bundle, such as `lib/libcudart.so.13`.
#[derive(Debug, Default)]
pub struct Bundle<'s> {
    pub files: BTreeMap<String, BundledFile>,
    pub warnings: Vec<String>,
    /// The places of symlinks, each with the name of the library that it stands for.
    pub(super) aliases: BTreeMap<String, String>,
    /// The places of the artifacts, each with all that it loads.
    pub(super) artifacts: Vec<(String, Case<'s>)>,
    pub(super) excluded: Vec<Pattern>,
    /// The run-time files that the user has asked for by name.
    included: Vec<&'static Component>,
}

#[derive(Debug)]
pub struct BundledFile {
    pub source: PathBuf,
    pub size: u64,
    /// Set for a library of the user's own whose search path points out of the bundle.
    pub(super) library_to_edit: Option<Rc<Object>>,
}

#[derive(Debug)]
pub enum Planned<'s> {
    Ready(Bundle<'s>),
    /// The audit of an artifact that lacks something which is nowhere to be found.
    Lacking(Report),
}

impl<'s> Bundle<'s> {
    pub fn plan(
        inputs: &'s Inputs,
        excluded: Vec<Pattern>,
        included: Vec<&'static Component>,
    ) -> Result<Planned<'s>> {
        let mut bundle = Self { excluded, included, ..Self::default() };

        for subject in inputs.cases()?.into_iter().map(|case| case.subject) {
            if subject.wheel.is_some() {
                let help = "set `rpath = \"wheel\"`, and let it require NVIDIA's wheels";
                bail!(Failure::new("cannot bundle a wheel", help));
            }

            let case = resolve(subject)?.case;
            if let Some(report) = bundle.report_if_lacking(&case)? {
                return Ok(Planned::Lacking(report));
            }
            bundle.add_artifact(case)?;
        }

        bundle.warn_of_idle_exclusions();
        Ok(Planned::Ready(bundle))
    }

    fn excludes(&self, name: &str) -> bool {
        self.excluded.iter().any(|pattern| pattern.matches(name))
    }

    /// The audit has the last word, because the user may have allowed what is lacking.
    fn report_if_lacking(&self, case: &Case<'_>) -> Result<Option<Report>> {
        let mut required = case.faults().filter(|request| case.is_required(request));
        if required.all(|request| self.excludes(&name_of(request.name.as_ref()))) {
            return Ok(None);
        }

        let report = audit::judge(std::slice::from_ref(case))?;
        let lacks = [&rules::MISSING_LIBRARY, &rules::MISSING_DLOPEN, &rules::BAD_LIBRARY];
        let is_lacking = report.errors().any(|finding| lacks.contains(&finding.code));
        Ok(is_lacking.then_some(report))
    }

    fn warn_of_idle_exclusions(&mut self) {
        for pattern in &self.excluded {
            // A plain word may be the name of a package.
            let names_a_file = pattern.as_str().contains(['.', '*']);
            let mut requests = self.artifacts.iter().flat_map(|(_, case)| &case.process.requests);
            if names_a_file && !requests.any(|it| pattern.matches(&name_of(it.name.as_ref()))) {
                self.warnings.push(format!("--exclude {pattern} matches no library"));
            }
        }
    }

    fn add_artifact(&mut self, case: Case<'s>) -> Result<()> {
        let artifact = case.process.root();
        let library_dir = if artifact.pe().is_some() { "bin" } else { "lib" };
        let own_dir = if artifact.is_executable() { "bin" } else { library_dir };
        let place = format!("{own_dir}/{}", name_of(&case.subject.path));
        self.add_file(&place, &case.subject.path, None)?;

        // What a library that is left out loads is left out with it.
        let mut shipped = FxHashSet::from_iter([ObjectId::ROOT]);
        for id in case.process.library_ids() {
            let is_wanted = case.process.requester_of(id).is_some_and(|it| shipped.contains(&it));
            if is_wanted && !self.leaves_out(&case, id) {
                let load = case.process.first_request_for(id).and_then(|it| case.opening_of(it));
                let is_plug_in = load.is_some_and(|load| load.is_plug_in_of_program);
                self.add_library(&case, id, if is_plug_in { own_dir } else { library_dir })?;
                shipped.insert(id);
            }
        }

        for file in case.clients().run_time_files(artifact) {
            self.add_run_time_file(&case, &file)?;
        }
        self.artifacts.push((place, case));
        Ok(())
    }

    fn leaves_out(&self, case: &Case<'_>, id: ObjectId) -> bool {
        let name = case.process.name_of(id);
        is_libc(&name)
            || (is_system_library(&name) && case.is_from_system(id))
            || is_driver_file(&case.process.objects[id].object)
            || self.excludes(&name)
    }

    fn add_library(&mut self, case: &Case<'_>, id: ObjectId, dir: &str) -> Result<()> {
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
        let needs_edit = points_out_of_bundle(&loaded.object) && !case.is_vendors(id);
        let to_edit = needs_edit.then(|| loaded.object.clone());
        self.add_file(&format!("{dir}/{file_name}"), &loaded.path, to_edit)?;

        for request in case.process.requests.iter().filter(|request| request.found() == Some(id)) {
            let asked = name_of(request.name.as_ref());
            if asked != file_name && loaded.object.elf().is_some() {
                self.aliases.insert(format!("{dir}/{asked}"), file_name.to_owned());
            }
        }
        self.add_licences(&loaded.path, case.is_vendors(id), dir)
    }

    fn add_run_time_file(&mut self, case: &Case<'_>, file: &RunTimeFile) -> Result<()> {
        let Component { name, title, is_redistributable, .. } = file.component;
        if !is_redistributable && !self.included.contains(&file.component) {
            let warning = format!(
                "{} needs {title} at run time, which NVIDIA's licence does not list as \
                 redistributable; `--include {name}` copies that anyway",
                file.package_name
            );
            push_unique(&mut self.warnings, warning);
            return Ok(());
        }

        for (place, source) in run_time_files::places(case, file) {
            self.add_file(&place, &source, None)?;
        }
        Ok(())
    }

    fn add_licences(&mut self, library: &Path, is_vendors: bool, dir: &str) -> Result<()> {
        if let Some(licences) = licences::of(library, is_vendors) {
            for text in &licences.texts {
                let place = format!("{dir}/licenses/{}/{}", licences.package, name_of(text));
                self.add_file(&place, text, None)?;
            }
        } else if is_vendors {
            let name = name_of(library);
            let warning = format!(
                "found no licence text for {name}; add it before you distribute the bundle"
            );
            push_unique(&mut self.warnings, warning);
        }
        Ok(())
    }

    fn add_file(
        &mut self,
        place: &str,
        source: &Path,
        library_to_edit: Option<Rc<Object>>,
    ) -> Result<()> {
        let Some(known) = self.files.get(place) else {
            let size = source.metadata()?.len();
            let file = BundledFile { source: files::real(source), size, library_to_edit };
            self.files.insert(place.to_owned(), file);
            return Ok(());
        };

        if known.source != files::real(source) && !have_same_content(&known.source, source) {
            let (one, other) = (display_path(&known.source), display_path(source));
            let problem = format!("{one} and {other} would both become {place}");
            bail!(Failure::new(problem, "bundle them apart, or build with one installation"));
        }
        Ok(())
    }
}

/// Whether a library names absolute paths, or has a `DT_RUNPATH` that leaves out its own directory.
fn points_out_of_bundle(library: &Object) -> bool {
    let is_own_dir =
        |entry: &[u8]| matches!(entry, b"$ORIGIN" | b"${ORIGIN}" | b"$ORIGIN/." | b"$ORIGIN/");

    library.search_path().any(|entry| entry.starts_with(b"/"))
        || library.binary.needed().iter().any(|name| name.starts_with('/'))
        || (library.runpath().is_some() && !library.search_path().any(is_own_dir))
}
