//! Finds the CUDA major that a process uses, and the library that shows it.

use super::case::Case;
use super::contents::gpu_code;
use crate::helper::catalog::{self, Abi, CUDART, FileName, KNOWN_MAJORS, LibrarySpec, releases};
use crate::helper::store::receipt::Receipt;
use crate::loader::{ObjectId, Request};
use itertools::Itertools;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

/// A CUDA major that a process uses, with the evidence for it.
#[derive(Debug)]
pub struct ToolkitInUse {
    /// The major. If the evidence fits several, this is the oldest of them.
    pub major: u32,
    /// The newest major that the evidence fits. It differs from `major` only for a soname that
    /// several majors share.
    pub newest_possible_major: u32,
    /// The object that is, or contains, code of that major.
    pub object: ObjectId,
    /// The library of the catalog that the code belongs to, if any.
    pub library: Option<&'static LibrarySpec>,
    /// The evidence in words for a message, such as `libcudart.so.13` or `static cudart`.
    pub witness: String,
}

/// Returns the newest CUDA major among the libraries that are loaded, linked statically, or required
/// and missing.
///
/// If several libraries are of that major, cudart is given as the evidence, because users know it
/// best.
pub fn newest(case: &Case<'_>) -> Option<ToolkitInUse> {
    evidence(case).into_iter().min_by_key(|toolkit| {
        let is_cudart = toolkit.library == Some(&CUDART);
        (Reverse(toolkit.major), Reverse(is_cudart))
    })
}

/// Returns the newest CUDA major that some library shows beyond doubt.
pub fn certain_major(case: &Case<'_>) -> Option<u32> {
    let all = evidence(case).into_iter();
    let certain = all.filter(|toolkit| toolkit.major == toolkit.newest_possible_major);
    certain.map(|toolkit| toolkit.major).max()
}

/// Returns the newest CUDA major that fits every library.
pub fn newest_possible_major(case: &Case<'_>) -> Option<u32> {
    evidence(case).iter().map(|toolkit| toolkit.newest_possible_major).min()
}

/// Lists what each library that is loaded, linked statically, or required and missing shows.
fn evidence(case: &Case<'_>) -> Vec<ToolkitInUse> {
    let loaded = case.process.object_ids().filter_map(|id| ToolkitInUse::from_object(case, id));
    let linked_in = case.subject.receipts().iter().filter_map(ToolkitInUse::from_static_library);
    let missing = case.failures().filter_map(|request| ToolkitInUse::from_miss(case, request));
    loaded.chain(linked_in).chain(missing).collect()
}

impl ToolkitInUse {
    /// Records that `object` shows one of these `majors`.
    pub fn new(
        majors: RangeInclusive<u32>,
        object: ObjectId,
        library: Option<&'static LibrarySpec>,
        witness: String,
    ) -> Self {
        let (major, newest_possible_major) = majors.into_inner();
        Self { major, newest_possible_major, object, library, witness }
    }

    fn from_object(case: &Case<'_>, id: ObjectId) -> Option<Self> {
        let majors = majors_of_loaded(case, id)?;
        Some(Self::new(majors, id, case.family_of(id), case.process.name_of(id).into_owned()))
    }

    /// Returns the CUDA major in the name of a required library that is missing.
    fn from_miss(case: &Case<'_>, request: &Request) -> Option<Self> {
        let name = FileName::parse(request.name.to_str()?)?;
        let library = name.library().filter(|library| library.is_from_nvidia())?;
        let majors = match case.dlopen_for(request) {
            _ if !case.is_required(request) => return None,
            Some(dlopen) if dlopen.names.len() > 1 => exactly(dlopen.cuda_major?),
            _ => majors_in_name(name)?,
        };

        let witness = request.name.to_string_lossy().into_owned();
        Some(Self::new(majors, request.requester, Some(library), witness))
    }

    /// Returns the CUDA major of a build, if the build linked a library statically.
    fn from_static_library(receipt: &Receipt) -> Option<Self> {
        let library = receipt.libraries.iter().find(|library| library.statically)?;
        let majors = exactly(receipt.cuda()?.major());
        let witness = format!("static {}", library.name);
        Some(Self::new(majors, ObjectId::ROOT, catalog::by_name(&library.name), witness))
    }
}

/// Returns the CUDA majors that a loaded library of the catalog may be built for.
fn majors_of_loaded(case: &Case<'_>, id: ObjectId) -> Option<RangeInclusive<u32>> {
    let name = case.own_name(id)?;
    let spec = name.family()?;
    match spec.abi {
        Abi::Own(_) if spec.matching_parts.is_some() => case.cuda_major_of(spec).map(exactly),
        // The name of such a library may fit several majors, but its PTX shows which one built it.
        Abi::PerCuda(_) => match gpu_code::first_linked_ptx(&case.process.objects[id].object) {
            Some(ptx) => {
                let oldest = majors_in_name(name).map_or(0, |majors| *majors.start());
                Some(exactly(releases::major_writing_ptx(ptx).max(oldest)))
            }
            None => majors_in_name(name),
        },
        _ => majors_in_name(name),
    }
}

/// Returns the CUDA majors in which one of the toolkit's libraries has this soname. Several may
/// share one, as 11, 12 and 13 share `libcurand.so.10`.
pub fn majors_in_name(name: FileName<'_>) -> Option<RangeInclusive<u32>> {
    let (spec, abi) = (name.family()?, name.abi()?);
    match spec.abi {
        Abi::SameAsCuda => Some(exactly(abi)),
        Abi::PerCuda(_) => {
            let fitting = KNOWN_MAJORS.into_iter().filter(|major| spec.abi_fits(abi, *major));
            let (oldest, newest) = fitting.minmax().into_option()?;
            Some(oldest..=newest)
        }
        Abi::Own(_) => None,
    }
}

fn exactly(major: u32) -> RangeInclusive<u32> {
    major..=major
}
