//! A Debian package, as `deb(5)` describes it: an `ar` archive that holds two tar archives.

use super::reader::ArchiveReader;
use super::tree_builder::TopDir;
use crate::util::error::Failure;
use crate::util::text::lossy;
use crate::vfs::{Content, Extent, FileTree};
use anyhow::{Context, Result, bail};
use goblin::archive::{Member, SIZEOF_MAGIC};

/// The parts of a Debian package that decide whether its programs load.
#[derive(Debug)]
pub struct Deb {
    /// The files that the package installs.
    pub files: FileTree,
    /// The names of the packages that this package requires. Each inner list holds alternatives, of
    /// which one is enough.
    pub dependencies: Vec<Vec<String>>,
    /// Whether installing the package brings `ld.so.cache` up to date.
    pub runs_ldconfig: bool,
}

impl Deb {
    /// Reads the package in `source`.
    pub fn read(source: &Extent, reader: &mut ArchiveReader) -> Result<Self> {
        let control_tar = find_member(source, "control.tar").with_context(Failure::damaged)?;
        let control_files = reader.read_tar(&control_tar, TopDir::Subdirectory)?;
        let data_tar = find_member(source, "data.tar").with_context(Failure::damaged)?;
        let files = reader.read_tar(&data_tar, TopDir::SystemRoot)?;

        let dependencies = parse_dependencies(&control_text(&control_files, "control")?);
        let runs_ldconfig = mentions_ldconfig(&control_text(&control_files, "triggers")?)
            || mentions_ldconfig(&control_text(&control_files, "postinst")?);
        Ok(Self { files, dependencies, runs_ldconfig })
    }
}

/// Finds the member of an `ar` archive whose name starts with `name`. Only the start is compared,
/// because the name may end with a compression suffix, as in `data.tar.xz`.
fn find_member(source: &Extent, name: &str) -> Result<Extent> {
    let bytes = source.map()?;
    let mut position = SIZEOF_MAGIC;

    while let Ok(member) = Member::parse(&bytes, &mut position) {
        let extent = source.part(member.offset, member.size() as u64).context("it is truncated")?;
        if member.raw_name().starts_with(name) {
            return Ok(extent);
        }
        // Each member starts at an even offset.
        position = (position + member.size()).next_multiple_of(2);
    }
    bail!("it has no {name}")
}

/// Reads the file `name` from `control.tar`. Returns an empty string if there is no such file.
fn control_text(control_files: &FileTree, name: &str) -> Result<String> {
    let Some(node) = control_files.find(name.as_ref()) else { return Ok(String::new()) };
    match &control_files.node(node).content {
        Content::File { bytes, .. } => Ok(lossy(&bytes.map()?)),
        _ => Ok(String::new()),
    }
}

/// Whether a maintainer script or a list of triggers names `ldconfig` outside its comment lines.
fn mentions_ldconfig(text: &str) -> bool {
    text.lines().any(|line| !line.trim_start().starts_with('#') && line.contains("ldconfig"))
}

/// Parses the `Depends` and `Pre-Depends` fields of a control file. For example, `Depends: a (>=
/// 2), b | c` gives `[[a], [b, c]]`.
pub fn parse_dependencies(control: &str) -> Vec<Vec<String>> {
    [names_in_field(control, "Depends"), names_in_field(control, "Pre-Depends")].concat()
}

/// Parses one field of a control file as a list of packages, each with its alternatives.
pub fn names_in_field(control: &str, field: &str) -> Vec<Vec<String>> {
    // A line that starts with white space continues the field before it.
    let unfolded = control.replace("\n ", " ").replace("\n\t", " ");
    let mut fields = unfolded.lines().filter_map(|line| line.split_once(':'));
    let Some((_, value)) = fields.find(|(key, _)| key.eq_ignore_ascii_case(field)) else {
        return Vec::new();
    };

    let entries = value.split(',').filter(|entry| !entry.trim().is_empty());
    entries.map(|entry| entry.split('|').map(package_name).collect()).collect()
}

/// Drops the architecture and the version from a dependency such as `libc6:any (>= 2.34)`.
fn package_name(dependency: &str) -> String {
    dependency.trim().split([' ', '(', ':']).next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_have_alternatives_and_may_be_folded() {
        let control = "Package: a\nDepends: libc6 (>= 2.34),\n b:any | c(= 1)\nSuggests: d\n";
        assert_eq!(parse_dependencies(control), [vec!["libc6"], vec!["b", "c"]]);
    }
}
