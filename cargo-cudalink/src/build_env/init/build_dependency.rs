//! Edits a manifest's build dependency on the helper, `cudalink-build`.

use crate::project::cargo::HELPER;
use crate::util::edits::table_at;
use anyhow::{Context, Result};
use cargo_metadata::semver::{Version, VersionReq};
use toml_edit::{DocumentMut, InlineTable, Item, Value};

/// The two spellings of the table's name. Cargo ignores the second if a manifest has the first.
const TABLE_NAMES: [&str; 2] = ["build-dependencies", "build_dependencies"];

/// The keys that say where a dependency comes from.
/// See <https://doc.rust-lang.org/cargo/reference/specifying-dependencies.html>.
const SOURCE_KEYS: [&str; 7] = ["path", "git", "branch", "tag", "rev", "registry", "workspace"];

/// Finds the build dependencies on the helper, including renamed ones and those under `[target.*]`.
pub fn entries_in(manifest: &mut DocumentMut) -> Vec<&mut Item> {
    entries_in_tables(manifest, &TABLE_NAMES)
}

/// Finds the normal and the development dependencies on the helper. Cargo insists that these have
/// the same source as the build dependency.
pub fn other_entries_in(manifest: &mut DocumentMut) -> Vec<&mut Item> {
    entries_in_tables(manifest, &["dependencies", "dev-dependencies", "dev_dependencies"])
}

fn entries_in_tables<'m>(manifest: &'m mut DocumentMut, table_names: &[&str]) -> Vec<&'m mut Item> {
    let mut tables = Vec::new();
    for (key, item) in children(manifest.as_item_mut()) {
        if key == "target" {
            tables.extend(children(item).into_iter().flat_map(|(_, platform)| children(platform)));
        } else {
            tables.push((key, item));
        }
    }

    tables
        .into_iter()
        .filter(|(key, _)| table_names.contains(&key.as_str()))
        .flat_map(|(_, table)| children(table))
        .filter(|(key, entry)| package_name(key, entry) == HELPER)
        .map(|(_, entry)| entry)
        .collect()
}

/// Returns the package that a dependency is on. That is its key, unless the dependency is renamed.
fn package_name<'a>(key: &'a str, entry: &'a Item) -> &'a str {
    entry.get("package").and_then(Item::as_str).unwrap_or(key)
}

/// Returns the keys of a dependency that say where it comes from, as a dependency of their own.
pub fn source_of(entry: &Item) -> Value {
    if let Some(version) = entry.as_str() {
        return version.into();
    }

    let mut source = InlineTable::new();
    for key in SOURCE_KEYS.into_iter().chain(["version"]) {
        if let Some(value) = entry.get(key).and_then(Item::as_value) {
            source.insert(key, value.clone());
        }
    }
    source.fmt();
    source.into()
}

/// Adds the dependency to a manifest that has none.
pub fn add(manifest: &mut DocumentMut, dependency: Value) -> Result<()> {
    let existing_name = TABLE_NAMES.into_iter().find(|name| manifest.contains_key(name));
    let table = table_at(manifest, &[existing_name.unwrap_or(TABLE_NAMES[0])])?;
    table.insert(HELPER, dependency.into());
    Ok(())
}

/// Makes a dependency come from `source`, and keeps its other keys. Returns whether it changed.
pub fn set_source(entry: &mut Item, source: &Value) -> Result<bool> {
    let source = source.as_inline_table().context("the source is not a table")?;
    expand_plain_version(entry);
    let table = entry.as_table_like_mut().with_context(|| format!("`{HELPER}` is not a table"))?;

    let mut has_changed = false;
    for key in SOURCE_KEYS {
        let new = source.get(key);
        if table.get(key).map(Item::as_str) == new.map(Value::as_str) {
            continue;
        }
        has_changed = true;
        match new {
            Some(value) => table.insert(key, value.clone().into()),
            None => table.remove(key),
        };
    }

    // Keep `version`, which `cargo publish` needs, unless it excludes this release of the helper.
    // Cargo would then refuse the new source.
    if table.get("version").and_then(Item::as_str).is_some_and(excludes_this_release) {
        table.remove("version");
        has_changed = true;
    }

    if has_changed && let Some(inline) = entry.as_inline_table_mut() {
        inline.fmt();
    }
    Ok(has_changed)
}

/// Rewrites a dependency of the form `"1.0"` as `{ version = "1.0" }`, and keeps its comment.
fn expand_plain_version(entry: &mut Item) {
    if let Some(Value::String(version)) = entry.as_value() {
        let mut table = InlineTable::new();
        table.insert("version", version.value().into());
        *table.decor_mut() = version.decor().clone();
        *entry = table.into();
    }
}

/// Whether a version requirement rules out this program's version, which is also the helper's. An
/// invalid requirement is left for cargo to report.
fn excludes_this_release(requirement: &str) -> bool {
    match (VersionReq::parse(requirement), Version::parse(env!("CARGO_PKG_VERSION"))) {
        (Ok(requirement), Ok(version)) => !requirement.matches(&version),
        _ => false,
    }
}

/// Returns the keys and values of a table. An item that is not a table has none.
fn children(item: &mut Item) -> Vec<(String, &mut Item)> {
    let Some(table) = item.as_table_like_mut() else { return Vec::new() };
    table.iter_mut().map(|(key, value)| (key.get().to_owned(), value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_path(manifest: &str) -> String {
        let source: Value = [("path", "new")].into_iter().collect();
        let mut document: DocumentMut = manifest.parse().unwrap();
        for entry in entries_in(&mut document) {
            set_source(entry, &source).unwrap();
            assert!(!set_source(entry, &source).unwrap());
        }
        document.to_string()
    }

    #[test]
    fn only_the_source_changes() {
        let version = env!("CARGO_PKG_VERSION");
        for (before, after) in [
            ("{ optional = true, path = 'old' }", r#"{ optional = true, path = "new" }"#),
            ("{ git = 'u', tag = 't', features = [] }", r#"{ features = [], path = "new" }"#),
            ("{ workspace = true, optional = true }", r#"{ optional = true, path = "new" }"#),
            ("'99' # why", r#"{ path = "new" } # why"#),
            (&format!("'{version}'"), &format!(r#"{{ version = "{version}", path = "new" }}"#)),
        ] {
            let manifest = |entry| format!("[build-dependencies]\ncudalink-build = {entry}\n");
            assert_eq!(with_path(&manifest(before)), manifest(after));
        }
    }

    #[test]
    fn every_way_to_write_the_dependency_is_found() {
        for start in [
            "[build-dependencies.cudalink-build]\noptional = true\n",
            "[target.'cfg(unix)'.build-dependencies.cudalink-build]\n",
            "[build_dependencies.helper]\npackage = 'cudalink-build'\n",
            "[build-dependencies]\ncudalink-build.optional = true\ncudalink-build.",
        ] {
            assert_eq!(
                with_path(&format!("{start}git = 'u'\n")),
                format!("{start}path = \"new\"\n")
            );
        }

        let unrelated = "[build-dependencies]\ncc = { git = 'u' }\n";
        assert_eq!(with_path(unrelated), unrelated);
    }
}
