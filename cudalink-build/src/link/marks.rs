//! An object that carries facts into the final binary, through any depth of dependencies.

use super::{Input, Plan, stub};
use crate::error::Result;
use crate::target::Arch;
use crate::text::{join, quoted};
use std::fmt::Write;

/// The assembly source, or `None` if there is nothing to carry.
pub fn source(plan: &Plan) -> Result<Option<String>> {
    let mut source = String::new();
    if !plan.opened.is_empty() {
        let json = opened_as_json(plan);
        _ = writeln!(
            source,
            ".section .note.dlopen,\"a\",%note\n.balign 4\n.long 4, {}, 0x407c0c0a",
            json.len() + 1
        );
        _ = writeln!(source, ".asciz \"FDO\"\n.byte {}, 0\n.balign 4", join(json.bytes(), ","));
    }
    // Linker flags do not reach dependents. A reference in a retained section does, and keeps the library.
    for link in plan.links.iter().filter(|link| plan.pinned && link.keep) {
        if let Input::Shared(library) = &link.input
            && let Some(symbol) = stub::any_symbol(library)?
        {
            _ = writeln!(
                source,
                ".section .data.cudalink_keep,\"awR\",%progbits\n.balign 8\n.quad {symbol}"
            );
        }
    }
    Ok((!source.is_empty()).then(|| source + ".section .note.GNU-stack,\"\",%progbits\n"))
}

fn opened_as_json(plan: &Plan) -> String {
    let entry = |(name, priority): &(String, &str)| {
        format!(r#"{{"soname":[{}],"feature":"cudalink","priority":"{priority}"}}"#, quoted(name))
    };
    format!("[{}]", join(plan.opened.iter().map(entry), ","))
}

/// The section of a PE file that holds what ELF has in `.note.dlopen`, and the symbol that keeps it.
pub const PE_SECTION: &str = ".dlopen\0";
pub const PE_SYMBOL: &str = "cudalink";

/// A COFF object with that section. MSVC's compiler could not assemble one.
pub fn coff_object(plan: &Plan, arch: Arch) -> Vec<u8> {
    const READ_ONLY_DATA: usize = 0x4010_0040;
    let data = opened_as_json(plan) + "\0";
    let machine = if arch == Arch::Aarch64 { 0xaa64 } else { 0x8664 };
    let mut object = Vec::new();
    let mut put = |text: &str, words: &[usize]| {
        object.extend_from_slice(text.as_bytes());
        for word in words {
            object.extend_from_slice(&(*word as u32).to_le_bytes());
        }
    };
    // One section and one symbol: the file's header, the section's, the data, the symbol.
    put("", &[machine | 1 << 16, 0, 60 + data.len(), 1, 0]);
    put(PE_SECTION, &[0, 0, data.len(), 60, 0, 0, 0, READ_ONLY_DATA]);
    put(&data, &[]);
    put(PE_SYMBOL, &[0, 1]);
    // The symbol is external, and the string table empty.
    put("\x02\0", &[4]);
    object
}
