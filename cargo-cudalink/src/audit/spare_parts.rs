//! Lowers the severity of findings about *spare parts*: the files of an audited directory that may
//! fail to load although the software works.
//!
//! Working software ships such files: plug-ins for hardware that is not there, one build for each
//! CUDA release, or a helper for another platform. A file must load unless it has an [`Excuse`].

use super::cuda_use::ProcessFile;
use super::examine::Examined;
use super::finding::{Finding, Level};
use super::packages::{Owner, Package, PackageKind, environment_above};
use super::rules;
use super::subject::Subject;
use crate::helper::catalog::{self, KNOWN_MAJORS, LibrarySpec};
use crate::helper::util::files::name_of;
use std::path::Path;

/// Why a file need not load.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Excuse {
    /// Someone else's file that has nothing to do with CUDA. The value is the most severe level
    /// that any of its findings may have.
    Bystander(Level),
    /// The package imports without the file, and another of its CUDA parts loads.
    OptionalPart,
    /// Vendors ship plug-ins that load only inside their host, or only where some hardware is.
    VendorsPlugIn,
    /// A library of the catalog that the user's working CUDA files neither load nor name.
    UnusedLibrary,
    /// A library without CUDA, for a platform that no main file is for.
    StrayPlatform,
}

/// The audited files of one directory.
#[derive(Clone, Copy, Debug)]
pub struct Members<'a> {
    /// The files that were examined by themselves.
    pub examined: &'a [&'a Examined<'a>],
    /// The libraries that were examined only as another file loads them.
    pub covered: &'a [&'a Subject],
}

impl Excuse {
    /// Returns the most severe level that the file's failure to load deserves.
    fn level(self) -> Level {
        match self {
            Self::Bystander(level) => level,
            Self::OptionalPart | Self::UnusedLibrary => Level::Warning,
            Self::VendorsPlugIn | Self::StrayPlatform => Level::Note,
        }
    }

    /// Returns the note that tells the user why the level is lower than usual.
    fn reason(self) -> &'static str {
        match self {
            Self::Bystander(_) => "this file is someone else's, and shows no use of CUDA",
            Self::OptionalPart => {
                "importing the package does not need this file, and another of its CUDA parts loads"
            }
            Self::VendorsPlugIn => "this is a vendor's plug-in, and nothing here needs it",
            Self::UnusedLibrary => "nothing else in the directory is known to load this",
            Self::StrayPlatform => {
                "this file is for another platform than the rest, and nothing here loads it"
            }
        }
    }
}

impl Members<'_> {
    /// Returns the findings of `member`, with lower levels where the file is a spare part.
    pub fn capped_findings(self, member: &Examined<'_>) -> Vec<Finding> {
        let mut findings = member.artifact.findings.clone();
        let has_faults = findings.iter().any(|finding| finding.level != Level::Note);
        if member.subject.dir.is_none() || !has_faults {
            return findings;
        }

        let Some(own_excuse) = self.excuse(member.subject, member) else { return findings };
        for finding in &mut findings {
            let is_covered =
                is_about_loading(finding) || matches!(own_excuse, Excuse::Bystander(_));
            if is_covered && let Some(excuse) = self.weakest_excuse(own_excuse, member, finding) {
                cap(finding, excuse, member.subject);
            }
        }
        findings
    }

    /// Returns the excuse that allows the least, among those of `member` and of each library here
    /// that shares the failure. So a plug-in does not hide that its library cannot load.
    fn weakest_excuse(
        self,
        own: Excuse,
        member: &Examined<'_>,
        finding: &Finding,
    ) -> Option<Excuse> {
        let mut weakest = own;
        for library in self.covered {
            if member.loads_file(library) && shares_failure(library, member, finding) {
                let excuse = self.excuse(library, member)?;
                // More severe levels compare as less.
                if excuse.level() < weakest.level() {
                    weakest = excuse;
                }
            }
        }
        Some(weakest)
    }

    /// Finds why `file` need not load. `process` is the result for that file, or for the file that
    /// loads it.
    fn excuse(self, file: &Subject, process: &Examined<'_>) -> Option<Excuse> {
        let owner = file.owner();
        let is_needed =
            !process.loads() && owner.as_ref().is_some_and(|owner| owner.always_loads(&file.path));

        if let Some(level) = bystander_level(file, owner.as_ref(), is_needed, process) {
            return Some(Excuse::Bystander(level));
        }
        if is_needed {
            return None;
        }
        if let Some(library) = catalog::identify(&name_of(&file.path)) {
            if self.is_unused(file, library) {
                return Some(Excuse::UnusedLibrary);
            }
            // Only another main library shows that the package works, and a plug-in does not.
            let is_main = |path: &Path| catalog::identify(&name_of(path)).is_some();
            return (owner.is_some() && self.has_working_file(owner.as_ref(), is_main))
                .then_some(Excuse::OptionalPart);
        }
        if file.is_vendors() {
            let has_host = !process.cuda_use.is_used()
                || self.has_nvidias_library(owner.as_ref())
                || self.has_working_cuda_part(owner.as_ref());
            return has_host.then_some(Excuse::VendorsPlugIn);
        }

        // A program in the user's own wheel or source tree is meant to be run.
        let may_be_optional = !file.object.is_executable() || file.is_someone_elses();
        if may_be_optional && owner.is_some() && self.has_working_cuda_part(owner.as_ref()) {
            return Some(Excuse::OptionalPart);
        }
        self.is_for_stray_platform(process).then_some(Excuse::StrayPlatform)
    }

    /// Whether one of NVIDIA's main libraries is in the package of `owner`, or else anywhere here.
    /// That library is judged itself, so its plug-ins need not be.
    fn has_nvidias_library(self, owner: Option<&Owner>) -> bool {
        let mut all =
            self.examined.iter().map(|member| member.subject).chain(self.covered.iter().copied());
        all.any(|file| {
            let path = file.machine.files.in_real_dir(&file.path);
            catalog::identify(&name_of(&path)).is_some_and(LibrarySpec::is_from_nvidia)
                && owner.is_none_or(|owner| owner.package.files.contains(&path))
        })
    }

    /// Whether a file that uses CUDA loads, in the package of `owner` or else anywhere here.
    pub fn has_working_cuda_part(self, owner: Option<&Owner>) -> bool {
        self.has_working_file(owner, |_| true)
    }

    /// Does what [`Self::has_working_cuda_part`] does, for the paths that `is_wanted` accepts.
    fn has_working_file(self, owner: Option<&Owner>, is_wanted: fn(&Path) -> bool) -> bool {
        self.examined.iter().filter(|member| member.loads()).any(|member| {
            member.cuda_use.has_working_file(|file| {
                is_wanted(&file.path) && owner.is_none_or(|owner| is_part_of(&owner.package, file))
            })
        })
    }

    /// Whether a file of the catalog's `library` is unused: other CUDA files here work, and none of
    /// them loads the library or has its name in its strings.
    fn is_unused(self, file: &Subject, library: &LibrarySpec) -> bool {
        let is_used = self.covered.iter().any(|covered| covered.path == file.path)
            || self.examined.iter().any(|other| other.named_in_strings.contains(&library));

        // If a directory has only vendors' files, the user means to audit those files.
        let mut own_files = self.examined.iter().filter(|other| !other.subject.is_vendors());
        !is_used && own_files.any(|other| other.loads() && other.cuda_use.is_used())
    }

    /// Whether `member` is a foreign library, and for another platform than every other kind of
    /// file here. Returns false if there is no other kind.
    fn is_for_stray_platform(self, member: &Examined<'_>) -> bool {
        let main_files: Vec<_> =
            self.examined.iter().filter(|other| !other.is_foreign_library).collect();
        member.is_foreign_library
            && !main_files.is_empty()
            && !main_files.iter().any(|other| have_same_platform(member, other))
    }
}

/// Whether a finding about `member` holds for `library` too, which is in its process. The chain has
/// only the first way to the failure, and the library may have a way of its own.
fn shares_failure(library: &Subject, member: &Examined<'_>, finding: &Finding) -> bool {
    finding.chain[1..].iter().any(|name| library.is_named(name))
        || member.is_linked_from(library, &finding.name)
}

/// Whether a file is one of the parts of `package`. A copy of NVIDIA's library in another vendor's
/// wheel is not, because it only serves that wheel's parts.
fn is_part_of(package: &Package, file: &ProcessFile) -> bool {
    let is_its_own_wheel = |library: &LibrarySpec| {
        KNOWN_MAJORS.iter().any(|major| library.wheel_name(*major) == package.name)
    };
    let is_copy = file.is_nvidias()
        && matches!(package.kind, PackageKind::Wheel(_) | PackageKind::Unrecorded)
        && !package.name.starts_with("nvidia")
        && !catalog::family_of(&name_of(&file.path)).is_some_and(is_its_own_wheel);
    !is_copy && package.files.contains(&file.path)
}

/// Returns the most severe level for a file that is someone else's and has nothing to do with CUDA.
/// Returns `None` for any other file.
fn bystander_level(
    file: &Subject,
    owner: Option<&Owner>,
    is_needed: bool,
    process: &Examined<'_>,
) -> Option<Level> {
    if !is_in_someone_elses_environment(file, owner)
        || file.is_vendors()
        || process.cuda_use.is_used()
    {
        return None;
    }
    let Some(owner) = owner else { return Some(Level::Note) };

    // A wheel need not declare CUDA, and its deleted library may have been the part that uses it.
    if is_needed && process.lacks_deleted_library {
        return None;
    }

    // What a package cannot do without has as much to do with CUDA as that package.
    if is_needed || process.lacks_deleted_library {
        let is_unrelated = owner.is_in_environment() && !owner.serves_cuda();
        return is_unrelated.then_some(Level::Warning);
    }

    // A missing symbol usually comes from the file's host. A missing library may be a real loss.
    let mut codes = process
        .artifact
        .findings
        .iter()
        .filter(|finding| finding.is_error())
        .map(|finding| finding.code);
    let may_matter = codes.any(|code| *code == rules::MISSING_LIBRARY) && owner.declares_cuda();
    Some(if may_matter { Level::Warning } else { Level::Note })
}

/// Whether the audited directory is a whole environment, and `file` is not the user's own in it.
fn is_in_someone_elses_environment(file: &Subject, owner: Option<&Owner>) -> bool {
    let files = &file.machine.files;
    let is_audited = |dir: &Path| file.dir.as_ref().is_some_and(|top| files.is_inside(dir, top));

    match owner {
        Some(owner) if owner.package.kind != PackageKind::Unrecorded => {
            file.is_someone_elses() && is_audited(&owner.site.dir)
        }
        _ => environment_above(files, &files.in_real_dir(&file.path)).is_some_and(is_audited),
    }
}

/// Lowers the level of a finding about `file` as far as the excuse says.
fn cap(finding: &mut Finding, excuse: Excuse, file: &Subject) {
    // More severe levels compare as less.
    if finding.level >= excuse.level() && finding.level != Level::Warning {
        return;
    }
    finding.level = finding.level.max(excuse.level());
    finding.notes.push(excuse.reason().to_owned());

    if finding.level == Level::Note {
        *finding = finding.clone().for_information();
    } else if is_about_loading(finding) {
        finding.spare_part_of = file.owner().map(|owner| owner.package.name.clone());
    }
}

/// Whether two files are for the same system, processor and loader.
fn have_same_platform(first: &Examined<'_>, second: &Examined<'_>) -> bool {
    first.subject.object.binary.platform() == second.subject.object.binary.platform()
        && first.loader == second.loader
}

/// Whether a finding, at any level, is about whether its artifact loads and runs.
pub fn is_about_loading(finding: &Finding) -> bool {
    let codes = [
        &rules::MISSING_LIBRARY,
        &rules::BAD_LIBRARY,
        &rules::MISSING_SYMBOL,
        &rules::MISSING_VERSION,
        &rules::MISSING_DLOPEN,
        &rules::NOT_EXECUTABLE,
        &rules::UNSUPPORTED_LIBC,
        &rules::NO_GPU_CODE,
        &rules::DRIVER_TOO_OLD,
        &rules::NOT_CHECKED,
    ];
    codes.contains(&finding.code)
}
