//! Fatbins: NVIDIA's containers of GPU code. Only the headers are read, so nothing is decompressed.
//!
//! NVIDIA does not document the format. The layout here was worked out from what nvcc writes, and
//! the tests compare it with what nvcc was asked for.

use crate::helper::binary::{little_endian, slice};
use crate::helper::gpu::{Gpu, Variant};
use std::fmt;

/// A container's magic number, version and header size. The size of its entries follows.
pub const MAGIC: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
const CONTAINER_HEADER_SIZE: usize = 16;

// Offsets in the header of an entry.
const KIND: usize = 0;
const HEADER_SIZE: usize = 4;
const PAYLOAD_SIZE: usize = 8;
const ISA_MINOR: usize = 24;
const ISA_MAJOR: usize = 26;
const ARCHITECTURE: usize = 28;
const FLAGS: usize = 40;

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;
const FLAG_EXACT: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// The major and minor version of the PTX language.
pub type IsaVersion = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GpuCode {
    /// Machine code.
    Cubin(Gpu),
    /// Text that the driver compiles.
    Ptx(Gpu, IsaVersion),
}

/// The alternatives for one module. The driver picks one, and never looks in another container.
pub type Container = Vec<GpuCode>;

/// The container at the start of `data`, and its length.
pub fn container(data: &[u8]) -> Option<(Container, usize)> {
    if !data.starts_with(&MAGIC) {
        return None;
    }
    let mut entries = slice(data, CONTAINER_HEADER_SIZE as u64, little_endian(data, MAGIC.len())?)?;
    let length = CONTAINER_HEADER_SIZE + entries.len();

    let mut container = Vec::new();
    while !entries.is_empty() {
        let header = slice(entries, 0, little_endian::<u32>(entries, HEADER_SIZE)?.into())?;
        let payload = slice(entries, header.len() as u64, little_endian(header, PAYLOAD_SIZE)?)?;

        let gpu = gpu_of(header)?;
        let isa_part = |offset| little_endian::<u16>(header, offset).map(u32::from);
        match little_endian(header, KIND)? {
            KIND_PTX => {
                container.push(GpuCode::Ptx(gpu, (isa_part(ISA_MAJOR)?, isa_part(ISA_MINOR)?)))
            }
            KIND_CUBIN => container.push(GpuCode::Cubin(gpu)),
            _ => {}
        }
        entries = &entries[header.len() + payload.len()..];
    }
    Some((container, length))
}

fn gpu_of(header: &[u8]) -> Option<Gpu> {
    let variant = match little_endian::<u64>(header, FLAGS)? {
        flags if flags & FLAG_EXACT != 0 => Variant::Exact,
        flags if flags & FLAG_FAMILY != 0 => Variant::Family,
        _ => Variant::Plain,
    };
    Some(Gpu { number: little_endian(header, ARCHITECTURE)?, variant })
}

/// The containers of a `.nv_fatbin` section, or `None` if it is damaged. Zeros pad between them.
pub fn section(mut data: &[u8]) -> Option<Vec<Container>> {
    let mut containers = Vec::new();
    while let Some(start) = data.iter().position(|byte| *byte != 0) {
        let (found, length) = container(&data[start..])?;
        containers.push(found);
        data = &data[start + length..];
    }
    Some(containers)
}

impl GpuCode {
    pub fn gpu(self) -> Gpu {
        let (Self::Cubin(gpu) | Self::Ptx(gpu, _)) = self;
        gpu
    }

    pub fn is_ptx(self) -> bool {
        self.isa_version().is_some()
    }

    pub fn isa_version(self) -> Option<IsaVersion> {
        match self {
            Self::Cubin(_) => None,
            Self::Ptx(_, version) => Some(version),
        }
    }

    /// The rules are those of "Binary Compatibility" and "PTX Compatibility" in the CUDA C++
    /// Programming Guide.
    pub fn runs_on(self, device: Gpu) -> bool {
        let built = self.gpu();
        match (self, built.variant) {
            (_, Variant::Exact) => built.number == device.number,
            (Self::Ptx(..), Variant::Plain) => built.number <= device.number,
            _ => built.major() == device.major() && built.number <= device.number,
        }
    }
}

impl fmt::Display for GpuCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cubin(gpu) => write!(f, "{gpu}"),
            Self::Ptx(gpu, _) => write!(f, "{} PTX", gpu.virtual_name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compatibility() {
        let gpu = |name| Gpu::parse(name).unwrap();
        for (built, device, cubin, ptx) in [
            ("80", "86", true, true),
            ("86", "80", false, false),
            ("80", "90", false, true),
            ("90a", "90", true, true),
            ("90a", "100", false, false),
            ("100a", "103", false, false),
            ("100f", "103", true, true),
            ("103f", "100", false, false),
            ("100f", "110", false, false),
            ("120f", "121", true, true),
        ] {
            assert_eq!(
                GpuCode::Cubin(gpu(built)).runs_on(gpu(device)),
                cubin,
                "cubin {built} on {device}"
            );
            assert_eq!(
                GpuCode::Ptx(gpu(built), (8, 0)).runs_on(gpu(device)),
                ptx,
                "PTX {built} on {device}"
            );
        }
    }
}
