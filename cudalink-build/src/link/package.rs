//! The facts about the package being built that affect how it is linked.
//!
//! A build script is told neither which cargo targets its package has, nor where maturin will
//! install the extension module. So these are read from `Cargo.toml` and `pyproject.toml`.

use crate::host::Host;
use crate::util::files;
use crate::util::toml_file::TomlFile;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::path::Path;

/// Where `pyproject.toml` may be. A mixed Python and Rust project may keep its crate one or two
/// directories down.
const PYPROJECT_PATHS: [&str; 3] = ["pyproject.toml", "../pyproject.toml", "../../pyproject.toml"];

/// The minimum of [`CargoPackage::extension_depth`]. It is not 0, because maturin wraps even a
/// top-level module in a Python package.
const MIN_EXTENSION_DEPTH: usize = 1;

/// The cargo package that is being linked.
#[derive(Clone, Debug, Default)]
pub struct CargoPackage {
    pub name: String,
    /// Whether the package has a library target.
    pub has_library: bool,
    /// Whether other crates can depend on that library.
    pub has_rust_library: bool,
    /// Whether the library or an example has the crate type `cdylib`.
    pub has_cdylib: bool,
    /// How many directories below site-packages maturin puts the Python extension.
    pub extension_depth: usize,
    /// Whether the linker is zig, as with cargo-zigbuild and `maturin --zig`.
    pub is_linked_by_zig: bool,
}

impl CargoPackage {
    /// Describes the package whose build script is running.
    pub fn from_build_script(host: &Host) -> Self {
        let dir = &host.project_dir;
        let name = host.unwatched_var("CARGO_PKG_NAME").unwrap_or_default();
        let manifest: CargoTargets = read_or_default(&dir.join("Cargo.toml"));
        let has_library = manifest.lib.is_some() || dir.join("src/lib.rs").is_file();

        Self {
            name: name.to_string_lossy().into_owned(),
            has_library,
            has_rust_library: has_library && manifest.lib.iter().all(CargoTarget::is_rust_library),
            has_cdylib: manifest.lib.iter().chain(&manifest.example).any(CargoTarget::is_cdylib),
            extension_depth: MIN_EXTENSION_DEPTH,
            is_linked_by_zig: is_linked_by_zig(host),
        }
    }

    /// Sets `extension_depth` from maturin's `module-name` in the nearest `pyproject.toml`.
    pub fn with_extension_depth(mut self, host: &Host) -> Self {
        let mut candidates = PYPROJECT_PATHS.iter().map(|path| host.project_dir.join(path));
        let Some(path) = candidates.find(|path| host.disk.is_file(path)) else { return self };
        host.disk.watch(&path);

        let pyproject: PyProject = read_or_default(&path);
        let enclosing_packages = pyproject.tool.maturin.module_name.matches('.').count();
        self.extension_depth = enclosing_packages.max(MIN_EXTENSION_DEPTH);
        self
    }
}

/// Whether cargo's linker is a script that runs zig, such as cargo-zigbuild's `zigcc-….sh`.
fn is_linked_by_zig(host: &Host) -> bool {
    // cargo-zigbuild sets this variable, and shares its target directory with plain cargo.
    let triple = host.platform.triple.to_uppercase().replace(['-', '.'], "_");
    host.watch_var(&format!("CARGO_TARGET_{triple}_LINKER"));

    let linker = Path::new(host.unwatched_var("RUSTC_LINKER").unwrap_or_default());
    files::name_of(linker).contains("zig")
}

/// Parses a TOML file, treating a missing or invalid one as empty. Mistakes in these files are for
/// cargo and maturin to report.
fn read_or_default<T: DeserializeOwned + Default>(path: &Path) -> T {
    TomlFile::read(path).and_then(|file| file.parse()).unwrap_or_default()
}

/// The parts of `Cargo.toml` that matter here.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct CargoTargets {
    lib: Option<CargoTarget>,
    example: Vec<CargoTarget>,
}

/// A `[lib]` or `[[example]]` table.
#[derive(Debug, Deserialize)]
struct CargoTarget {
    #[serde(rename = "crate-type")]
    crate_types: Option<Vec<String>>,
    /// The old spelling `crate_type`, which editions before 2024 accept. If a table has both
    /// spellings, `crate-type` wins.
    #[serde(rename = "crate_type")]
    legacy_crate_types: Option<Vec<String>>,
}

impl CargoTarget {
    fn crate_types(&self) -> Option<&Vec<String>> {
        self.crate_types.as_ref().or(self.legacy_crate_types.as_ref())
    }

    fn is_cdylib(&self) -> bool {
        self.crate_types().is_some_and(|types| types.iter().any(|name| name == "cdylib"))
    }

    fn is_rust_library(&self) -> bool {
        let is_for_rust = |name: &String| matches!(name.as_str(), "lib" | "rlib" | "dylib");
        self.crate_types().is_none_or(|types| types.iter().any(is_for_rust))
    }
}

/// The parts of `pyproject.toml` that matter here.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PyProject {
    tool: Tools,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Tools {
    maturin: Maturin,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Maturin {
    /// A dotted name, such as `package.native.core`.
    module_name: String,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::platform::Platform;

    fn package_with(file: &str, text: &str) -> CargoPackage {
        let dir = tempfile::tempdir().unwrap();
        let project_dir = dir.path().join("project/rust");
        files::recreate_dir(&project_dir).unwrap();
        files::write(&project_dir.join(file), text).unwrap();

        let host = Host::new([], Platform::native(), project_dir);
        CargoPackage::from_build_script(&host).with_extension_depth(&host)
    }

    #[test]
    fn a_library_is_known_by_its_table_or_its_source() {
        assert!(package_with("Cargo.toml", "[lib]").has_library);
        assert!(package_with("src/lib.rs", "").has_library);
        assert!(!package_with("Cargo.toml", "[[bin]]\nname = 'app'").has_library);
    }

    #[test]
    fn a_cdylib_may_be_the_library_or_an_example() {
        for (manifest, has_cdylib) in [
            ("[lib]\ncrate-type = ['rlib', 'cdylib']", true),
            ("[lib]\ncrate_type = ['cdylib']", true),
            ("[[example]]\nname = 'a'\n[[example]]\ncrate-type = ['cdylib']", true),
            ("[lib]\ncrate-type = ['rlib']\ncrate_type = ['cdylib']", false),
            ("[lib", false),
        ] {
            assert_eq!(package_with("Cargo.toml", manifest).has_cdylib, has_cdylib, "{manifest}");
        }
    }

    #[test]
    fn the_extension_is_as_deep_as_its_module_name() {
        for (file, text, depth) in [
            ("pyproject.toml", "[tool.maturin]\nmodule-name = 'a.b.core'", 2),
            ("../pyproject.toml", "tool.maturin.module-name = 'a.b.c.core'", 3),
            ("pyproject.toml", "[tool.maturin]\nmodule-name = 'core'", 1),
            ("pyproject.toml", "[tool.ruff]\nline-length = 100", 1),
        ] {
            assert_eq!(package_with(file, text).extension_depth, depth, "{text}");
        }
    }
}
