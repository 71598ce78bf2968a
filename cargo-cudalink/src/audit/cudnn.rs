//! Which release one of cuDNN's files is. Wheels name every release `.so.9`, so the content tells.

use super::Case;
use super::contents::cuda_major::marked_major;
use crate::helper::binary::{Segment, little};
use crate::helper::catalog::{self, CudaMark, FileName};
use crate::helper::discover::packages::Package;
use crate::helper::discover::release;
use crate::helper::host::files;
use crate::loader::{Name, Object, ObjectId};
use cudalink_build::Version;
use std::path::Path;

/// The variables in which some parts keep `major << 16 | minor << 8 | patch`.
const VERSION_SYMBOLS: [&str; 5] = [
    "cudnn_graph_version",
    "cudnn_ops_infer_version",
    "cudnn_adv_infer_version",
    "cudnn_cnn_infer_version",
    "cudnn_ops_train_version",
];

pub fn is_cudnn(name: FileName<'_>) -> bool {
    name.stem.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("cudnn"))
        && name.is_in_catalog()
}

pub fn release(case: &Case<'_>, index: ObjectId) -> Option<Version> {
    let (loaded, name) = (&case.process.objects[index], case.own_name(index)?);
    let major = name.abi()?;
    let real = || case.process.files().real(&loaded.path);
    let in_name = || {
        FileName::parse(&files::name_of(&real()))?
            .version
            .filter(|version| version.parts().len() > 2)
    };
    // A part that says nothing of itself is taken to be like the graph part beside it.
    let of_neighbour = || {
        let graph = files::dir_of(&real()).join(format!("libcudnn_graph.so.{major}"));
        in_variable(
            &*case.process.files().object(&graph).filter(|_| !name.has_stem("cudnn"))?,
            major,
        )
    };
    let object = &loaded.object;
    let in_content = || {
        in_variable(object, major)
            .or_else(|| in_code(object, name, major))
            .or_else(|| in_resource(object, major))
    };
    (object
        .remember("cuDNN release", || Some(in_content()?.to_string()))
        .and_then(|release| Version::exact(&release)))
    .or_else(in_name)
    .or_else(of_neighbour)
}

fn in_variable(object: &Object, major: u32) -> Option<Version> {
    let elf = object.elf()?;
    let symbol = VERSION_SYMBOLS
        .iter()
        .find_map(|name| object.find_export(Name::new(name.as_bytes()), |_, _| true))?;
    let [patch, minor, own_major, _] =
        (elf.number(elf.offset_of(symbol.value)?, 4)? as u32).to_le_bytes().map(u32::from);
    (own_major == major).then(|| Version::new(&[major, minor, patch]))
}

/// The front library has its release only in the code that formats its parts' names, as the
/// arguments `mov $minor, %r9d; mov $major, %r8d`.
fn in_code(object: &Object, name: FileName<'_>, major: u32) -> Option<Version> {
    let elf = object.elf().filter(|_| name.has_stem("cudnn"))?;
    let code = elf.content(
        elf.segments
            .iter()
            .find(|segment| segment.kind == Segment::LOAD && segment.flags & 1 != 0)?,
    );
    let load_major = [0x41, 0xb8, u8::try_from(major).ok()?, 0, 0, 0];
    memchr::memmem::find_iter(code, &load_major).find_map(|at| match code[..at] {
        [.., 0x41, 0xb9, minor, 0, 0, 0] => Some(Version::new(&[major, minor.into()])),
        _ => None,
    })
}

/// A DLL's version resource.
fn in_resource(object: &Object, major: u32) -> Option<Version> {
    let resources = object.pe()?.section(b".rsrc")?;
    let info = memchr::memmem::find(resources, &0xfeef_04bd_u32.to_le_bytes())? as u64;
    let [minor, own_major, patch] =
        [8, 10, 14].map(|field| little(resources, info + field, 2).unwrap_or(0) as u32);
    (own_major == major).then(|| Version::new(&[major, minor, patch]))
}

/// The CUDA major that the cuDNN in a process is built for.
pub fn cuda_major(case: &Case<'_>) -> Option<u32> {
    let marks = catalog::by_name("cudnn")?.cuda_marks;
    let marked = |CudaMark { part: stem, mark }: &CudaMark| {
        marked_major(&case.process.objects[case.with_stem(stem).next()?].object, mark)
    };
    let front = || {
        case.with_stem("cudnn")
            .next()
            .map(|index| case.process.files().real(&case.process.objects[index].path))
    };
    marks
        .iter()
        .find_map(marked)
        .or_else(|| release::built_for(&front()?))
        .or_else(|| of_wheel(&front()?))
}

/// The edition for just-in-time compilation has no part that names a toolkit library.
fn of_wheel(front: &Path) -> Option<u32> {
    Package::owning(front)?.cuda_suffix()
}
