//! Says how to get a missing library with `cargo cudalink install`.

use crate::audit::case::Case;
use crate::audit::toolkit::{self, majors_in_name};
use crate::helper::catalog::{self, FileName, KNOWN_MAJORS, LibrarySpec, Role};

/// Returns the library to pass to `cargo cudalink install` in order to get `file_name`. Returns
/// `None` for the driver's libraries, and for a file that is older than any release it can get.
pub fn installable_library(file_name: &str) -> Option<&'static LibrarySpec> {
    let spec = catalog::family_of(file_name).filter(|spec| spec.role != Role::Driver)?;
    match (abi_of(file_name), spec.known_abis().first()) {
        (Some(abi), Some(oldest)) if abi < *oldest => None,
        _ => Some(spec),
    }
}

/// Returns the command that installs the file `file_name` of a library, for a CUDA major if one is
/// given.
pub fn install_command(file_name: &str, spec: &LibrarySpec, cuda_major: Option<u32>) -> String {
    let library = match release_to_ask_for(file_name, spec) {
        Some(release) => format!("'{} {release}'", spec.name),
        None => spec.name.to_owned(),
    };
    let cuda = match (cuda_major, spec.last_cuda_release) {
        (_, Some([major, minor])) if cuda_major.is_none_or(|wanted| wanted >= major) => {
            format!(" --cuda {major}.{minor}")
        }
        (Some(major), _) => format!(" --cuda {major}"),
        (None, _) => String::new(),
    };
    format!("cargo cudalink install {library}{cuda}")
}

/// Returns the major release of an add-on that has this file, such as 8 for `libcudnn.so.8`, unless
/// that is the newest release anyway.
pub(super) fn release_to_ask_for(file_name: &str, spec: &LibrarySpec) -> Option<u32> {
    if spec.role != Role::AddOn {
        return None;
    }
    let (abi, newest_abi) = (abi_of(file_name)?, *spec.known_abis().last()?);
    (abi < newest_abi).then_some(abi)
}

fn abi_of(file_name: &str) -> Option<u32> {
    FileName::parse(file_name)?.abi()
}

/// Finds the CUDA major to ask for in order to get a file of this name. Returns `None` if the name
/// leaves the choice to `install`.
pub fn major_for_name(file_name: &str) -> Option<u32> {
    let (oldest, newest) = majors_in_name(FileName::parse(file_name)?)?.into_inner();
    (oldest == newest || rules_out_newest(newest)).then_some(newest)
}

/// Finds the CUDA major for which to install a library that an artifact lacks. The library's own
/// name shows it, or the artifact's other libraries, or the name of the artifact's package.
pub(super) fn major_for_artifact(case: &Case<'_>, file_name: &str) -> Option<u32> {
    if let Some(majors) = FileName::parse(file_name).and_then(majors_in_name)
        && majors.start() == majors.end()
    {
        return Some(*majors.start());
    }

    case.runtime_major()
        .or_else(|| toolkit::certain_major(case))
        .or_else(|| case.subject.owner()?.cuda_major())
        .or_else(|| toolkit::newest_possible_major(case).filter(|major| rules_out_newest(*major)))
        .or_else(|| major_for_name(file_name))
}

/// Whether an upper limit excludes the major that `install` would take by itself.
fn rules_out_newest(limit: u32) -> bool {
    KNOWN_MAJORS.iter().any(|major| *major > limit)
}
