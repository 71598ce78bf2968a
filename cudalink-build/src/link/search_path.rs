//! The entries of the built file's `DT_RPATH`.

use super::Package;
use crate::catalog::{FileName, Role};
use crate::config::{Needs, Rpath};
use crate::discover::{Layout, NIX_DRIVER_DIR, Selection};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::target::Target;
use crate::text::{printable, push_unique};
use std::path::{Path, PathBuf};

/// The directories of `libraries`, so ordered that none hides a library chosen from a later one.
pub fn ordered_dirs(libraries: &[PathBuf], warnings: &mut Vec<String>) -> Vec<PathBuf> {
    let mut pending = Vec::new();
    libraries.iter().for_each(|library| push_unique(&mut pending, files::dir_of(library)));
    // System directories are searched last whatever the order here.
    pending.sort_by_key(|dir| is_system_dir(dir));
    let mut ordered = Vec::new();
    while !pending.is_empty() {
        let hidden_by = |dir: &Path| {
            libraries.iter().filter(|library| pending.contains(&files::dir_of(library))).find(
                |library| {
                    let twin = dir.join(&*files::name_of(library));
                    twin.exists() && files::real(&twin) != files::real(library)
                },
            )
        };
        let next = pending
            .iter()
            .position(|dir| !is_system_dir(dir) && hidden_by(dir).is_none())
            .unwrap_or(0);
        if let Some(library) = hidden_by(pending[next]).filter(|_| !is_system_dir(pending[next])) {
            warnings.push(format!(
                "{} has another copy of {}, which will load in its place",
                pending[next].display(),
                library.display()
            ));
        }
        ordered.push(pending.remove(next).to_owned());
    }
    ordered
}

/// Whether this machine's loader searches `dir` unasked.
pub fn is_system_dir(dir: &Path) -> bool {
    let multiarch = Target::native().multiarch();
    let native = if Path::new("/usr/lib").join(&multiarch).is_dir() {
        format!("lib/{multiarch}")
    } else {
        "lib64".to_owned()
    };
    let below_usr = dir.strip_prefix("/usr").or_else(|_| dir.strip_prefix("/"));
    below_usr.is_ok_and(|rest| {
        rest == Path::new(&native) || (rest == Path::new("lib") && native != "lib64")
    })
}

pub(super) fn entries(
    host: &Host,
    package: &Package,
    needs: &Needs,
    selection: &Selection,
    dirs: &[PathBuf],
    warnings: &mut Vec<String>,
) -> Result<Vec<String>> {
    let mut dirs: Vec<PathBuf> = dirs.iter().filter(|dir| !is_system_dir(dir)).cloned().collect();
    match &needs.rpath {
        Some(Rpath::None | Rpath::Pinned) => return Ok(Vec::new()),
        Some(Rpath::List(entries)) => {
            return entries.iter().map(|entry| listed_entry(entry)).collect();
        }
        Some(Rpath::Wheel) => return beside_extension(package, selection),
        None if host.target.is_foreign() => dirs = on_target(host, dirs, warnings),
        None | Some(Rpath::Absolute) => {}
    }
    let nix_driver = host.system_path(NIX_DRIVER_DIR);
    if !host.target.is_foreign()
        && (nix_driver.is_dir() || dirs.iter().any(|dir| dir.starts_with("/nix/store")))
    {
        dirs.push(nix_driver);
    }
    dirs.iter().map(|dir| entry_for(dir)).collect()
}

/// Directories in the sysroot as the target sees them. Those of this machine mean nothing there.
fn on_target(host: &Host, dirs: Vec<PathBuf>, warnings: &mut Vec<String>) -> Vec<PathBuf> {
    let sysroot = host.setting_path("CUDALINK_SYSROOT").map(|sysroot| files::real(&sysroot));
    let mut entries = Vec::new();
    for dir in dirs {
        match sysroot.as_ref().and_then(|sysroot| Some(Path::new("/").join(files::real(&dir).strip_prefix(sysroot).ok()?))) {
            Some(inside) if inside.ends_with(host.target.multiarch()) || is_system_dir(&inside) => {}
            Some(inside) => entries.push(inside),
            None if dir.starts_with("/usr/lib") => {}
            None => warnings.push(format!(
                "{} is left out of the search path, because the program is for another machine; ship it with `cargo cudalink bundle`, or set `rpath`",
                dir.display()
            )),
        }
    }
    entries
}

/// Where the wheels will be relative to the extension, once pip has installed them side by side.
fn beside_extension(package: &Package, selection: &Selection) -> Result<Vec<String>> {
    let installations = selection
        .libraries
        .iter()
        .map(|chosen| &chosen.found.installation)
        .chain(&selection.installation);
    let sites: Vec<&Path> =
        installations.filter(|i| i.layout == Layout::Wheels).map(|i| i.root()).collect();
    let major = selection.cuda.map_or(0, |version| version.major());
    let in_catalog = |library: &Path| {
        let spec = FileName::parse(&files::name_of(library))?.family()?;
        let dir = spec.wheel.dirs.first().filter(|_| major < 13 || spec.role == Role::AddOn);
        Some(Path::new(&dir.map_or(format!("nvidia/cu{major}"), |dir| dir.to_string())).join("lib"))
    };
    let mut entries = Vec::new();
    for library in selection.files() {
        let in_site = sites.iter().find_map(|site| files::dir_of(&library).strip_prefix(site).ok());
        if let Some(dir) = in_site.map(Path::to_owned).or_else(|| in_catalog(&library)) {
            push_unique(
                &mut entries,
                format!("$ORIGIN/{}{}", "../".repeat(package.extension_depth), entry_for(&dir)?),
            );
        }
    }
    Ok(entries)
}

/// `dir` as text that the loader reads as that directory and nothing else.
pub fn entry_for(dir: &Path) -> std::result::Result<String, Error> {
    let text = plain_text(dir)?;
    let has_token = ["ORIGIN", "LIB", "PLATFORM"].iter().any(|token| {
        text.contains(&format!("${token}")) || text.contains(&format!("${{{token}}}"))
    });
    match (text.contains(':'), has_token) {
        (true, _) => Err(unwritable(
            dir,
            "a colon separates the entries of a search path, and cannot be escaped",
        )),
        (_, true) => Err(unwritable(dir, "the loader would replace what follows its `$`")),
        _ => Ok(text.to_owned()),
    }
}

/// `path` as text that survives cargo's directives and a linker script.
pub fn plain_text(path: &Path) -> std::result::Result<&str, Error> {
    match path.to_str() {
        None => Err(unwritable(path, "cargo takes only UTF-8 from a build script")),
        Some(text) if text.contains(char::is_control) || text.ends_with(' ') => Err(unwritable(
            path,
            "cargo's directives cannot hold a control character or a trailing space",
        )),
        Some(text) if text.contains('"') => {
            Err(unwritable(path, "a linker script cannot hold a double quote"))
        }
        Some(text) => Ok(text),
    }
}

fn unwritable(path: &Path, why: &str) -> Error {
    Error::config(format!("cannot link from {}: {why}", printable(&path.to_string_lossy()))).with_help(
        "move the installation, or point CUDALINK_ROOT at a symlink to it that has a plain name",
    )
}

fn listed_entry(entry: &str) -> Result<String> {
    let is_anchored = ["/", "$ORIGIN", "${ORIGIN}"].iter().any(|start| entry.starts_with(start));
    if is_anchored && !entry.contains(':') && !entry.contains(char::is_control) {
        return Ok(entry.to_owned());
    }
    let why = if is_anchored {
        "has a colon or a control character"
    } else {
        "would depend on the working directory"
    };
    Err(Error::config(format!("the rpath entry `{}` {why}", printable(entry)))
        .with_help("give one directory for each entry, starting with `/` or `$ORIGIN`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_does_not_hide_a_library_chosen_elsewhere() {
        let dir = tempfile::tempdir().unwrap();
        let file = |name: &str| {
            files::write(&dir.path().join(name), "").unwrap();
            dir.path().join(name)
        };
        let chosen = [file("toolkit/libcudart.so.12"), file("wheel/libcudnn.so.9")];
        let dirs = [dir.path().join("toolkit"), dir.path().join("wheel")];
        let mut warnings = Vec::new();
        assert_eq!(ordered_dirs(&chosen, &mut warnings), dirs);

        file("toolkit/libcudnn.so.9");
        assert_eq!(ordered_dirs(&chosen, &mut warnings), [dirs[1].clone(), dirs[0].clone()]);
        assert!(warnings.is_empty());

        file("wheel/libcudart.so.12");
        ordered_dirs(&chosen, &mut warnings);
        assert!(warnings[0].contains("another copy"));
    }

    #[test]
    fn only_what_the_loader_would_misread_is_refused() {
        assert!(entry_for("/my cuda, 12 (é)/$x".as_ref()).is_ok());
        for dir in ["/a:b", "/a\ncargo::warning=b", "/$ORIGIN/a", "/a\"b"] {
            assert!(entry_for(dir.as_ref()).is_err(), "{dir}");
        }
        assert!(
            listed_entry("$ORIGIN/../lib").is_ok()
                && listed_entry("lib").is_err()
                && listed_entry("").is_err()
        );
    }
}
