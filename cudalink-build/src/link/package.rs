//! What kind of package is being built.

use crate::config::table::{Document, Value};
use crate::host::Host;

#[derive(Clone, Debug, Default)]
pub struct Package {
    pub name: String,
    pub has_library: bool,
    pub has_cdylib: bool,
    /// How many directories below site-packages maturin puts the extension.
    pub extension_depth: usize,
}

impl Package {
    pub fn of_build_script(host: &Host) -> Self {
        let dir = &host.project_dir;
        let targets = read(host, "Cargo.toml", |root| {
            let mut targets = root.get("example").map(Value::items).unwrap_or_default();
            targets.extend(root.get("lib"));
            Some((root.get("lib").is_some(), targets.into_iter().any(is_cdylib)))
        });
        let (has_table, has_cdylib) = targets.unwrap_or_default();
        Self {
            name: host
                .unwatched_var("CARGO_PKG_NAME")
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            has_library: has_table || dir.join("src/lib.rs").is_file(),
            has_cdylib,
            extension_depth: 1,
        }
    }

    /// maturin tells a build script nothing of the module's place, so its settings are read.
    pub fn with_extension_depth(mut self, host: &Host) -> Self {
        let places = ["pyproject.toml", "../pyproject.toml", "../../pyproject.toml"];
        if let Some(file) =
            places.into_iter().find(|file| host.is_file(&host.project_dir.join(file)))
        {
            host.watch(&host.project_dir.join(file));
            let dots = |root: Value<'_>| {
                Some(
                    root.at(&["tool", "maturin", "module-name"])?.text().ok()?.matches('.').count(),
                )
            };
            self.extension_depth = read(host, file, dots).unwrap_or(0).max(1);
        }
        self
    }
}

fn is_cdylib(target: Value<'_>) -> bool {
    let types = target.get("crate-type").or(target.get("crate_type"));
    types.is_some_and(|types| types.texts().is_ok_and(|types| types.contains(&"cdylib")))
}

fn read<T>(host: &Host, file: &str, extract: impl FnOnce(Value<'_>) -> Option<T>) -> Option<T> {
    Document::read(&host.project_dir.join(file)).ok()?.with_root(|root| Ok(extract(root))).ok()?
}
