//! What a PE file imports, at start and on first call, and what its exports resolve to.

use crate::helper::binary::{Pe, little};

const MAX_FUNCTIONS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function<'a> {
    Named(&'a [u8]),
    Ordinal(u64),
}

impl<'a> Function<'a> {
    pub fn name(self) -> Option<&'a [u8]> {
        match self {
            Self::Named(name) => Some(name),
            Self::Ordinal(_) => None,
        }
    }
}

impl std::fmt::Display for Function<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(name) => f.write_str(&String::from_utf8_lossy(name)),
            Self::Ordinal(ordinal) => write!(f, "#{ordinal}"),
        }
    }
}

#[derive(Debug)]
pub struct ImportedDll<'a> {
    pub name: &'a [u8],
    pub functions: Vec<Function<'a>>,
    /// Loaded at the first call of one of its functions.
    pub is_delayed: bool,
}

#[derive(Debug)]
pub enum Export<'a> {
    Here,
    /// Another DLL, named without its extension, has it.
    Forwarded(&'a [u8], Function<'a>),
}

pub fn imports(pe: &Pe) -> Vec<ImportedDll<'_>> {
    let mut budget = MAX_FUNCTIONS;
    let mut dlls = Vec::new();
    for (name, record) in pe.import_descriptors() {
        // Bound imports overwrite the second table, and some linkers write only that one.
        let table = little(record, 0, 4).filter(|table| *table != 0).or(little(record, 16, 4));
        dlls.push(ImportedDll {
            name,
            functions: functions(pe, table, 0, &mut budget),
            is_delayed: false,
        });
    }
    for (name, record) in pe.descriptors(13, 32, 4).unwrap_or_default() {
        // Before Visual C++ 7 these records held addresses rather than offsets.
        let base = if little(record, 0, 4).is_some_and(|flags| flags & 1 == 0) {
            pe.image_base
        } else {
            0
        };
        let Some(name) = pe.string(name.wrapping_sub(base)) else { continue };
        dlls.push(ImportedDll {
            name,
            functions: functions(pe, little(record, 16, 4), base, &mut budget),
            is_delayed: true,
        });
    }
    dlls
}

fn functions<'a>(
    pe: &'a Pe,
    table: Option<u64>,
    base: u64,
    budget: &mut usize,
) -> Vec<Function<'a>> {
    let entries = table
        .and_then(|table| pe.at(table.wrapping_sub(base)))
        .unwrap_or_default()
        .chunks_exact(pe.word as usize);
    let function = |entry: &[u8]| match little(entry, 0, pe.word)? {
        0 => None,
        value if value >> (pe.word * 8 - 1) == 1 => Some(Function::Ordinal(value & 0xffff)),
        value => pe.string(value.wrapping_sub(base).wrapping_add(2)).map(Function::Named),
    };
    let functions: Vec<_> = entries.map_while(function).take(*budget).collect();
    *budget -= functions.len();
    functions
}

pub fn export<'a>(pe: &'a Pe, function: Function<'_>) -> Option<Export<'a>> {
    let (address, size) = pe.export_directory()?;
    let directory = pe.at(address)?;
    let entry = |table_field, index: u64, width| {
        little(pe.at(little(directory, table_field, 4)?)?, index * width, width)
    };
    let slot = match function {
        Function::Ordinal(ordinal) => ordinal.checked_sub(little(directory, 16, 4)?)?,
        Function::Named(name) => {
            let (mut low, mut high) = (0, little(directory, 24, 4)?);
            loop {
                let middle = (low < high).then_some(low + (high - low) / 2)?;
                match pe.string(entry(32, middle, 4)?)?.cmp(name) {
                    std::cmp::Ordering::Less => low = middle + 1,
                    std::cmp::Ordering::Greater => high = middle,
                    std::cmp::Ordering::Equal => break entry(36, middle, 2)?,
                }
            }
        }
    };
    let target = entry(28, slot, 4)
        .filter(|target| *target != 0 && Some(slot) < little(directory, 20, 4))?;
    if target.wrapping_sub(address) >= size {
        return Some(Export::Here);
    }
    let forward = pe.string(target)?;
    let (dll, name) = forward.split_at(forward.iter().rposition(|byte| *byte == b'.')?);
    let ordinal = name[1..]
        .strip_prefix(b"#")
        .and_then(|number| std::str::from_utf8(number).ok()?.parse().ok());
    Some(Export::Forwarded(dll, ordinal.map_or(Function::Named(&name[1..]), Function::Ordinal)))
}
