//! The GPU code in a file: where nvcc puts it, and where `include_bytes!` does.

use super::Object;
use super::fatbin::{self, Code, Container};
use crate::helper::binary::{Binary, little};
use crate::helper::gpu::Gpu;
use cudalink_build::Version;
use memchr::memmem;

/// The containers that nvcc linked in, or `None` if they are damaged.
pub fn linked(object: &Object) -> Option<Vec<Container>> {
    let section = match &object.binary {
        Binary::Elf(elf) => elf.section(b".nv_fatbin"),
        Binary::Pe(pe) => pe.section(b".nv_fatbin"),
    };
    fatbin::section(section.unwrap_or_default())
}

/// Fatbins, cubins and PTX text among the constants.
pub fn embedded(object: &Object) -> Vec<Container> {
    let mut containers = Vec::new();
    for mut data in object.binary.read_only_data() {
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
