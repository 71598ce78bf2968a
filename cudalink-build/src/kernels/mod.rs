//! Compiling `.cu` files, and writing the Rust that calls them.

mod bindings;
mod cache;
mod compile;
mod flags;
mod gpus;
mod headers;
mod host_compiler;
mod jobs;
mod launchers;
mod objects;
mod rename_symbols;
pub mod signature;
mod tokens;
mod toolchain;
mod types;
mod units;

use crate::config::{Context, Kernels, Output};
use crate::discover::Selection;
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::link::Compiler;
use compile::Build;
use std::path::{Path, PathBuf};
use toolchain::Toolchain;

/// What the linker and the user are to be told.
#[derive(Debug, Default)]
pub struct Compiled {
    /// The name to link, the archive, and the archives that it needs.
    pub archive: Option<(String, PathBuf)>,
    pub device_runtime: Option<PathBuf>,
    pub warnings: Vec<String>,
}

/// With no selection, or one without nvcc, the kernels are compiled for the CPU.
pub fn compile(
    host: &Host,
    kernels: &Kernels,
    selection: Option<&Selection>,
    out_dir: &Path,
) -> Result<Compiled> {
    let wanted = kernels.context_in(host)?;
    let selection = selection.filter(|_| wanted == Context::Cuda);
    if selection.is_none() && kernels.output != Output::Archive {
        if wanted == Context::Cpu {
            return Err(Error::config(
                "PTX and fatbins are GPU code, so the CPU context cannot make them",
            )
            .with_help("remove `output` or `context`"));
        }
        return bindings::write(out_dir, "// CUDA was not found, so there is no GPU code.\n")
            .map(|()| Compiled::default());
    }
    let dir = out_dir.join("cudalink").join("kernels");
    files::recreate_dir(&dir)?;
    let mut compiled = Compiled::default();
    let toolchain = Toolchain::new(host, kernels, selection, &dir, &mut compiled.warnings)?;
    let units = units::read(host, kernels, toolchain.context)?;
    let build = Build::new(host, kernels, &toolchain, &dir, out_dir)?;
    let outputs = build.all(&units)?;
    compiled.warnings.extend(
        outputs
            .iter()
            .flat_map(|output| output.messages.lines())
            .filter(|line| !line.is_empty())
            .map(str::to_owned),
    );
    let mut paths: Vec<PathBuf> = outputs.iter().map(|output| output.path.clone()).collect();
    if kernels.output != Output::Archive {
        return bindings::write(out_dir, &bindings::constants(&units, &paths, kernels.output)?)
            .map(|()| compiled);
    }
    objects::check(&units, &paths)?;
    if outputs.iter().any(|output| output.is_relocatable) {
        paths.push(build.device_link(&paths)?);
        compiled.device_runtime = toolchain.device_runtime.clone();
    }
    rename_symbols::rename(&units, &paths, &units::symbol_prefix(host))?;
    let name = format!("{}_kernels", units::symbol_prefix(host));
    let archive = dir.join(if host.target.is_msvc() {
        format!("{name}.lib")
    } else {
        format!("lib{name}.a")
    });
    Compiler::new(&host.target, &dir).archive(&archive, &paths)?;
    compiled.archive = Some((name, archive));
    build.forget_the_unused();
    bindings::write(out_dir, &bindings::wrappers(&units, toolchain.context)).map(|()| compiled)
}

/// The same Rust items with nothing behind them, for docs.rs, which links nothing.
pub fn declare(host: &Host, kernels: &Kernels, out_dir: &Path) -> Result<()> {
    let units = units::read(host, kernels, kernels.context)?;
    let empty = out_dir.join("cudalink").join("empty");
    files::write(&empty, "")?;
    match kernels.output {
        Output::Archive => bindings::write(out_dir, &bindings::wrappers(&units, kernels.context)),
        output => bindings::write(
            out_dir,
            &bindings::constants(&units, &vec![empty; units.len()], output)?,
        ),
    }
}
