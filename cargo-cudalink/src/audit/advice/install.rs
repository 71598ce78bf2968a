//! Says how to get a missing library with `cargo cudalink install`.

use crate::audit::case::Case;
use crate::audit::toolkit::{self, majors_in_name};
use crate::helper::catalog::{FileName, KNOWN_MAJORS, LibrarySpec};

/// Returns the command that installs a library, for a CUDA major if one is given.
pub fn install_command(spec: &LibrarySpec, major: Option<u32>) -> String {
    match major {
        Some(major) => format!("cargo cudalink install {} --cuda {major}", spec.name),
        None => format!("cargo cudalink install {}", spec.name),
    }
}

/// Finds the CUDA major to ask for in order to get a file of this name. Returns `None` if the name
/// leaves the choice to `install`.
pub fn major_for_name(name: FileName<'_>) -> Option<u32> {
    let (oldest, newest) = majors_in_name(name)?.into_inner();
    (oldest == newest || rules_out_newest(newest)).then_some(newest)
}

/// Finds the CUDA major for which to install a library that an artifact lacks. The library's own
/// name shows it, or the artifact's other libraries, or the name of the artifact's package.
pub(super) fn major_for_artifact(case: &Case<'_>, name: &str) -> Option<u32> {
    let name = FileName::parse(name);
    if let Some(majors) = name.and_then(majors_in_name)
        && majors.start() == majors.end()
    {
        return Some(*majors.start());
    }

    case.runtime_major()
        .or_else(|| toolkit::certain_major(case))
        .or_else(|| case.subject.owner()?.cuda_major())
        .or_else(|| toolkit::newest_possible_major(case).filter(|major| rules_out_newest(*major)))
        .or_else(|| major_for_name(name?))
}

/// Whether an upper limit excludes the major that `install` would take by itself.
fn rules_out_newest(limit: u32) -> bool {
    KNOWN_MAJORS.iter().any(|major| *major > limit)
}
