//! The C++ that is compiled for a source: the definitions, the source, and a C function for each wrapper.

use super::tokens::is_word;
use super::units::{Unit, Wrapper};
use crate::error::{Error, Result};
use crate::text::{join, printable, quoted};

pub const HEADER: &str = include_str!("templates/cudalink.h");

/// nvcc would pass `-D` through a shell, so macros are defined in the text instead.
pub fn definitions(defines: &[String]) -> Result<String> {
    let line = |define: &String| {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let is_sound = name.starts_with(is_word)
            && name.chars().all(|c| is_word(c) || "(), ".contains(c))
            && !value.contains(['\n', '\r'])
            && !value.ends_with('\\');
        let unsound = || {
            Error::config(format!("cannot define `{}`", printable(define)))
                .with_help("write NAME or NAME=value, on one line")
        };
        is_sound.then(|| format!("#define {name} {value}\n")).ok_or_else(unsound)
    };
    defines.iter().map(line).collect()
}

pub fn after_source(unit: &Unit) -> String {
    // A signature that was misread is reported at the function that it was read from.
    let at = |wrapper: &Wrapper| {
        format!(
            "#line {} {}\n{}\n",
            wrapper.line,
            quoted(&unit.source.to_string_lossy()),
            function(wrapper)
        )
    };
    let functions: String = unit.wrappers.iter().map(at).collect();
    if functions.is_empty() { functions } else { format!("#include <cudalink.h>\n{functions}") }
}

fn function(wrapper: &Wrapper) -> String {
    let types = || wrapper.types().into_iter();
    let (declared, passed): (Vec<_>, Vec<_>) = types()
        .enumerate()
        .map(|(n, kind)| (format!("{} cudalink_{n}", kind.cpp()), format!("cudalink_{n}")))
        .unzip();
    let returns = wrapper.returns.map_or("void".to_owned(), |kind| kind.cpp());
    let sized = types()
        .chain(wrapper.returns)
        .filter_map(|kind| Some((kind.scalar?.cpp, kind.scalar?.size?)));
    let checks: String = sized
        .map(|(name, size)| {
            format!("static_assert(sizeof({name}) == {size}, \"{name} is redefined\"); ")
        })
        .collect();
    // The cast compiles only if the function has exactly this type.
    let callee = format!(
        "static_cast<{returns} (*)({})>(&{})",
        join(types().map(|kind| kind.cpp()), ", "),
        wrapper.callee
    );
    let (returns, declared, call) = match wrapper.returns {
        Some(_) => (returns, declared, format!("{callee}({})", passed.join(", "))),
        None => {
            let declared =
                [vec!["const ::cudalink::Launch *cudalink_launch".to_owned()], declared].concat();
            (
                "int".to_owned(),
                declared,
                format!(
                    "::cudalink::launch({})",
                    [vec!["*cudalink_launch".to_owned(), callee], passed].concat().join(", ")
                ),
            )
        }
    };
    format!(
        "extern \"C\" {returns} {}({}) noexcept {{ {checks}return {call}; }}",
        wrapper.symbol,
        declared.join(", ")
    )
}
