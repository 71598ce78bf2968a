//! Finds the CUDA libraries that the programs of a build open by name.
//!
//! Such a library never makes a build fail. But the linker keeps only the strings that a program can
//! reach, so its name, or that of its first function, is there only if the program may open it.

use super::execution::Execution;
use super::needs::{Memory, Need};
use super::rounds::Round;
use crate::audit::contents::sonames::Strings;
use crate::helper::catalog::{self, KNOWN_MAJORS, LibrarySpec, Role};
use crate::loader::{Files, Object};
use anyhow::Result;
use memchr::memmem;

/// The function that every user of a library calls, by the library's name. A program that computes
/// the name of the library's file still has to spell this one.
const FIRST_FUNCTIONS: [(&str, &str); 15] = [
    ("cudart", "cudaMalloc"),
    ("cublas", "cublasCreate_v2"),
    ("cublasLt", "cublasLtCreate"),
    ("cudnn", "cudnnCreate"),
    ("cufft", "cufftExec"),
    ("cufile", "cuFileDriverOpen"),
    ("curand", "curandCreateGenerator"),
    ("cusolver", "cusolverDnCreate"),
    ("cusparse", "cusparseCreate"),
    ("cutensor", "cutensorCreate"),
    ("nccl", "ncclCommInit"),
    ("nvJitLink", "nvJitLinkCreate"),
    ("nvjpeg", "nvjpegCreate"),
    ("nvrtc", "nvrtcCreateProgram"),
    ("nvvm", "nvvmCreateProgram"),
];

/// Lists the libraries that the files of a round may open.
pub fn by_programs(execution: &Execution, round: &Round) -> Result<Vec<Need>> {
    // If the table omits a library, the user did so on purpose.
    if round.linked().next().is_none() || execution.tables_name_all_libraries()? {
        return Ok(Vec::new());
    }

    let rarely_used = execution.requirements.clients.quirks().rarely_used_libraries;
    let installable = catalog::libraries().filter(|spec| {
        spec.is_from_nvidia() && spec.role != Role::Driver && spec.download_page.is_none()
    });
    let candidates: Vec<&LibrarySpec> =
        installable.filter(|spec| !rarely_used.contains(&spec.name)).collect();

    let mut needs = Vec::new();
    for file in round.linked() {
        let Some(object) = Files::default().object(&file.path) else { continue };
        let strings = Strings::read(&object);
        for spec in &candidates {
            let major = execution.selection.cuda_major();
            if let Some(library) = request_for(spec, &object, &strings, major) {
                needs.push(Need::Opened { library, program: file.program.clone() });
            }
        }
    }
    Ok(needs)
}

/// Forgets each library that a program used to open, if that program was linked again and no file of
/// the round opens the library. Returns whether there was one.
pub fn forget_others(memory: &mut Memory, round: &Round, opened: &[Need]) -> bool {
    let count_before = memory.needs.len();
    memory.needs.retain(|need| match need {
        Need::Opened { program, .. } => {
            round.linked().all(|file| file.program != *program)
                || opened.iter().any(|other| other.plain_name() == need.plain_name())
        }
        _ => true,
    });
    memory.needs.len() < count_before
}

/// Returns what to ask for if a file opens a library. That has a version if the file names only
/// other releases than that of CUDA `major`, or of the newest CUDA if none is chosen.
fn request_for(
    spec: &LibrarySpec,
    object: &Object,
    strings: &Strings,
    major: Option<u32>,
) -> Option<String> {
    if strings.is_empty() {
        return None;
    }

    let [.., newest_major] = KNOWN_MAJORS;
    let names = |abi: Option<u32>| strings.names_library(&spec.file_name(abi, /* is_dll */ false));
    let usual = spec.likely_abis(Some(major.unwrap_or(newest_major))).into_iter().max();
    if names(None) || names(usual) {
        return Some(spec.name.to_owned());
    }
    if let Some(abi) = spec.likely_abis(None).into_iter().filter(|abi| names(Some(*abi))).max() {
        return Some(format!("{} {abi}", spec.name));
    }
    looks_up_first_function(spec, object).then(|| spec.name.to_owned())
}

fn looks_up_first_function(spec: &LibrarySpec, object: &Object) -> bool {
    let Some((_, function)) = FIRST_FUNCTIONS.iter().find(|(name, _)| *name == spec.name) else {
        return false;
    };
    let constants = object.binary.read_only_data();
    constants.iter().any(|data| memmem::find(data, function.as_bytes()).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_is_of_a_library_in_the_catalog() {
        for (name, _) in FIRST_FUNCTIONS {
            assert_eq!(catalog::by_name(name).unwrap().name, name);
        }
    }
}
