//! Keeps copies of the shared libraries that build scripts have made, for a program that
//! `cargo install` takes out of its build directory.

use crate::build_env::env::shim;
use crate::helper::binary::Bytes;
use crate::helper::host::Host;
use crate::helper::util::files;
use crate::helper::util::platform::Platform;
use crate::provision::generated::GeneratedUser;
use crate::util::text::sha256;
use anyhow::Result;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Copies the libraries with these `names` from `dir` into a shim in the store, and returns the shim.
pub fn keep<'n>(
    store_dir: &Path,
    dir: &Path,
    names: impl Iterator<Item = &'n String>,
) -> Result<PathBuf> {
    // One file often has several names, such as `libggml.so` and `libggml.so.0`.
    let mut names_by_file: BTreeMap<PathBuf, Vec<&String>> = BTreeMap::new();
    for name in names {
        names_by_file.entry(files::real(&dir.join(name))).or_default().push(name);
    }

    let mut key = String::new();
    for (file, names) in &names_by_file {
        key += &format!("{} {}\n", sha256(&Bytes::open(file)?), names.iter().join("/"));
    }

    let host = host_with_store(store_dir);
    let copies = shim(&host, "libraries", &key, |copies| {
        for (file, names) in &names_by_file {
            fs_err::copy(file, copies.join(names[0]))?;
            for alias in &names[1..] {
                files::symlink(names[0].as_ref(), &copies.join(alias))?;
            }
        }
        Ok(())
    })?;
    // Nothing can make this shim again, so `uninstall --unused` must never take it.
    GeneratedUser::Unknown.record(&host, [copies.to_string_lossy()]);
    Ok(copies)
}

/// Describes this process, but with the store that `exec` uses. A relative `CUDALINK_HOME` would mean
/// another directory here, because cargo runs rustc in the crate's directory.
fn host_with_store(store_dir: &Path) -> Host {
    let mut variables = Host::process_variables();
    variables.push(("CUDALINK_HOME".into(), store_dir.into()));
    Host::new(variables, Platform::native(), store_dir.to_owned())
}
