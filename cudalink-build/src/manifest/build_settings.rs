//! The keys that say what a build links and compiles.

use super::kernels::{Context, Kernels, Output};
use super::layers::checked;
use super::library::Library;
use super::modes::{Driver, Rpath};
use super::reader::Manifest;
use super::request::LinkMode;
use super::table::{KernelsTable, LibraryEntry};
use super::target_keys::{Sourced, TargetKeys};
use super::tool::Tool;
use crate::catalog::Component;
use crate::util::error::{Error, Result};
use crate::util::files::dir_of;
use crate::util::requirement::Requirement;
use crate::util::text::unknown_name;
use crate::util::toml_file::{TextOr, TomlFile};
use std::path::PathBuf;

/// A build's settings as the user wrote them, in a manifest or with the `Config` builder. Features
/// and variables have not been applied.
#[derive(Clone, Debug, Default)]
pub struct BuildSettings {
    pub(crate) cuda_version: Option<Sourced<String>>,
    pub(crate) libraries: Vec<(LinkMode, Library)>,
    pub(crate) tools: Vec<String>,
    pub(crate) run_time_files: Vec<String>,
    pub target_keys: TargetKeys,
    /// If set, the settings apply only while this cargo feature is on.
    pub feature: Option<String>,
    pub(crate) optional: bool,
    pub(crate) driver: Option<Driver>,
    pub(crate) lazy: bool,
    pub rpath: Option<Rpath>,
    pub kernels: Option<Kernels>,
    /// The workspace's manifest, if the settings were read from manifests.
    pub(crate) workspace_manifest: Option<PathBuf>,
}

impl BuildSettings {
    /// Whether the settings name nothing to link or compile, whatever the features.
    pub(crate) fn is_blank(&self) -> bool {
        self.libraries.is_empty()
            && self.tools.is_empty()
            && self.run_time_files.is_empty()
            && self.driver.is_none()
            && self.kernels.is_none()
    }
}

impl Manifest {
    /// Reads the settings of the package's build. They are empty if neither the package's manifest
    /// nor the workspace's has a cudalink table.
    pub fn build_settings(&self) -> Result<BuildSettings> {
        let tables = self.tables();
        Ok(BuildSettings {
            libraries: self.libraries()?,
            tools: tables.checked_list(|table| &table.tools, Tool::parse)?,
            run_time_files: tables.checked_list(|table| &table.run_time_files, Component::parse)?,
            feature: tables.convert(|table| &table.feature, |name| self.check_feature(name))?,
            optional: tables.value(|table| &table.optional).unwrap_or(false),
            driver: tables.convert(|table| &table.driver, Driver::parse)?,
            lazy: tables.value(|table| &table.lazy).unwrap_or(false),
            rpath: self.rpath()?,
            kernels: self.kernels()?,
            ..self.limits_only()?
        })
    }

    /// Reads only `cuda-version` and the [`TargetKeys`]. If they are in the workspace's table, they
    /// apply to every member, even to a member that does not mention cudalink.
    pub fn limits_only(&self) -> Result<BuildSettings> {
        let tables = self.tables();
        let cuda_version =
            tables.sourced("cuda-version", |table| &table.cuda_version, Requirement::parse_cuda)?;
        Ok(BuildSettings {
            cuda_version,
            target_keys: self.target_keys()?,
            workspace_manifest: Some(self.workspace_file.path().to_owned()),
            ..BuildSettings::default()
        })
    }

    fn libraries(&self) -> Result<Vec<(LinkMode, Library)>> {
        let tables = self.tables();
        let lists = [
            (LinkMode::Link, tables.find(|table| &table.link)),
            (LinkMode::Load, tables.find(|table| &table.load)),
        ];

        let mut libraries = Vec::new();
        for (mode, list) in lists {
            let Some((file, entries)) = list else { continue };
            for entry in entries {
                let library = self.library(file, entry)?;
                library.resolve(mode).map_err(|error| file.locate(entry, error))?;
                libraries.push((mode, library));
            }
        }
        Ok(libraries)
    }

    fn library(&self, file: &TomlFile, entry: &LibraryEntry) -> Result<Library> {
        let table = match entry.get_ref() {
            TextOr::Text(name) => return Ok(Library::new(name)),
            TextOr::Other(table) => table,
        };

        let mut library = Library::new(&table.name).statically(table.statically).keep(table.keep);
        if let Some(version) = &table.version {
            library = library.version(&checked(file, version, str::parse::<Requirement>)?);
        }
        library.feature = file.convert_optional(&table.feature, |name| self.check_feature(name))?;
        Ok(library)
    }

    /// Checks that the package has the cargo feature `name`. An unknown feature is never on, so a
    /// typo would otherwise silently turn CUDA off.
    fn check_feature(&self, name: &str) -> Result<String> {
        let features = self.package.feature_names();
        // A member that has nothing to do with CUDA need not have the workspace's feature.
        if features.contains(&name) || !self.package.mentions_cudalink() {
            Ok(name.to_owned())
        } else if features.is_empty() {
            let help = format!("add it under [features] in {}", self.package_file.path().display());
            Err(Error::config(format!("unknown feature `{name}`")).with_help(help))
        } else {
            Err(unknown_name("feature", name, &features))
        }
    }

    fn rpath(&self) -> Result<Option<Rpath>> {
        let Some((file, value)) = self.tables().find(|table| &table.rpath) else { return Ok(None) };
        Ok(Some(match value.get_ref() {
            TextOr::Text(text) => Rpath::parse(text).map_err(|error| file.locate(value, error))?,
            TextOr::Other(entries) => Rpath::List(entries.clone()),
        }))
    }

    fn kernels(&self) -> Result<Option<Kernels>> {
        let tables = self.kernels_tables();
        if tables.find(|table| &table.sources).is_none() {
            // Only the package's own `kernels` table must have `sources`. The workspace's table may
            // hold just defaults for the members that have kernels.
            return match self.own_table().and_then(|table| table.kernels.as_ref()) {
                Some(own) => {
                    Err(self.package_file.locate(own, Error::config("`sources` is missing")))
                }
                None => Ok(None),
            };
        }

        Ok(Some(Kernels {
            sources: self.kernel_paths(|table| &table.sources),
            // `kernels.gpus` is read into `TargetKeys::kernel_gpus` instead.
            gpus: Vec::new(),
            instances: tables.value(|table| &table.instantiate).unwrap_or_default(),
            context: tables.convert(|table| &table.context, Context::parse)?.unwrap_or_default(),
            output: tables.convert(|table| &table.output, Output::parse)?.unwrap_or_default(),
            include_dirs: self.kernel_paths(|table| &table.include),
            defines: self.kernel_defines(),
            flags: tables.value(|table| &table.flags).unwrap_or_default(),
            cpu_flags: tables.value(|table| &table.cpu_flags).unwrap_or_default(),
            debug: tables.value(|table| &table.debug).unwrap_or(false),
            device_link: tables.value(|table| &table.device_link),
        }))
    }

    /// The entries of `defines`, each as `NAME` or `NAME=value`.
    fn kernel_defines(&self) -> Vec<String> {
        let Some((_, entries)) = self.kernels_tables().find(|table| &table.defines) else {
            return Vec::new();
        };

        let mut defines = Vec::new();
        for entry in entries {
            match entry {
                TextOr::Text(definition) => defines.push(definition.clone()),
                TextOr::Other(values) => {
                    defines.extend(values.iter().map(|(name, value)| format!("{name}={value}")));
                }
            }
        }
        defines
    }

    /// Reads a list of paths under `kernels`. The package's paths stay relative to the package, and
    /// paths inherited from the workspace are joined to the workspace's directory.
    fn kernel_paths(&self, key: fn(&KernelsTable) -> &Option<Vec<PathBuf>>) -> Vec<PathBuf> {
        match self.kernels_tables().find(key) {
            None => Vec::new(),
            Some((file, paths)) if file.path() == self.package_file.path() => paths.clone(),
            Some((file, paths)) => {
                paths.iter().map(|path| dir_of(file.path()).join(path)).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(table: &str) -> Result<BuildSettings> {
        Manifest::from_tables(table, "")?.build_settings()
    }

    #[test]
    fn the_workspaces_feature_is_demanded_only_of_members_that_use_cudalink() {
        let read_member = |manifest: &str| {
            let workspace = TomlFile::new("up", "[workspace.metadata.cudalink]\nfeature = 'gpu'");
            Manifest::parse(TomlFile::new("Cargo.toml", manifest), workspace)?.build_settings()
        };
        assert!(read_member("").is_ok());
        let error = read_member("build-dependencies.cudalink-build = '1'").unwrap_err();
        assert_eq!(error.message(), "up:2: unknown feature `gpu`");
    }

    #[test]
    fn a_mistake_under_audit_does_not_stop_a_build() {
        let keys = read("gpus = 80\naudit.gpus = true").unwrap().target_keys;
        assert_eq!(keys.gpus.unwrap().value, "80");
        assert!(keys.audit_mistake.unwrap().starts_with("Cargo.toml:3: `gpus` must be"));
    }

    #[test]
    fn defines_keep_their_order_in_either_form() {
        for defines in ["['B=2', 'A=1.10']", "{ B = 2, A = 1.10 }"] {
            let settings = read(&format!("kernels = {{ sources = 'a.cu', defines = {defines} }}"));
            assert_eq!(settings.unwrap().kernels.unwrap().defines, ["B=2", "A=1.10"]);
        }
    }

    #[test]
    fn a_wrong_value_is_reported_at_its_line() {
        for (table, message) in [
            ("link = [\n'cudart',\n'cudnnn']", "Cargo.toml:4: unknown library `cudnnn`"),
            ("\ndriver = 'lasy'", "Cargo.toml:3: unknown driver mode `lasy`"),
            ("feature = 'a'\n[dependencies]\na = '1'", "Cargo.toml:2: unknown feature `a`"),
            ("tools = ['nvc']", "Cargo.toml:2: unknown tool `nvc`"),
            ("run-time-files = 'nvcc'", "Cargo.toml:2: unknown run-time file `nvcc`"),
            ("gpus = [80,\n'h100']", "Cargo.toml:3: `h100` is not a GPU architecture"),
            ("gpus = '80;8O'", "Cargo.toml:2: `8O` is not a GPU architecture"),
            ("glibc = 2", "Cargo.toml:2: `2` is not a glibc version such as 2.28"),
            ("min-driver = 12.4", "Cargo.toml:2: `12.4` is not a driver version such as 550"),
            ("kernels = {}", "Cargo.toml:2: `sources` is missing"),
        ] {
            assert_eq!(read(table).unwrap_err().message(), message);
        }
    }
}
