//! The licence texts that came with a library.

use crate::helper::discover::packages::Package;
use crate::helper::host::files::{self, name_of};
use std::path::{Path, PathBuf};

/// The name of the package that `library` is from, and its licence files.
pub fn of(library: &Path) -> Option<(String, Vec<PathBuf>)> {
    let library = files::real(library);
    let found = [of_wheel, of_conda, of_debian, of_toolkit]
        .into_iter()
        .filter_map(|source| source(&library));
    found.into_iter().find(|(_, texts)| !texts.is_empty())
}

fn texts_in(dir: &Path, depth: usize) -> Vec<PathBuf> {
    let is_licence = |path: &PathBuf| {
        let inside = path.strip_prefix(dir).unwrap_or(path).to_string_lossy().to_lowercase();
        path.is_file()
            && ["licen", "eula", "copying", "copyright", "notice"]
                .iter()
                .any(|word| inside.contains(word))
    };
    let entries =
        walkdir::WalkDir::new(dir).max_depth(depth).sort_by_file_name().into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(is_licence).collect()
}

fn of_wheel(library: &Path) -> Option<(String, Vec<PathBuf>)> {
    let package = Package::owning(library)?;
    let mut texts = texts_in(&package.record, 2);
    if texts.is_empty() {
        texts = texts_in(files::dir_of(files::dir_of(library)), 1);
    }
    Some((package.name, texts))
}

/// conda leaves licences in its package cache, and an environment's records say where.
fn of_conda(library: &Path) -> Option<(String, Vec<PathBuf>)> {
    let prefix = library.ancestors().find(|dir| dir.join("conda-meta").is_dir())?;
    let listed = serde_json::to_string(
        &library.strip_prefix(prefix).ok()?.to_string_lossy().replace('\\', "/"),
    )
    .ok()?;
    let mut records = prefix
        .join("conda-meta")
        .read_dir()
        .ok()?
        .flatten()
        .filter_map(|entry| files::read_text(&entry.path()).ok());
    let record: serde_json::Value =
        serde_json::from_str(&records.find(|text| text.contains(&listed))?).ok()?;
    let unpacked = record["extracted_package_dir"].as_str().or(record["link"]["source"].as_str())?;
    Some((record["name"].as_str()?.to_owned(), texts_in(&Path::new(unpacked).join("info"), 2)))
}

fn of_debian(library: &Path) -> Option<(String, Vec<PathBuf>)> {
    let path =
        library.to_str().filter(|path| path.starts_with("/usr/") || path.starts_with("/lib"))?;
    let lists =
        Path::new("/var/lib/dpkg/info").read_dir().ok()?.flatten().map(|entry| entry.path());
    let has_it = |list: &PathBuf| {
        files::read_text(list).is_ok_and(|text| {
            text.lines().any(|line| line == path || Some(line) == path.strip_prefix("/usr"))
        })
    };
    let list = lists
        .filter(|list| list.extension().is_some_and(|extension| extension == "list"))
        .find(has_it)?;
    let package = name_of(&list).trim_end_matches(".list").split(':').next()?.to_owned();
    let texts = texts_in(&Path::new("/usr/share/doc").join(&package), 1);
    Some((package, texts))
}

/// NVIDIA's installers and archives put it at the top.
fn of_toolkit(library: &Path) -> Option<(String, Vec<PathBuf>)> {
    let mut tops = library
        .ancestors()
        .skip(1)
        .take(4)
        .map(|dir| (name_of(dir).into_owned(), texts_in(dir, 1)));
    tops.find(|(_, texts)| !texts.is_empty()).filter(|_| crate::audit::is_vendor_file(library))
}
