//! Changes to the user's files, which keep their line ends, byte-order marks and permissions.

use crate::helper::host::files;
use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, Item, Table, TableLike};

#[derive(Debug, Default)]
pub struct Edits {
    pub changes: Vec<Change>,
    /// What the user should know or do besides.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Change {
    pub path: PathBuf,
    pub content: String,
    /// What was done, a line each.
    pub log: Vec<String>,
}

const BOM: &str = "\u{feff}";

impl Edits {
    /// `edit` gets the text, empty for a new file, and returns the new one. It logs what it changes.
    pub(super) fn text(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&str, &mut Vec<String>) -> Result<String>,
    ) -> Result<()> {
        let mut log = Vec::new();
        let change = || {
            let old = if path.exists() { std::fs::read_to_string(path)? } else { String::new() };
            let is_crlf = old.contains("\r\n") && !old.replace("\r\n", "").contains('\n');
            let plain = old.trim_start_matches(BOM);
            let new = edit(
                &if is_crlf { plain.replace("\r\n", "\n") } else { plain.to_owned() },
                &mut log,
            )?;
            ensure!(
                log.is_empty()
                    || !path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()),
                "it is read-only"
            );
            Ok(format!(
                "{}{}",
                &old[..old.len() - plain.len()],
                if is_crlf { new.replace('\n', "\r\n") } else { new }
            ))
        };
        let content = change()
            .with_context(|| format!("cannot edit {}, so nothing was changed", path.display()))?;
        self.changes.extend((!log.is_empty()).then(|| Change {
            path: path.to_owned(),
            content,
            log,
        }));
        Ok(())
    }

    pub(super) fn toml(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut DocumentMut, &mut Vec<String>) -> Result<()>,
    ) -> Result<()> {
        self.text(path, |text, log| {
            let mut document: DocumentMut = text.parse()?;
            // New tables go to the end, where the last table's closing comments would follow them.
            let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
            document.set_trailing("");
            let before = document.to_string();
            edit(&mut document, log)?;
            let after = document.to_string();
            let last_line =
                before.lines().last().map(|line| format!("{line}\n")).unwrap_or_default();
            let is_before_new_table = |end: &usize| {
                let rest = after[*end..].trim_start();
                rest.starts_with('[') && !before.contains(rest.lines().next().unwrap_or_default())
            };
            let ends = after.match_indices(&last_line).map(|(at, line)| at + line.len());
            let seam = ends
                .filter(is_before_new_table)
                .last()
                .filter(|_| trailing.contains('#') && trailing.ends_with('\n'))
                .unwrap_or(after.len());
            Ok([&after[..seam], &trailing, &after[seam..]].concat())
        })
    }

    /// Writes all files under temporary names first, so that a full disk leaves none half done.
    pub fn apply(&self) -> Result<()> {
        let stage = |change: &Change| {
            let path = files::real(&change.path);
            std::fs::create_dir_all(files::dir_of(&path))?;
            let mut temporary = tempfile::Builder::new()
                .make_in(files::dir_of(&path), |name| std::fs::File::create_new(name))?;
            temporary.write_all(change.content.as_bytes())?;
            path.metadata().iter().try_for_each(|metadata| {
                temporary.as_file().set_permissions(metadata.permissions())
            })?;
            std::io::Result::Ok((temporary, path))
        };
        let staged = self.changes.iter().map(|change| {
            stage(change).with_context(|| {
                format!("cannot write {}, so nothing was changed", change.path.display())
            })
        });
        staged
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .try_for_each(|(temporary, path)| Ok(temporary.persist(path).map(drop)?))
    }
}

/// The table at `keys`, which is made if need be.
pub(super) fn table_at<'d>(
    document: &'d mut DocumentMut,
    keys: &[&str],
) -> Result<&'d mut dyn TableLike> {
    let mut item = document.as_item_mut();
    for (depth, key) in keys.iter().enumerate() {
        let mut new = Table::new();
        new.set_implicit(depth + 1 < keys.len());
        // A new table goes to the end of the file, not after its parent.
        new.set_position(Some(isize::MAX));
        let new = if item.is_inline_table() {
            Item::Value(new.into_inline_table().into())
        } else {
            Item::Table(new)
        };
        item = item
            .as_table_like_mut()
            .with_context(|| format!("`{}` is not a table", keys[..depth].join(".")))?
            .entry(key)
            .or_insert(new);
    }
    item.as_table_like_mut().with_context(|| format!("`{}` is not a table", keys.join(".")))
}
