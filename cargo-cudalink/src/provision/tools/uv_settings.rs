//! Picks out those of the user's [settings for uv] that say how to reach an index.
//!
//! The rest, such as constraints or an output file, are meant for the user's own Python project.
//! uv has no flag that ignores only those, so it gets a file with just the settings that apply.
//!
//! [settings for uv]: https://docs.astral.sh/uv/concepts/configuration-files/

use crate::helper::host::Host;
use crate::helper::util::files;
use crate::util::events;
use crate::util::text::display_path;
use anyhow::{Context, Result};
use std::io::Write;
use std::path::{Path, PathBuf};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

/// The keys that name indexes, by URL or by a path that is relative to the key's file.
const INDEX_KEYS: [&str; 4] = ["index", "index-url", "extra-index-url", "find-links"];

/// The variables that name indexes.
const INDEX_VARIABLES: [&str; 5] =
    ["UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_INDEX", "UV_INDEX_URL"];

/// The other keys that apply.
const OTHER_KEYS: [&str; 15] = [
    "allow-insecure-host",
    "cache-dir",
    "concurrent-downloads",
    "http-proxy",
    "https-proxy",
    "index-strategy",
    "keyring-provider",
    "native-tls",
    "no-cache",
    "no-index",
    "no-proxy",
    "offline",
    "python-downloads",
    "python-install-mirror",
    "system-certs",
];

/// How the names of the variables that apply begin. `UV_INDEX` also covers credentials, such as
/// `UV_INDEX_CORP_PASSWORD`. uv needs a Python to run, so where it keeps its own applies too.
const VARIABLE_PREFIXES: [&str; 24] = [
    "UV_AZURE_",
    "UV_CACHE_DIR",
    "UV_CONCURRENT_",
    "UV_CREDENTIALS_DIR",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_GCS_",
    "UV_HTTP_",
    "UV_INDEX",
    "UV_INSECURE_HOST",
    "UV_KEYRING_PROVIDER",
    "UV_LOCK_TIMEOUT",
    "UV_NATIVE_TLS",
    "UV_NO_CACHE",
    "UV_NO_INDEX",
    "UV_NO_PROGRESS",
    "UV_OFFLINE",
    "UV_PREVIEW",
    "UV_PYTHON_DOWNLOADS",
    "UV_PYTHON_INSTALL_",
    "UV_REQUEST_TIMEOUT",
    "UV_S3_",
    "UV_SYSTEM_CERTS",
];

const PYPROJECT: &str = "pyproject.toml";

/// Whether uv gets one of the user's `UV_` variables.
pub fn variable_applies(name: &str) -> bool {
    VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Writes a `uv.toml` into `dir` that has the settings which apply, and returns its path. Only this
/// user can read it, because an index's URL may have a password.
pub fn write_config(host: &Host, dir: &Path) -> Result<PathBuf> {
    let mut merged = InlineTable::new();
    for file in config_files(host) {
        match read_settings(&file) {
            Ok(settings) => merge(&mut merged, &settings, files::dir_of(&file)),
            // uv, too, goes on beside a `pyproject.toml` that it cannot parse.
            Err(error) if file.ends_with(PYPROJECT) => events::warning(error),
            Err(error) => return Err(error),
        }
    }

    let mut file = tempfile::Builder::new().suffix("-uv.toml").tempfile_in(dir)?;
    write!(file, "{}", DocumentMut::from(merged.into_table()))?;
    Ok(file.keep()?.1)
}

/// Whether a variable, or the file that [`write_config`] has written, says where wheels are.
pub fn name_an_index(host: &Host, config_file: &Path) -> Result<bool> {
    let settings = read_settings(config_file)?;
    let for_pip = settings.get("pip").and_then(Value::as_inline_table);
    let mut keys = [&settings].into_iter().chain(for_pip).flatten().map(|(key, _)| key);

    Ok(keys.any(|key| INDEX_KEYS.contains(&key) || key == "no-index")
        || INDEX_VARIABLES.iter().any(|name| host.var(name).is_some()))
}

/// Lists the files that uv would take settings from, the strongest first.
fn config_files(host: &Host) -> Vec<PathBuf> {
    if let Some(named) = host.path("UV_CONFIG_FILE") {
        return vec![named];
    }
    if ["1", "true", "yes", "on"].contains(&host.var_text("UV_NO_CONFIG").to_lowercase().as_str()) {
        return Vec::new();
    }

    // In one directory, `uv.toml` takes the place of `pyproject.toml`.
    let mut found = Vec::new();
    for dir in host.project_dir.ancestors() {
        found.extend(first_file([dir.join("uv.toml"), dir.join(PYPROJECT)]));
    }

    let (user_dir, system_dirs) = if cfg!(windows) {
        (host.path("APPDATA"), host.path_list("PROGRAMDATA"))
    } else {
        let in_home = host.home().map(|home| home.join(".config"));
        let defaults = vec![PathBuf::from("/etc/xdg"), PathBuf::from("/etc")];
        let system_dirs = [host.path_list("XDG_CONFIG_DIRS"), defaults].concat();
        (host.path("XDG_CONFIG_HOME").or(in_home), system_dirs)
    };
    found.extend(first_file(user_dir.map(|dir| dir.join("uv/uv.toml"))));
    found.extend(first_file(system_dirs.iter().map(|dir| dir.join("uv/uv.toml"))));
    found
}

fn first_file(paths: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    paths.into_iter().find(|path| path.is_file())
}

/// Reads all of a `uv.toml`, or the `[tool.uv]` table of a `pyproject.toml`.
fn read_settings(file: &Path) -> Result<InlineTable> {
    let problem = || format!("cannot read uv's settings in {}", display_path(file));
    let document: DocumentMut =
        files::read_text(file).with_context(problem)?.parse().with_context(problem)?;

    let mut settings = Some(document.as_item());
    if file.ends_with(PYPROJECT) {
        settings = document.get("tool").and_then(|tools| tools.get("uv"));
    }
    Ok(match settings.cloned().map(Item::into_value) {
        Some(Ok(Value::InlineTable(table))) => table,
        _ => InlineTable::new(),
    })
}

/// Adds the settings that apply from a weaker file, which is in `dir`. As in uv, a single value
/// does not replace an earlier one, and lists are joined.
fn merge(merged: &mut InlineTable, settings: &InlineTable, dir: &Path) {
    for (key, value) in settings {
        let value = match value {
            // `uv pip` has a table of its own, with the same keys.
            Value::InlineTable(for_pip) if key == "pip" => {
                if let Value::InlineTable(merged) = merged.get_or_insert(key, InlineTable::new()) {
                    merge(merged, for_pip, dir);
                }
                continue;
            }
            _ if INDEX_KEYS.contains(&key) => with_absolute_paths(value, dir),
            _ if OTHER_KEYS.contains(&key) => value.clone(),
            _ => continue,
        };

        match (merged.get_mut(key), value) {
            (None, value) => drop(merged.insert(key, value)),
            (Some(Value::Array(earlier)), Value::Array(later)) => append(earlier, later),
            (Some(_), _) => {}
        }
    }
}

/// Joins two lists. An index is left out if an earlier one has its name, or if both are the default
/// index, because uv refuses such a pair within one file.
fn append(earlier: &mut Array, later: Array) {
    for item in later {
        if !earlier.iter().any(|known| replaces(known, &item)) {
            earlier.push(item);
        }
    }
}

/// Whether the index `stronger` takes the place of the index `weaker`.
fn replaces(stronger: &Value, weaker: &Value) -> bool {
    let (Some(stronger), Some(weaker)) = (stronger.as_inline_table(), weaker.as_inline_table())
    else {
        return false;
    };
    let names = [stronger, weaker].map(|index| index.get("name").and_then(Value::as_str));
    let defaults = [stronger, weaker].map(|index| index.get("default").and_then(Value::as_bool));
    (names[0].is_some() && names[0] == names[1]) || defaults == [Some(true), Some(true)]
}

/// Copies the value of one of [`INDEX_KEYS`], with each path in it taken to be relative to `dir`.
fn with_absolute_paths(value: &Value, dir: &Path) -> Value {
    match value {
        Value::String(place) if !place.value().contains(':') => {
            dir.join(place.value()).to_string_lossy().into_owned().into()
        }
        Value::Array(list) => list.iter().map(|item| with_absolute_paths(item, dir)).collect(),
        Value::InlineTable(index) => {
            let mut index = index.clone();
            if let Some(url) = index.get_mut("url") {
                *url = with_absolute_paths(url, dir);
            }
            index.into()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::helper::util::platform::Platform;

    #[test]
    fn only_the_way_to_an_index_is_kept_from_each_file() {
        let root = tempfile::tempdir().unwrap();
        let project = "[tool.uv] # mine\nconstraint-dependencies = ['a']\nfind-links = [\n'local', # near\n]\n\
            [tool.uv.pip]\nall-extras = true\nno-index = true # always\n\
            [[tool.uv.index]]\nname = 'corp'\nurl = 'https://near/' # ours\n";
        let user = "required-version = '1'\nnative-tls = true\n[pip]\nno-index = false\n\
            [[index]]\nname = 'corp'\nurl = 'https://far/'\n[[index]]\nurl = 'https://other/'\n";
        files::write(&root.path().join("app/pyproject.toml"), project).unwrap();
        files::write(&root.path().join("uv/uv.toml"), user).unwrap();

        let variables =
            ["XDG_CONFIG_HOME", "APPDATA"].map(|name| (name.into(), root.path().into()));
        let host = Host::new(variables, Platform::native(), root.path().join("app"));
        let text = files::read_text(&write_config(&host, root.path()).unwrap()).unwrap();
        let written: DocumentMut = text.parse().unwrap();

        let local = root.path().join("app").join("local");
        assert_eq!(written["find-links"][0].as_str(), local.to_str());
        assert_eq!(written["index"][0]["url"].as_str(), Some("https://near/"));
        assert_eq!(written["index"][1]["url"].as_str(), Some("https://other/"));
        assert_eq!(written["pip"]["no-index"].as_bool(), Some(true));
        assert_eq!(written["native-tls"].as_bool(), Some(true));
        for dropped in ["constraint", "all-extras", "required-version"] {
            assert!(!text.contains(dropped), "{text}");
        }
    }
}
