//! The one module that talks to cargo.

mod linker;
mod reruns;

use crate::config::{Config, Needs, Output, Rpath};
use crate::discover::Selection;
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::kernels;
use crate::link::{self, Package, Plan};
use crate::probe::Probe;
use crate::receipt::{self, Receipt};
use crate::text::printable;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Lines for cargo, printed only once everything has worked.
#[derive(Debug, Default)]
struct Directives(Vec<String>);

impl Directives {
    fn add(&mut self, key: &str, value: impl Display) {
        self.0.push(format!("cargo::{key}={}", printable(&value.to_string())));
    }

    fn warn(&mut self, text: impl Display) {
        self.add("warning", text);
    }

    /// Dependents get the receipt's path, or an empty one if nothing was chosen.
    fn finish(mut self, host: &Host, receipt: Option<PathBuf>) -> Result<()> {
        if host.unwatched_var("CARGO_MANIFEST_LINKS").is_some() {
            self.add(
                "metadata",
                format_args!(
                    "{}={}",
                    receipt::METADATA_KEY,
                    receipt.as_ref().map_or("".into(), |path| path.to_string_lossy())
                ),
            );
        }
        if receipt.is_none() {
            let _ = std::fs::remove_file(Receipt::path_in(&out_dir(host)?));
        }
        self.add("rustc-check-cfg", "cfg(cudalink)");
        reruns::add(&mut self, host, &out_dir(host)?)?;
        println!("{}", self.0.join("\n"));
        Ok(())
    }
}

fn out_dir(host: &Host) -> Result<PathBuf> {
    let missing = || {
        Error::config("OUT_DIR is not set")
            .with_help("call this from a build script, or use `probe()` alone")
    };
    host.unwatched_var("OUT_DIR").map(PathBuf::from).ok_or_else(missing)
}

pub fn configured(config: &Config, host: Arc<Host>) -> Result<()> {
    let needs = Probe::needs(config, &host)?;
    let mut directives = Directives::default();
    if config.is_blank() && needs.is_some() && receipt::of_dependencies(&host).is_empty() {
        directives.warn("cudalink has nothing to link: name libraries in `link` or `load` under [package.metadata.cudalink]");
    }
    let probe = match (Probe::search_for(needs.clone(), host.clone()), &needs) {
        (Err(error), Some(wanted)) if wanted.optional && error.is_not_found() => {
            if host.setting_flag("CUDALINK_REQUIRE")? {
                return Err(error
                    .with_help("CUDA is optional for this package, but CUDALINK_REQUIRE is set"));
            }
            let falls_back =
                wanted.kernels.as_ref().is_some_and(|kernels| kernels.output == Output::Archive);
            let fallback = if falls_back { ", so kernels run in the CPU context" } else { "" };
            directives.warn(format_args!(
                "building without CUDA{fallback}: {}",
                error.message().lines().next().unwrap_or_default()
            ));
            for note in error.notes() {
                directives.warn(format_args!("note: {note}"));
            }
            for help in error.help().iter().filter(|help| help.contains("install")) {
                directives.warn(format_args!("help: {help}"));
            }
            Probe::without_cuda(needs, host)
        }
        (outcome, _) => outcome?,
    };
    with(directives, &probe)
}

pub fn chosen(probe: &Probe) -> Result<()> {
    with(Directives::default(), probe)
}

fn with(mut directives: Directives, probe: &Probe) -> Result<()> {
    static HAS_LINKED: AtomicBool = AtomicBool::new(false);
    if HAS_LINKED.load(Ordering::Relaxed) {
        return Err(Error::config("this build script has linked CUDA already, and a second choice might not fit the first").with_help("name every library in one `Config`; `probe()` tells first whether an optional one is there"));
    }
    let (host, out_dir) = (&probe.host, out_dir(&probe.host)?);
    // The kernels come first, because they refer to the libraries.
    match probe.needs.as_ref().and_then(|needs| needs.kernels.as_ref()) {
        Some(kernels) if probe.is_for_docs => kernels::declare(host, kernels, &out_dir)?,
        Some(kernels) => linker::add_kernels(
            &mut directives,
            host,
            &kernels::compile(host, kernels, probe.selection.as_ref(), &out_dir)?,
        )?,
        None => {}
    }
    // docs.rs has no CUDA and links nothing, but should show the items that need it.
    if probe.selection.is_some() || probe.is_for_docs {
        directives.add("rustc-cfg", "cudalink");
    }
    let Some((needs, selection)) = probe.needs.as_ref().zip(probe.selection.as_ref()) else {
        return directives.finish(host, None);
    };
    let package = link(&mut directives, host, needs, selection)?;
    let receipt = Receipt::path_in(&out_dir);
    files::write(&receipt, Receipt::of(&package.name, needs, selection).to_toml())?;
    HAS_LINKED.store(true, Ordering::Relaxed);
    directives.finish(host, Some(receipt))
}

fn link(
    directives: &mut Directives,
    host: &Host,
    needs: &Needs,
    selection: &Selection,
) -> Result<Package> {
    let mut package = Package::of_build_script(host);
    if needs.rpath == Some(Rpath::Wheel) {
        package = package.with_extension_depth(host);
    }
    let plan = Plan::new(host, &package, needs, selection)?;
    let staged = link::stage(host, &package, &plan, selection, &out_dir(host)?.join("cudalink"))?;
    selection.warnings.iter().chain(&plan.warnings).for_each(|warning| directives.warn(warning));
    linker::add(directives, host, &package, &plan, &staged)?;
    if needs.rpath == Some(Rpath::Wheel) {
        // `maturin develop` builds its own search path from these.
        let in_wheels = plan
            .library_dirs
            .iter()
            .filter(|dir| dir.components().any(|part| part.as_os_str() == "nvidia"));
        in_wheels.for_each(|dir| {
            directives.add("rustc-link-search", format_args!("native={}", dir.display()))
        });
    }
    for found in selection.libraries.iter().map(|chosen| &chosen.found) {
        let variable = format!("CUDALINK_LIB_{}", found.spec.name.to_uppercase());
        directives.add("rustc-env", format_args!("{variable}={}", files::name_of(&found.path)));
    }
    Ok(package)
}
