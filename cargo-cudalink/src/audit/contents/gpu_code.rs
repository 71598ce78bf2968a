//! The GPU code in a file: where nvcc puts it, and where `include_bytes!` does.

use super::fatbin::{self, Code, Container};
use crate::helper::binary::{Binary, little};
use crate::helper::gpu::Gpu;
use crate::loader::Object;
use cudalink_build::Version;
use memchr::memmem;

/// The containers that nvcc linked in, or `None` if they are damaged.
pub fn linked(object: &Object) -> Option<Vec<Container>> {
    let mut containers = fatbin::section(section(object, b".nv_fatbin"))?;
    // Device linking leaves only cubins. For a later GPU the driver links the parts' PTX anew.
    let parts = fatbin::section(section(object, b"__nv_relfatbin")).unwrap_or_default();
    let is_ptx = |code: &&Code| matches!(code, Code::Ptx(..));
    let serves_all = |code: &&Code| matches!(code, Code::Ptx(gpu, _) if parts.iter().all(|part| part.iter().filter(is_ptx).any(|own| own.runs_on(*gpu))));
    let shared: Container = parts
        .iter()
        .flatten()
        .filter(serves_all)
        .min_by_key(|code| code.gpu())
        .into_iter()
        .copied()
        .collect();
    containers
        .iter_mut()
        .filter(|container| !container.is_empty() && !container.iter().any(|code| is_ptx(&code)))
        .for_each(|container| container.extend(&shared));
    Some(containers)
}

fn section<'o>(object: &'o Object, name: &[u8]) -> &'o [u8] {
    match &object.binary {
        Binary::Elf(elf) => elf.section(name),
        Binary::Pe(pe) => pe.section(name),
    }
    .unwrap_or_default()
}

/// `xxd -i` and `ld -b binary` make writable data.
fn plain_data(object: &Object) -> Vec<&[u8]> {
    [object.binary.read_only_data(), vec![section(object, b".data")]].concat()
}

/// The CUDA major of the compiler, which signs each cubin that it does not compress.
pub fn compiler_major(object: &Object) -> Option<u32> {
    const SIGNATURE: &[u8] = b"Cuda compilation tools, release ";
    // PTX has the same words in a comment, and is judged by its own version.
    [vec![section(object, b".nv_fatbin")], plain_data(object)].concat().into_iter().find_map(
        |data| {
            let at = memmem::find_iter(data, SIGNATURE).find(|at| data[..*at].ends_with(b"\0"))?
                + SIGNATURE.len();
            std::str::from_utf8(data.get(at..at + 2)?).ok()?.parse().ok()
        },
    )
}

/// Fatbins, cubins and PTX text in plain data.
pub fn embedded(object: &Object) -> Vec<Container> {
    let mut containers = Vec::new();
    for mut data in plain_data(object) {
        while let Some(at) = memmem::find(data, &fatbin::MAGIC) {
            containers.extend(loose_code(&data[..at]));
            let found = fatbin::container(&data[at..]);
            data = &data[at + found.as_ref().map_or(fatbin::MAGIC.len(), |(_, len)| *len)..];
            containers.extend(found.map(|(codes, _)| codes));
        }
        containers.extend(loose_code(data));
    }
    containers
}

fn loose_code(data: &[u8]) -> Vec<Container> {
    let ptx = memmem::find_iter(data, b".target sm_")
        .filter_map(|at| ptx_at(data, at))
        .map(|code| vec![code]);
    // A program that carries bare cubins picks among them, so they count as alternatives.
    let cubins: Container = memmem::find_iter(data, b"\x7fELF\x02\x01\x01")
        .filter_map(|at| cubin_at(&data[at..]))
        .collect();
    ptx.chain([cubins]).collect()
}

/// A module starts with `.version 8.0` and then `.target sm_80`.
fn ptx_at(data: &[u8], target_at: usize) -> Option<Code> {
    let before = &data[target_at.saturating_sub(64)..target_at];
    let version = &before[memmem::rfind(before, b".version ")? + ".version ".len()..];
    let version = Version::leading(std::str::from_utf8(version).ok()?)?;
    let name = data[target_at + ".target ".len()..]
        .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .next()?;
    Some(Code::Ptx(
        Gpu::parse(std::str::from_utf8(name).ok()?).ok()?,
        (version.major(), version.minor()?),
    ))
}

fn cubin_at(header: &[u8]) -> Option<Code> {
    (little(header, 18, 2)? == 190).then_some(())?;
    // ABI version 8 moved the architecture up a byte in the flags.
    let number = little(header, if little(header, 8, 1)? >= 8 { 49 } else { 48 }, 1)?;
    Gpu::parse(&number.to_string()).ok().map(Code::Cubin)
}
