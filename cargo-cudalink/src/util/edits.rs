//! Edits the user's text files, and keeps their line endings and byte-order marks.

use crate::helper::util::files;
use crate::util::draft::{Draft, Finished, remove_leftovers};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Changes to text files that are planned but not yet written. [`Edits::apply`] writes them.
#[derive(Debug, Default)]
pub struct Edits {
    pub changes: Vec<Change>,
    /// What else the user should know or do.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// The new content of one file, with a description of what differs.
#[derive(Debug)]
pub struct Change {
    pub path: PathBuf,
    content: String,
    pub log: Log,
}

/// The description of an edit for the user, with one line for each thing that it changes. If an
/// edit leaves its log empty, the file is not written.
pub type Log = Vec<String>;

impl Edits {
    /// Plans a change to a text file. `edit` gets the text as the earlier changes leave it, which is
    /// empty if the file does not exist, and returns the new text.
    pub fn text(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&str, &mut Log) -> Result<String>,
    ) -> Result<()> {
        let earlier = self.changes.iter_mut().find(|change| change.path == path);
        let change = Change::plan(path, earlier.as_deref(), edit)
            .with_context(|| format!("cannot edit {}, so nothing was changed", path.display()))?;

        match (earlier, change) {
            (Some(earlier), Some(change)) => {
                earlier.content = change.content;
                earlier.log.extend(change.log);
            }
            (_, change) => self.changes.extend(change),
        }
        Ok(())
    }

    /// Plans a change to a TOML file, and keeps its comments and layout.
    pub fn toml(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut DocumentMut, &mut Log) -> Result<()>,
    ) -> Result<()> {
        self.text(path, |text, log| {
            let mut document: DocumentMut = text.parse()?;
            let trailing_text = document.trailing().as_str().unwrap_or_default().to_owned();
            document.set_trailing("");

            let before = document.to_string();
            edit(&mut document, log)?;
            let mut after = document.to_string();

            // Put the file's trailing text back. If it has comments, they belong to the last of the
            // old tables, so insert them before any new tables.
            let has_comments = trailing_text.contains('#') && trailing_text.ends_with('\n');
            let position = if has_comments { start_of_new_tables(&before, &after) } else { None };
            after.insert_str(position.unwrap_or(after.len()), &trailing_text);
            Ok(after)
        })
    }

    /// Writes the changes. All files are written under temporary names before any is renamed into
    /// place, so that a full disk leaves every file as it was.
    pub fn apply(&self) -> Result<()> {
        let mut staged = Vec::new();
        for change in &self.changes {
            let path = files::real(&change.path);
            let draft = write_beside(&path, &change.content).with_context(|| {
                format!("cannot write {}, so nothing was changed", change.path.display())
            })?;
            staged.push(draft);
        }

        staged.into_iter().try_for_each(Finished::put_in_place)
    }
}

impl Change {
    /// Runs `edit` on the file's text, converted to LF line endings and without a byte-order mark.
    /// The result gets the file's original line endings and mark back. Returns `None` if the edit
    /// logs nothing.
    fn plan(
        path: &Path,
        earlier: Option<&Self>,
        edit: impl FnOnce(&str, &mut Log) -> Result<String>,
    ) -> Result<Option<Self>> {
        let old = match earlier {
            Some(earlier) => earlier.content.clone(),
            None if path.exists() => fs::read_to_string(path)?,
            None => String::new(),
        };
        let text = old.trim_start_matches(BYTE_ORDER_MARK);
        let byte_order_mark = &old[..old.len() - text.len()];
        // A file with mixed line endings is not converted.
        let is_crlf = text.contains("\r\n") && !text.replace("\r\n", "").contains('\n');
        let line_end = if is_crlf { "\r\n" } else { "\n" };

        let mut log = Log::new();
        let new = edit(&text.replace(line_end, "\n"), &mut log)?;
        if log.is_empty() {
            return Ok(None);
        }

        let is_read_only = path.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
        ensure!(!is_read_only, "it is read-only");
        let content = format!("{byte_order_mark}{}", new.replace('\n', line_end));
        Ok(Some(Self { path: path.to_owned(), content, log }))
    }
}

/// Finds where the appended tables start in `after`. `before` and `after` are the document's text
/// before and after the edit. Returns `None` if no new table follows the last line of `before`.
fn start_of_new_tables(before: &str, after: &str) -> Option<usize> {
    let last_line = before.lines().last().map(|line| format!("{line}\n")).unwrap_or_default();
    let line_ends = after.match_indices(&last_line).map(|(start, line)| start + line.len());
    line_ends.filter(|offset| starts_with_new_table(&after[*offset..], before)).last()
}

/// Whether `text` starts with the header of a table that `before` does not have.
fn starts_with_new_table(text: &str, before: &str) -> bool {
    let first_line = text.trim_start().lines().next();
    first_line.is_some_and(|line| line.starts_with('[') && !before.contains(line))
}

/// Writes `content` to a draft in the directory of `path`, which is created if it is missing.
fn write_beside(path: &Path, content: &str) -> Result<Finished> {
    let dir = files::dir_of(path);
    fs::create_dir_all(dir)?;
    remove_leftovers(dir);
    Draft::from_text(path, content)
}

/// Appends a value to a list, on a line of its own if the last value has one.
pub fn push_like_last(list: &mut Array, value: Value) {
    let last_prefix = list.iter().last().and_then(|last| last.decor().prefix()?.as_str());
    let indent = last_prefix.and_then(|prefix| Some(prefix.rsplit_once('\n')?.1.to_owned()));
    let Some(indent) = indent else { return list.push(value) };

    // What follows the last value, such as its comment, stays on that value's line.
    let last = list.iter_mut().last().expect("the list has a last value");
    let mut after_last =
        last.decor().suffix().and_then(|text| text.as_str()).unwrap_or("").to_owned();
    last.decor_mut().set_suffix("");
    after_last += list.trailing().as_str().unwrap_or_default();

    let (same_line, closing) = after_last.rsplit_once('\n').unwrap_or((&after_last, ""));
    list.push_formatted(value.decorated(format!("{same_line}\n{indent}"), ""));
    list.set_trailing(format!("\n{closing}"));
}

/// Returns the table at the dotted path `keys`, and creates it and its parents if they are missing.
pub fn table_at<'d>(document: &'d mut DocumentMut, keys: &[&str]) -> Result<&'d mut dyn TableLike> {
    let not_a_table = |depth: usize| format!("`{}` is not a table", keys[..depth].join("."));
    let mut item = document.as_item_mut();

    for (depth, key) in keys.iter().enumerate() {
        let mut table = Table::new();
        table.set_implicit(depth + 1 < keys.len());
        // A new table goes to the end of the file, not after its parent.
        table.set_position(Some(isize::MAX));
        let new = if item.is_inline_table() {
            Item::Value(table.into_inline_table().into())
        } else {
            Item::Table(table)
        };
        item =
            item.as_table_like_mut().with_context(|| not_a_table(depth))?.entry(key).or_insert(new);
    }
    item.as_table_like_mut().with_context(|| not_a_table(keys.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_its_layout_and_its_comments() {
        for (before, after) in [
            ("[]", r#"["b"]"#),
            (r#"["a"]"#, r#"["a", "b"]"#),
            ("[\n  \"a\", # why\n]", "[\n  \"a\", # why\n  \"b\",\n]"),
            ("[\n\t\"a\" # why\n]", "[\n\t\"a\", # why\n\t\"b\"\n]"),
        ] {
            let mut value: Value = before.parse().unwrap();
            push_like_last(value.as_array_mut().unwrap(), "b".into());
            assert_eq!(value.to_string(), after);
        }
    }

    fn with_new_table(old: &str) -> String {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("a.toml");
        fs::write(&path, old).unwrap();

        let mut edits = Edits::default();
        let add_table = |document: &mut DocumentMut, log: &mut Log| {
            log.push("added".to_owned());
            table_at(document, &["new", "table"])?.insert("b", toml_edit::value(2));
            Ok(())
        };
        edits.toml(&path, add_table).unwrap();
        edits.apply().unwrap();
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn closing_comments_stay_with_their_table() {
        let old = "[old]\na = 1\n# b = 2\n";
        assert_eq!(with_new_table(old), format!("{old}\n[new.table]\nb = 2\n"));
    }

    #[test]
    fn a_file_from_windows_stays_one() {
        let old = "\u{feff}[old]\r\na = 1\r\n";
        assert_eq!(with_new_table(old), format!("{old}\r\n[new.table]\r\nb = 2\r\n"));
    }
}
