//! `stub-library`.

use crate::audit::{Case, Finding};
use crate::helper::catalog;
use crate::helper::link::stub::STUB_MARK;
use crate::loader::{Object, ObjectId};
use crate::text::display_path;

/// Stubs are tens of kilobytes, and what they stand for is megabytes.
const LARGEST_STUB: usize = 1 << 20;

pub fn is_stub(object: &Object) -> bool {
    let stub_markers = ["using the stub version of", "in GDK package is a stub library", STUB_MARK];
    object.bytes().len() < LARGEST_STUB
        && !object.is_executable()
        && (fails_with_34(object) || stub_markers.iter().any(|text| object.mentions(text)))
}

/// The driver's stub says nothing, but its functions only return `CUDA_ERROR_STUB_LIBRARY`.
fn fails_with_34(object: &Object) -> bool {
    const RETURNS: [&[u8]; 3] =
        [b"\xb8\x22\0\0\0\xc3", b"\xb8\x22\0\0\0\x5d\xc3", b"\x40\x04\x80\x52"];
    object.code_of("cuInit", 32).is_some_and(|code| {
        RETURNS.iter().any(|returns| memchr::memmem::find(code, returns).is_some())
    })
}

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let process = &case.process;
    let is_candidate =
        |index: &ObjectId| case.own_name(*index).is_some_and(|name| name.is_in_catalog());
    let stubs: Vec<ObjectId> = process
        .object_ids()
        .filter(is_candidate)
        .filter(|index| is_stub(&process.objects[*index].object))
        .collect();
    let describe = |index: &ObjectId| {
        let message = format!(
            "{} is a link-time stub, and would load as {}",
            case.display_path(*index),
            process.name_of(*index)
        );
        case.finding(&super::STUB_LIBRARY, *index, &process.name_of(*index), message)
    };
    // One that lies unused in an audited directory loads nowhere.
    let mut findings: Vec<Finding> = stubs
        .iter()
        .filter(|index| **index != ObjectId::ROOT || case.subject.dir.is_none())
        .map(describe)
        .collect();
    for index in process.object_ids().filter(|index| !is_candidate(index)) {
        for place in
            process.own_search_dirs(index).iter().filter(|place| place.dir.ends_with("stubs"))
        {
            let has_cuda = process
                .files()
                .list(&place.dir)
                .iter()
                .any(|name| name.to_str().and_then(catalog::identify).is_some());
            let is_cudas = has_cuda
                || (!process.files().is_dir(&place.dir)
                    && place.dir.to_string_lossy().contains("cuda"));
            if is_cudas && !stubs.iter().any(|stub| process.objects[*stub].origin == place.dir) {
                let message = format!(
                    "the stubs directory {} is on {}'s search path",
                    display_path(&place.dir),
                    process.name_of(index)
                );
                let finding = case.finding(
                    &super::STUB_LIBRARY,
                    index,
                    &place.dir.to_string_lossy(),
                    message,
                );
                findings.push(finding.note("wherever it holds a stub under the real soname, the stub loads in place of the driver"));
            }
        }
    }
    findings
}
