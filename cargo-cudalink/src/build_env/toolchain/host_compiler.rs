//! Finds a C++ compiler that nvcc accepts, by having nvcc compile a small file with each.
//!
//! Version numbers would not tell. nvcc also fails on the headers of a glibc that is too new for it.

use super::probe;
use crate::helper::host::Host;
use crate::helper::util::files;
use crate::project::memos;
use crate::util::error::Failure;
use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// The variables in which the user may name nvcc's host compiler.
const COMPILER_VARIABLES: [&str; 3] = ["CUDAHOSTCXX", "NVCC_CCBIN", "CXX"];

/// The variables with options that may make nvcc accept a compiler.
const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// The numbers to try in names such as `g++-12`.
const RELEASES: RangeInclusive<u32> = 7..=30;

/// nvcc's output has one of these if it fails because of the host compiler or its headers.
const SIGNS_OF_UNSUITABLE: [&str; 4] = ["unsupported", "host compiler", "/include/c++/", "/bits/"];

/// Which of this machine's compilers nvcc accepts.
#[derive(Debug, Deserialize, Serialize)]
pub enum Suitable {
    /// The default one, and any that the user has named.
    Default,
    /// Not all of those, but this one.
    Other(PathBuf),
    None,
}

/// Finds the compiler. The answer is remembered for as long as the programs and glibc stay the same.
pub fn find(host: &Host, nvcc: &Path) -> Result<Suitable> {
    // A value such as `ccache g++` ends with the compiler.
    let values = COMPILER_VARIABLES.map(|name| host.var_text(name));
    let named =
        values.iter().filter_map(|value| value.split(' ').rfind(|word| word.contains("++")));
    let in_use = on_path(host, named.chain(["c++", "g++"]).map(str::to_owned));

    let numbered = |family| RELEASES.rev().map(move |release| format!("{family}-{release}"));
    let others = numbered("g++").chain(["clang++".to_owned()]).chain(numbered("clang++"));
    let others = on_path(host, others);

    let inputs = [nvcc, Path::new("/usr/include/features.h")].into_iter();
    let inputs = inputs.chain(in_use.iter().chain(&others).map(PathBuf::as_path));
    let flags = FLAG_VARIABLES.map(|name| host.var_text(name)).join(" ");
    let key = format!("host compiler {} {flags}", inputs.map(probe::describe_file).join(" "));
    if let Some(known) = memos::recall(host, &key) {
        return Ok(known);
    }

    // If nvcc fails for another reason, the build will say why.
    let Some(suitable) = try_each(host, nvcc, &in_use, &others)? else {
        return Ok(Suitable::Default);
    };
    memos::store(host, &key, &suitable);
    Ok(suitable)
}

/// Makes the error for a machine that has no compiler for nvcc.
pub fn none_suits() -> Failure {
    Failure::new(
        "nvcc accepts no C++ compiler of this machine",
        "install an older g++, or use a newer CUDA",
    )
}

/// Tries the compilers that the build would use, and then the `others`. Returns `None` if nvcc fails
/// for a reason that has nothing to do with them.
fn try_each(
    host: &Host,
    nvcc: &Path,
    in_use: &[PathBuf],
    others: &[PathBuf],
) -> Result<Option<Suitable>> {
    let mut accepted = Vec::new();
    for compiler in in_use {
        match compile_with(host, nvcc, compiler)? {
            Ok(()) => accepted.push(compiler),
            Err(output) if SIGNS_OF_UNSUITABLE.iter().any(|sign| output.contains(sign)) => {}
            Err(_) => return Ok(None),
        }
    }
    if let Some(first) = accepted.first() {
        let are_all_accepted = accepted.len() == in_use.len();
        return Ok(Some(if are_all_accepted {
            Suitable::Default
        } else {
            Suitable::Other(first.into())
        }));
    }

    for compiler in others {
        if compile_with(host, nvcc, compiler)?.is_ok() {
            return Ok(Some(Suitable::Other(compiler.clone())));
        }
    }
    Ok(Some(Suitable::None))
}

fn compile_with(host: &Host, nvcc: &Path, compiler: &Path) -> Result<Result<(), String>> {
    probe::compile(host.command(nvcc).arg("-ccbin").arg(compiler).arg("-ptx"))
}

/// Finds the programs with these names or paths, each only once.
fn on_path(host: &Host, names: impl Iterator<Item = String>) -> Vec<PathBuf> {
    names.filter_map(|name| host.on_path(&name)).unique_by(|path| files::real(path)).collect()
}
