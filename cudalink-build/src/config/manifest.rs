//! Reading `[package.metadata.cudalink]` from `Cargo.toml`.
//!
//! serde checks the table's shape. The values are checked afterwards, and keep their position in
//! the file so that an error can name the line.

use super::kernels::{Context, Kernels, Output};
use super::library::Library;
use super::modes::{Driver, Rpath};
use super::request::LinkMode;
use super::settings::{Settings, check_tool};
use crate::catalog::Component;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::requirement::Requirement;
use crate::text::unknown_name;
use crate::toml_file::{Entries, Spanned, TextOr, TomlFile};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::path::PathBuf;

/// The keys of [`Table`].
pub const TABLE_KEYS: [&str; 12] = [
    "cuda-version",
    "link",
    "load",
    "tools",
    "run-time-files",
    "gpus",
    "feature",
    "optional",
    "driver",
    "rpath",
    "kernels",
    "audit",
];

/// The settings in a package's manifest. They are empty if the manifest has no table for cudalink.
pub fn read_manifest(file: &TomlFile) -> Result<Settings> {
    let manifest: Manifest = file.parse()?;
    let reader = Reader { file, features: manifest.feature_names() };
    reader.settings(&manifest.package.metadata.cudalink)
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Manifest {
    package: Package,
    features: Entries<IgnoredAny>,
    dependencies: Dependencies,
    build_dependencies: Dependencies,
    target: Entries<PlatformDependencies>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PlatformDependencies {
    dependencies: Dependencies,
    build_dependencies: Dependencies,
}

type Dependencies = Entries<TextOr<Dependency>>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Dependency {
    optional: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Package {
    metadata: Metadata,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    cudalink: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    cuda_version: Option<Spanned<String>>,
    link: Vec<LibraryEntry>,
    load: Vec<LibraryEntry>,
    tools: Vec<Spanned<String>>,
    run_time_files: Vec<Spanned<String>>,
    gpus: Vec<Spanned<String>>,
    feature: Option<Spanned<String>>,
    optional: bool,
    driver: Option<Spanned<String>>,
    rpath: Option<Spanned<TextOr<Vec<String>>>>,
    kernels: Option<KernelsTable>,
    /// The command reads this one.
    #[serde(rename = "audit")]
    _audit: IgnoredAny,
}

type LibraryEntry = Spanned<TextOr<LibraryTable>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LibraryTable {
    name: String,
    version: Option<Spanned<String>>,
    feature: Option<Spanned<String>>,
    #[serde(default, rename = "static")]
    statically: bool,
    #[serde(default)]
    keep: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct KernelsTable {
    sources: Vec<PathBuf>,
    #[serde(default)]
    gpus: Vec<String>,
    #[serde(default)]
    instantiate: Vec<String>,
    context: Option<Spanned<String>>,
    output: Option<Spanned<String>>,
    #[serde(default)]
    include: Vec<PathBuf>,
    #[serde(default)]
    defines: Vec<TextOr<Entries<String>>>,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    cpu_flags: Vec<String>,
    #[serde(default)]
    debug: bool,
    device_link: Option<bool>,
}

impl Manifest {
    /// The declared features, and the optional dependencies, each of which implies a feature.
    fn feature_names(&self) -> Vec<&str> {
        let mut tables = Vec::new();
        for (_, platform) in self.target.iter() {
            tables.extend([&platform.dependencies, &platform.build_dependencies]);
        }
        tables.extend([&self.dependencies, &self.build_dependencies]);

        let mut names: Vec<&str> = self.features.iter().map(|(name, _)| name).collect();
        for (name, dependency) in tables.into_iter().flat_map(Entries::iter) {
            if matches!(dependency, TextOr::Other(Dependency { optional: true })) {
                names.push(name);
            }
        }
        names
    }
}

/// Checks the values of the table, and turns them into settings.
#[derive(Debug)]
struct Reader<'a> {
    file: &'a TomlFile,
    features: Vec<&'a str>,
}

impl Reader<'_> {
    fn settings(&self, table: &Table) -> Result<Settings> {
        let mut settings = Settings {
            cuda_version: self.requirement(&table.cuda_version)?,
            libraries: Vec::new(),
            tools: self.each(&table.tools, |name| check_tool(name).map(|()| name.to_owned()))?,
            run_time_files: self
                .each(&table.run_time_files, |name| Ok(Component::parse(name)?.name.to_owned()))?,
            gpus: self.each(&table.gpus, Gpu::parse)?,
            feature: self.feature(&table.feature)?,
            optional: table.optional,
            driver: self.file.convert_optional(&table.driver, Driver::parse)?,
            rpath: table.rpath.as_ref().map(|value| self.rpath(value)).transpose()?,
            kernels: table.kernels.as_ref().map(|table| self.kernels(table)).transpose()?,
        };

        for (entries, mode) in [(&table.link, LinkMode::Link), (&table.load, LinkMode::Load)] {
            for entry in entries {
                let library = self.library(entry)?;
                library.resolve(mode).map_err(|error| self.file.locate(entry, error))?;
                settings.libraries.push((mode, library));
            }
        }
        Ok(settings)
    }

    fn each<T>(&self, list: &[Spanned<String>], convert: fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let convert_entry = |entry: &Spanned<String>| {
            convert(entry.get_ref()).map_err(|error| self.file.locate(entry, error))
        };
        list.iter().map(convert_entry).collect()
    }

    fn library(&self, entry: &LibraryEntry) -> Result<Library> {
        let table = match entry.get_ref() {
            TextOr::Text(name) => return Ok(Library::new(name)),
            TextOr::Other(table) => table,
        };

        let mut library = Library::new(&table.name).statically(table.statically).keep(table.keep);
        if let Some(version) = self.requirement(&table.version)? {
            library = library.version(&version);
        }
        library.feature = self.feature(&table.feature)?;
        Ok(library)
    }

    fn requirement(&self, value: &Option<Spanned<String>>) -> Result<Option<String>> {
        self.file.convert_optional(value, |text| {
            text.parse::<Requirement>()?;
            Ok(text.to_owned())
        })
    }

    /// A feature that the package lacks is never on, so a slip would silently turn CUDA off.
    fn feature(&self, value: &Option<Spanned<String>>) -> Result<Option<String>> {
        self.file.convert_optional(value, |name| {
            if self.features.contains(&name) {
                Ok(name.to_owned())
            } else if self.features.is_empty() {
                Err(Error::config(format!("unknown feature `{name}`"))
                    .with_help("add it under [features]"))
            } else {
                Err(unknown_name("feature", name, &self.features))
            }
        })
    }

    fn rpath(&self, value: &Spanned<TextOr<Vec<String>>>) -> Result<Rpath> {
        match value.get_ref() {
            TextOr::Text(text) => {
                Rpath::parse(text).map_err(|error| self.file.locate(value, error))
            }
            TextOr::Other(entries) => Ok(Rpath::List(entries.clone())),
        }
    }

    fn kernels(&self, table: &KernelsTable) -> Result<Kernels> {
        let mut defines = Vec::new();
        for entry in &table.defines {
            match entry {
                TextOr::Text(definition) => defines.push(definition.clone()),
                TextOr::Other(values) => {
                    defines.extend(values.iter().map(|(name, value)| format!("{name}={value}")));
                }
            }
        }

        Ok(Kernels {
            sources: table.sources.clone(),
            gpus: table.gpus.clone(),
            instances: table.instantiate.clone(),
            context: self
                .file
                .convert_optional(&table.context, Context::parse)?
                .unwrap_or_default(),
            output: self.file.convert_optional(&table.output, Output::parse)?.unwrap_or_default(),
            include_dirs: table.include.clone(),
            defines,
            flags: table.flags.clone(),
            cpu_flags: table.cpu_flags.clone(),
            debug: table.debug,
            device_link: table.device_link,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Host;
    use crate::target::Target;

    fn read(table: &str) -> Result<Settings> {
        read_manifest(&TomlFile::new("Cargo.toml", format!("[package.metadata.cudalink]\n{table}")))
    }

    fn summary(table: &str, features: &[&str]) -> Option<String> {
        let host = Host::new([], Target::native(), PathBuf::new());
        let needs = read(table).unwrap().needs(&host, |name| features.contains(&name)).unwrap();
        needs.map(|needs| needs.summary())
    }

    #[test]
    fn a_bare_version_keeps_its_digits() {
        let table = "cuda-version = 12.10\nlink = 'cuDNN >=9.1'";
        assert_eq!(summary(table, &[]).unwrap(), "cudnn >=9.1 for CUDA 12.10");
    }

    #[test]
    fn features_switch_the_table_and_single_libraries() {
        let table = "feature = 'gpu'\nlink = ['cudart', { name = 'cudnn', feature = 'dnn' }]\n\
                     [features]\ngpu = []\n\
                     [target.'cfg(unix)'.dependencies]\ndnn = { version = '1', optional = true }";

        assert_eq!(summary(table, &["dnn"]), None);
        assert_eq!(summary(table, &["gpu"]).unwrap(), "cudart");
        assert_eq!(summary(table, &["gpu", "dnn"]).unwrap(), "cudart, cudnn");
    }

    #[test]
    fn tools_and_run_time_files_must_be_installed() {
        let table = "tools = ['nvcc']\nrun-time-files = ['headers']";
        assert_eq!(summary(table, &[]).unwrap(), "nvcc, headers");
    }

    #[test]
    fn the_tables_gpus_are_the_default_for_kernels() {
        let host = Host::new([], Target::native(), PathBuf::new());
        for (own, gpus) in [("", "sm_80"), (", gpus = ['90']", "90")] {
            let table = format!("gpus = [8.0]\nkernels = {{ sources = 'a.cu'{own} }}");
            let needs = read(&table).unwrap().needs(&host, |_| true).unwrap().unwrap();
            assert_eq!(needs.kernels.unwrap().gpus, [gpus]);
        }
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
            ("kernels = {}", "Cargo.toml:2: `sources` is missing"),
        ] {
            assert_eq!(read(table).unwrap_err().message(), message);
        }
    }

    #[test]
    fn the_list_of_keys_is_that_of_the_table() {
        let help = format!("use one of: {}", TABLE_KEYS.join(", "));
        assert_eq!(read("nothing-like-it = 1").unwrap_err().help(), [help]);
    }
}
