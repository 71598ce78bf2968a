//! Checks on the compiled objects. A linker would take the first of two definitions in silence.

use super::units::{Unit, defined_twice};
use crate::binary::{Binary, Bytes, Elf, find};
use crate::error::{Error, Result};

use std::collections::HashMap;
use std::path::PathBuf;

pub fn check(units: &[Unit], objects: &[PathBuf]) -> Result<()> {
    let mut definers: HashMap<String, &Unit> = HashMap::new();
    for (unit, object) in units.iter().zip(objects) {
        let open = || Bytes::open(object).map_err(|cause| Error::io("read", object, cause));
        let (bytes, defined) = (
            open()?,
            Binary::parse(open()?).ok().and_then(|binary| binary.elf().map(strong_definitions)),
        );
        // Of a COFF object, only that the name is in it is checked.
        let has = |symbol: &String| {
            defined.as_ref().map_or_else(
                || find(&bytes, symbol.as_bytes()).is_some(),
                |names| names.contains(symbol),
            )
        };
        if let Some(wrapper) = unit.wrappers.iter().find(|wrapper| !has(&wrapper.symbol)) {
            let problem = format!(
                "{}:{}: the compiled code lacks the wrapper `{}`",
                unit.source.display(),
                wrapper.line,
                wrapper.name
            );
            return Err(Error::config(problem).with_help(
                "look for a flag, such as -flto, that keeps the compiler from making machine code",
            ));
        }
        for name in defined.into_iter().flatten() {
            if let Some(first) = definers.insert(name.clone(), unit) {
                return Err(defined_twice(
                    &name,
                    &first.source.to_string_lossy(),
                    &unit.source.to_string_lossy(),
                )
                .with_help("rename one, or make it `static`"));
            }
        }
    }
    Ok(())
}

fn strong_definitions(elf: &Elf) -> Vec<String> {
    const COMMON: u64 = 0xfff2;
    let mut names = Vec::new();
    for (name, symbol) in super::rename_symbols::symbols(elf) {
        if symbol.is_global() && !symbol.is_undefined() && symbol.section != COMMON {
            names.push(name);
        }
    }
    // nvcc's own helpers come last, so that the user's function is the one that is named.
    names.sort_by_key(|name| name.contains("__device_stub__") || name.starts_with("__"));
    names
}
