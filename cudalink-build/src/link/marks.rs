//! An object that carries facts into the final binary, through any depth of dependencies.

use super::{Input, Plan, stub};
use crate::error::Result;
use crate::text::{join, quoted};
use std::fmt::Write;

/// The assembly source, or `None` if there is nothing to carry.
pub fn source(plan: &Plan) -> Result<Option<String>> {
    let mut source = String::new();
    if !plan.opened.is_empty() {
        let entry = |(name, priority): &(String, &str)| {
            format!(
                r#"{{"soname":[{}],"feature":"cudalink","priority":"{priority}"}}"#,
                quoted(name)
            )
        };
        let json = format!("[{}]", join(plan.opened.iter().map(entry), ","));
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
