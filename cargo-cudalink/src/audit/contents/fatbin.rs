//! NVIDIA's containers of GPU code. Only the headers are read, so nothing is decompressed.

use crate::helper::binary::{little, slice};
use crate::helper::gpu::{Gpu, Variant};

pub const MAGIC: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Cubin(Gpu),
    /// With its ISA version, major and minor.
    Ptx(Gpu, (u32, u32)),
}

/// The alternatives for one module. The driver picks one, and never looks in another container.
pub type Container = Vec<Code>;

/// The container at the start of `data`, and its length.
pub fn container(data: &[u8]) -> Option<(Container, usize)> {
    let entries = slice(data.strip_prefix(&MAGIC)?, 8, little(data, 8, 8)?)?;
    let (mut codes, mut at) = (Vec::new(), 0);
    while at < entries.len() as u64 {
        let header = slice(entries, at, little(entries, at + 4, 4).filter(|size| *size >= 48)?)?;
        let field = |offset, width| little(header, offset, width);
        let variant = match field(40, 8)? {
            flags if flags & 0x10_0000 != 0 => Variant::Exact,
            flags if flags & 0x20_0000 != 0 => Variant::Family,
            _ => Variant::Plain,
        };
        let gpu = Gpu { number: field(28, 4)? as u32, variant };
        match field(0, 2)? {
            1 => codes.push(Code::Ptx(gpu, (field(26, 2)? as u32, field(24, 2)? as u32))),
            2 => codes.push(Code::Cubin(gpu)),
            _ => {}
        }
        at = (at + header.len() as u64).checked_add(field(8, 8)?)?;
    }
    (at == entries.len() as u64).then_some((codes, 16 + entries.len()))
}

/// The containers of a `.nv_fatbin` section, or `None` if it is damaged.
pub fn section(mut data: &[u8]) -> Option<Vec<Container>> {
    let mut containers = Vec::new();
    while let Some(start) = data.iter().position(|byte| *byte != 0) {
        let (codes, len) = container(&data[start..])?;
        containers.push(codes);
        data = &data[start + len..];
    }
    Some(containers)
}

impl Code {
    pub fn gpu(self) -> Gpu {
        let (Self::Cubin(gpu) | Self::Ptx(gpu, _)) = self;
        gpu
    }

    pub fn runs_on(self, device: Gpu) -> bool {
        let built = self.gpu();
        let is_in_family = built.major() == device.major() && built.number <= device.number;
        match (self, built.variant) {
            (_, Variant::Exact) => built.number == device.number,
            (Self::Ptx(..), Variant::Plain) => built.number <= device.number,
            _ => is_in_family,
        }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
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
                Code::Cubin(gpu(built)).runs_on(gpu(device)),
                cubin,
                "cubin {built} on {device}"
            );
            assert_eq!(
                Code::Ptx(gpu(built), (8, 0)).runs_on(gpu(device)),
                ptx,
                "PTX {built} on {device}"
            );
        }
    }
}
