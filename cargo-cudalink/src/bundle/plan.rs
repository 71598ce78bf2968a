//! `bundle`: a directory with everything that loads, which runs wherever it is moved.

use super::licences;
use super::output_dir::{self, OutputDir, is_same};
use crate::audit::{
    self, Case, Exception, InstallationIndex, Level, Policy, Report, is_driver_file, is_libc,
    is_stub, is_system_library, is_vendor_file, rules,
};
use crate::error::Failure;
use crate::fix::edit::Edit;
use crate::fix::repair;
use crate::fix::resolve::resolve;
use crate::helper::host::files::{self, name_of};
use crate::inputs::Inputs;
use crate::loader::{Object, ObjectId};
use crate::text::display_path;
use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What goes where. The keys are paths in the bundle.
#[derive(Debug, Default)]
pub struct Bundle<'s> {
    pub files: BTreeMap<String, Item>,
    /// Further names for a library, each with the file name that it stands for.
    pub aliases: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    artifacts: Vec<(String, Case<'s>)>,
    excluded: Vec<Pattern>,
}

#[derive(Debug)]
pub struct Item {
    pub source: PathBuf,
    pub size: u64,
    /// Set for the user's own libraries whose search path points elsewhere.
    to_edit: Option<Rc<Object>>,
}

impl<'s> Bundle<'s> {
    /// `Err` inside holds the audit of artifacts that lack something which is nowhere to be found.
    pub fn plan(
        inputs: &'s Inputs,
        excluded: &[Pattern],
        installations: &InstallationIndex,
    ) -> Result<std::result::Result<Self, Report>> {
        let mut bundle = Self { excluded: excluded.to_vec(), ..Self::default() };
        for subject in inputs.cases()?.into_iter().map(|case| case.subject) {
            ensure!(
                subject.wheel.is_none(),
                Failure::new(
                    "cannot bundle a wheel",
                    "set `rpath = \"wheel\"`, and let it require NVIDIA's wheels"
                )
            );
            let (case, _) = resolve(subject, installations)?;
            let is_lacking = |request: &crate::loader::Request| {
                case.severity(request.group) == Level::Error
                    && !bundle.excludes(&name_of(request.name.as_ref()))
            };
            if case.faults().any(is_lacking) {
                let report = audit::judge(std::slice::from_ref(&case), installations)?;
                if report.findings().any(|(_, f)| {
                    f.level == Level::Error
                        && [&rules::MISSING_LIBRARY, &rules::MISSING_DLOPEN, &rules::BAD_LIBRARY]
                            .contains(&f.code)
                }) {
                    return Ok(Err(report));
                }
            }
            bundle.add_artifact(case)?;
        }
        for pattern in excluded {
            let mut requests = bundle.artifacts.iter().flat_map(|(_, case)| &case.process.requests);
            if pattern.as_str().contains(['.', '*'])
                && !requests.any(|request| pattern.matches(&name_of(request.name.as_ref())))
            {
                bundle.warnings.push(format!("--exclude {pattern} matches no library"));
            }
        }
        Ok(Ok(bundle))
    }

    fn excludes(&self, name: &str) -> bool {
        self.excluded.iter().any(|pattern| pattern.matches(name))
    }

    fn add_artifact(&mut self, case: Case<'s>) -> Result<()> {
        let process = &case.process;
        let libraries = if process.root().pe().is_some() { "bin" } else { "lib" };
        let place = format!(
            "{}/{}",
            if process.root().is_executable() { "bin" } else { libraries },
            name_of(&case.subject.path)
        );
        self.add(&place, &case.subject.path, None)?;
        let mut is_left_out = vec![false; process.objects.len()];
        for (index, loaded) in process.objects_with_ids().skip(1) {
            let name = process.name_of(index);
            let is_the_systems =
                is_libc(&name) || (is_system_library(&name) && case.is_from_system(index));
            let requester = process.requester_of(index).unwrap_or(ObjectId::ROOT);
            is_left_out[index.index()] = is_left_out[requester.index()]
                || is_the_systems
                || is_driver_file(&loaded.object)
                || self.excludes(&name);
            if is_left_out[index.index()] {
                continue;
            }
            ensure!(
                !is_stub(&loaded.object),
                Failure::new(
                    format!("{} is a link-time stub", case.display_path(index)),
                    "see `cargo cudalink explain stub-library`"
                )
            );
            // The soname, unless the file goes by another name entirely.
            let soname = loaded
                .object
                .soname
                .as_ref()
                .and_then(|soname| soname.to_str())
                .filter(|soname| name.starts_with(soname) || soname.starts_with(&*name));
            let file = soname.unwrap_or(&name);
            let points_elsewhere = loaded.object.search_path().any(|entry| entry.starts_with(b"/"))
                || !Edit::unpinning(&loaded.object).rename_needed.is_empty()
                || loaded.object.runpath().is_some_and(|list| !leads_home(list));
            self.add(
                &format!("{libraries}/{file}"),
                &loaded.path,
                (points_elsewhere && !is_vendor_file(&loaded.path)).then(|| loaded.object.clone()),
            )?;
            let asked = process
                .requests
                .iter()
                .filter(|request| request.found() == Some(index) && loaded.object.pe().is_none())
                .map(|request| name_of(request.name.as_ref()));
            self.aliases.extend(
                asked
                    .filter(|asked| asked != file)
                    .map(|asked| (format!("{libraries}/{asked}"), file.to_owned())),
            );
            self.add_licences(libraries, &loaded.path)?;
        }
        self.artifacts.push((place, case));
        Ok(())
    }

    fn add(&mut self, place: &str, source: &Path, to_edit: Option<Rc<Object>>) -> Result<()> {
        match self.files.get(place) {
            Some(known)
                if files::real(&known.source) == files::real(source)
                    || is_same(&known.source, source) => {}
            Some(known) => bail!(Failure::new(
                format!(
                    "{} and {} would both become {place}",
                    display_path(&known.source),
                    display_path(source)
                ),
                "bundle them apart, or build with one installation"
            )),
            None => {
                _ = self.files.insert(
                    place.to_owned(),
                    Item { source: files::real(source), size: source.metadata()?.len(), to_edit },
                )
            }
        }
        Ok(())
    }

    fn add_licences(&mut self, libraries: &str, library: &Path) -> Result<()> {
        match licences::of(library) {
            Some((package, texts)) => texts.iter().try_for_each(|text| {
                self.add(&format!("{libraries}/licenses/{package}/{}", name_of(text)), text, None)
            }),
            None => {
                let warning = format!(
                    "found no licence text for {}; add it before you distribute the bundle",
                    name_of(library)
                );
                self.warnings.extend(
                    (is_vendor_file(library) && !self.warnings.contains(&warning))
                        .then_some(warning),
                );
                Ok(())
            }
        }
    }

    pub fn size(&self) -> u64 {
        self.files.values().map(|item| item.size).sum()
    }

    /// What an earlier bundle wrote in `dir`, and this one has no use for.
    pub fn leftovers(&self, dir: &Path) -> Result<Vec<String>> {
        let mut names = OutputDir::open(dir)?.names();
        names.retain(|name| !self.files.contains_key(name) && !self.aliases.contains_key(name));
        Ok(names)
    }

    /// Writes the bundle and audits it. Nothing is written if any file is in the way.
    /// `progress` is told the bytes copied, and their total.
    pub fn write(
        mut self,
        dir: &Path,
        progress: &dyn Fn(u64, u64),
        installations: &InstallationIndex,
    ) -> Result<Report> {
        let mut out = OutputDir::open(dir)?;
        out.remove_half_copies();
        let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
        self.edit_in(scratch.path(), installations)?;
        let pending: Vec<_> = self
            .files
            .iter()
            .map(|(name, item)| Ok((!out.has(name, &item.source)?).then_some((name, item))))
            .collect::<Result<_>>()?;
        let is_new = |(name, file): &(&String, &String)| {
            out.dir.join(name).read_link().ok().is_none_or(|target| target != Path::new(file))
        };
        let aliases: Vec<_> = self
            .aliases
            .iter()
            .filter(|(name, _)| !self.files.contains_key(*name))
            .filter(is_new)
            .collect();
        aliases.iter().try_for_each(|(name, _)| out.ensure_ours(name))?;
        let total = pending.iter().flatten().map(|(_, item)| item.size).sum();
        let done = std::cell::Cell::new(0);
        let count = |bytes: u64| {
            done.set(done.get() + bytes);
            progress(done.get(), total);
        };
        for (name, item) in pending.into_iter().flatten() {
            out.put(name, |path| output_dir::copy(&item.source, path, Some(&count)))?;
        }
        for (name, file) in aliases {
            out.put(name, |path| {
                std::fs::remove_file(path)
                    .or(Ok(()))
                    .and_then(|()| files::symlink(file.as_ref(), path))
                    .context("cannot make a symlink")
            })?;
        }

        self.audit(&out.dir, installations)
    }

    /// Lays the bundle out in `scratch`, as links and edited copies, and makes those copies the sources.
    fn edit_in(&mut self, scratch: &Path, installations: &InstallationIndex) -> Result<()> {
        let is_artifact = |name: &str| {
            self.artifacts.iter().any(|(place, case)| place == name && needs_edit(case))
        };
        for (name, item) in &mut self.files {
            let path = scratch.join(name);
            std::fs::create_dir_all(files::dir_of(&path))?;
            if let Some(object) = &item.to_edit {
                std::fs::write(&path, object.bytes())?;
                Edit { search_path: "$ORIGIN".to_owned(), ..Edit::unpinning(object) }
                    .apply(object, &path)
                    .with_context(|| format!("cannot edit {name}"))?;
                item.source = path;
            } else if !is_artifact(name) && name.starts_with("lib/") {
                files::symlink(&item.source, &path)?;
            }
        }
        self.aliases
            .iter()
            .for_each(|(name, file)| _ = files::symlink(file.as_ref(), &scratch.join(name)));
        for (place, case) in self.artifacts.iter().filter(|(_, case)| needs_edit(case)) {
            let object = &case.subject.object;

            let mut edit = Edit {
                search_path: if object.is_executable() { "$ORIGIN/../lib" } else { "$ORIGIN" }
                    .to_owned(),
                ..Edit::unpinning(object)
            };
            let path = scratch.join(place);
            repair::write_copy(case.subject, &mut edit, case, &path, installations)
                .with_context(|| format!("cannot edit {}", case.display_path(ObjectId::ROOT)))?;
            std::fs::set_permissions(&path, case.subject.path.metadata()?.permissions())?;
            self.files.entry(place.clone()).and_modify(|item| item.source = path);
        }
        Ok(())
    }

    fn audit(&self, dir: &Path, installations: &InstallationIndex) -> Result<Report> {
        let mut inputs = Inputs::default();
        for (place, case) in &self.artifacts {
            let mut policy = Policy { portable: true, ..repair::loading_policy(case.subject) };
            for code in [&rules::MISSING_LIBRARY, &rules::MISSING_DLOPEN, &rules::NOT_PORTABLE] {
                policy.allow.extend(
                    self.excluded
                        .iter()
                        .map(|pattern| Exception::implied(code, pattern, "--exclude")),
                );
            }
            inputs.add_member(dir, &dir.join(place), policy)?;
        }
        audit::audit(&inputs, installations)
    }
}

fn leads_home(search_path: &[u8]) -> bool {
    search_path
        .split(|byte| *byte == b':')
        .any(|entry| matches!(entry, b"$ORIGIN" | b"${ORIGIN}" | b"$ORIGIN/." | b"$ORIGIN/"))
}

fn needs_edit(case: &Case<'_>) -> bool {
    let object = &case.subject.object;
    let loads_more = case.process.library_ids().any(|index| {
        !is_system_library(&case.process.name_of(index)) || !case.is_from_system(index)
    });
    object.elf().is_some()
        && !is_vendor_file(&case.subject.path)
        && (loads_more || object.search_path().next().is_some())
}
