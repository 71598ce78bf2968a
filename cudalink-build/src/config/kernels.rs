//! `[package.metadata.cudalink.kernels]` and its builder.

use super::table::Value;
use crate::error::Result;
use crate::host::Host;
use crate::text::choose;
use std::path::{Path, PathBuf};

/// Where kernels run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Context {
    /// On the GPU, compiled by nvcc.
    #[default]
    Cuda,
    /// On the processor, compiled by the host compiler. It needs no CUDA.
    Cpu,
}

/// What kernels are compiled into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// A static archive that is linked in, with typed wrappers.
    #[default]
    Archive,
    /// A `&str` constant of PTX for each source, for the driver API.
    Ptx,
    /// A `&[u8]` constant with a fatbin for each source, for the driver API.
    Fatbin,
}

/// `.cu` files to compile. The result is `$OUT_DIR/cudalink_kernels.rs`.
///
/// ```no_run
/// use cudalink_build::{Config, Kernels};
///
/// let kernels = Kernels::new().source("kernels/axpy.cu").gpu("sm_80").instantiate("axpy<float>");
/// Config::new().kernels(kernels).emit().unwrap();
/// ```
#[derive(Clone, Debug, Default)]
pub struct Kernels {
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) gpus: Vec<String>,
    pub(crate) instances: Vec<String>,
    pub(crate) context: Context,
    pub(crate) output: Output,
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) defines: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) cpu_flags: Vec<String>,
    pub(crate) debug: bool,
    pub(crate) device_link: Option<bool>,
}

impl Kernels {
    /// No sources yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, relative to the package. One `*` in its name matches several.
    pub fn source(mut self, path: impl AsRef<Path>) -> Self {
        self.sources.push(path.as_ref().to_owned());
        self
    }

    /// Adds an architecture: `sm_90`, `90`, `9.0`, `90a`, `native` or `all-major`.
    pub fn gpu(mut self, gpu: &str) -> Self {
        self.gpus.push(gpu.to_owned());
        self
    }

    /// Makes a wrapper for one instance of a template, such as `axpy<float>`.
    pub fn instantiate(mut self, instance: &str) -> Self {
        self.instances.push(instance.to_owned());
        self
    }

    /// Chooses where the kernels run.
    pub fn context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Chooses what they are compiled into.
    pub fn output(self, output: Output) -> Self {
        Self { output, ..self }
    }

    /// Adds a directory of headers, relative to the package.
    pub fn include(mut self, dir: impl AsRef<Path>) -> Self {
        self.include_dirs.push(dir.as_ref().to_owned());
        self
    }

    /// Defines a macro: `NAME` or `NAME=value`.
    pub fn define(mut self, definition: &str) -> Self {
        self.defines.push(definition.to_owned());
        self
    }

    /// Passes one argument to nvcc.
    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }

    /// Passes one argument to the host compiler in the CPU context.
    pub fn cpu_flag(mut self, flag: &str) -> Self {
        self.cpu_flags.push(flag.to_owned());
        self
    }

    /// Compiles for a debugger. Otherwise kernels are optimised, whatever cargo's profile is.
    pub fn debug(self, debug: bool) -> Self {
        Self { debug, ..self }
    }

    /// Forces or forbids device linking. By default it is used if the sources turn out to need it.
    pub fn device_link(self, device_link: bool) -> Self {
        Self { device_link: Some(device_link), ..self }
    }

    pub(crate) fn context_in(&self, host: &Host) -> Result<Context> {
        let from_variable = host.setting_text("CUDALINK_CONTEXT").map(|text| context(&text));
        from_variable.unwrap_or(Ok(self.context)).map_err(|error| error.within("CUDALINK_CONTEXT"))
    }

    pub(super) fn read(table: Value<'_>) -> Result<Self> {
        table.check_keys(&[
            "sources",
            "gpus",
            "instantiate",
            "context",
            "output",
            "include",
            "defines",
            "flags",
            "cpu-flags",
            "debug",
            "device-link",
        ])?;
        let list = |key| -> Result<Vec<String>> {
            Ok(table
                .get(key)
                .map(Value::texts)
                .transpose()?
                .unwrap_or_default()
                .into_iter()
                .map(str::to_owned)
                .collect())
        };
        let defines = match table.get("defines").filter(|defines| defines.is_table()) {
            Some(defines) => defines
                .entries()?
                .into_iter()
                .map(|entry| Ok(format!("{}={}", entry.key(), entry.text()?)))
                .collect(),
            None => list("defines"),
        };
        Ok(Self {
            sources: table.required("sources")?.texts()?.into_iter().map(PathBuf::from).collect(),
            gpus: list("gpus")?,
            instances: list("instantiate")?,
            context: table
                .get("context")
                .map(|value| value.parse(context))
                .transpose()?
                .unwrap_or_default(),
            output: table
                .get("output")
                .map(|value| value.parse(output))
                .transpose()?
                .unwrap_or_default(),
            include_dirs: list("include")?.into_iter().map(PathBuf::from).collect(),
            defines: defines?,
            flags: list("flags")?,
            cpu_flags: list("cpu-flags")?,
            debug: table.flag_at("debug")?,
            device_link: table.get("device-link").map(Value::flag).transpose()?,
        })
    }
}

fn context(text: &str) -> Result<Context> {
    choose("context", text, &[("cuda", Context::Cuda), ("cpu", Context::Cpu)])
}

fn output(text: &str) -> Result<Output> {
    choose(
        "output",
        text,
        &[("archive", Output::Archive), ("ptx", Output::Ptx), ("fatbin", Output::Fatbin)],
    )
}
