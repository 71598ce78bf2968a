//! `[package.metadata.cudalink]`.

use super::table::{Document, Value};
use super::{Config, Driver, Kernels, Library, LinkMode, Rpath};
use crate::error::{Error, Result};
use crate::text::{choose, unknown_name};
use crate::version::Requirement;
use std::path::Path;

pub const TABLE_KEYS: [&str; 9] =
    ["cuda-version", "link", "load", "feature", "optional", "driver", "rpath", "kernels", "audit"];

impl Config {
    #[doc(hidden)]
    pub fn from_manifest_at(manifest: &Path) -> Result<Self> {
        Document::read(manifest)?.with_root(|root| {
            match root.at(&["package", "metadata", "cudalink"]) {
                Some(table) => read_table(table, &features(root)),
                None => Ok(Self::new()),
            }
        })
    }
}

fn read_table(table: Value<'_>, features: &[&str]) -> Result<Config> {
    table.check_keys(&TABLE_KEYS)?;
    let mut config = Config::new();
    config.cuda_version = table.get("cuda-version").map(requirement).transpose()?;
    config.feature = feature(table, features)?;
    config.optional = table.flag_at("optional")?;
    config.driver = table.get("driver").map(|value| value.parse(driver)).transpose()?;
    config.rpath = table.get("rpath").map(rpath).transpose()?;
    config.kernels = table.get("kernels").map(Kernels::read).transpose()?;
    for (key, mode) in [("link", LinkMode::Link), ("load", LinkMode::Load)] {
        for item in table.get(key).map(Value::items).unwrap_or_default() {
            let library = library(item, features)?;
            library.resolve(mode).map_err(|error| item.locate(error))?;
            config.libraries.push((mode, library));
        }
    }
    Ok(config)
}

fn library(item: Value<'_>, features: &[&str]) -> Result<Library> {
    if !item.is_table() {
        return Ok(Library::new(item.text()?));
    }
    item.check_keys(&["name", "version", "feature", "static", "keep"])?;
    let mut library = Library::new(item.required("name")?.text()?);
    library.versions.extend(item.get("version").map(requirement).transpose()?);
    library.feature = feature(item, features)?;
    Ok(library.statically(item.flag_at("static")?).keep(item.flag_at("keep")?))
}

fn requirement(value: Value<'_>) -> Result<String> {
    value.parse(|text| Requirement::parse(text).map(|_| text.to_owned()))
}

fn driver(text: &str) -> Result<Driver> {
    choose("driver mode", text, &[("lazy", Driver::Lazy), ("linked", Driver::Linked)])
}

fn rpath(value: Value<'_>) -> Result<Rpath> {
    if value.is_list() {
        return Ok(Rpath::List(value.texts()?.into_iter().map(str::to_owned).collect()));
    }
    value.parse(Rpath::parse)
}

/// A feature that the package lacks is never on, so a slip would turn CUDA off in silence.
fn feature(table: Value<'_>, known: &[&str]) -> Result<Option<String>> {
    let check =
        |name: &str| match known {
            _ if known.contains(&name) => Ok(name.to_owned()),
            [] => Err(Error::config(format!("unknown feature `{name}`"))
                .with_help("add it under [features]")),
            _ => Err(unknown_name("feature", name, known)),
        };
    table.get("feature").map(|value| value.parse(check)).transpose()
}

/// Declared features, and optional dependencies, which imply one each.
fn features<'a>(manifest: Value<'a>) -> Vec<&'a str> {
    let entries =
        |table: Value<'a>, key| table.get(key).and_then(|t| t.entries().ok()).unwrap_or_default();
    let dependencies = (entries(manifest, "target").into_iter().chain([manifest]))
        .flat_map(|table| {
            [entries(table, "dependencies"), entries(table, "build-dependencies")].concat()
        })
        .filter(|dependency| dependency.flag_at("optional").unwrap_or(false));
    entries(manifest, "features").into_iter().chain(dependencies).map(Value::key).collect()
}
