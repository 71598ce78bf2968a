//! The compiler and its arguments. They do not depend on cargo's profile, so profiles share objects.

use super::flags::{Flags, IMPLICIT_FLAGS};
use super::{gpus, host_compiler, launchers};
use crate::binary::Binary;
use crate::catalog;
use crate::config::{Context, Kernels, Output};
use crate::discover::Selection;
use crate::discover::include_dirs;
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::link::search_path::plain_text;
use crate::target::Target;
use crate::text::join;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Debug)]
pub struct Toolchain {
    pub context: Context,
    /// sccache or ccache.
    launcher: Option<PathBuf>,
    program: PathBuf,
    pub is_msvc: bool,
    /// For compiling and for device linking alike.
    common: Vec<String>,
    pub compile_flags: Vec<String>,
    /// The compilers' versions, and whatever else decides their output.
    pub identity: String,
    /// The directory that nvcc is installed in.
    pub toolkit: Option<PathBuf>,
    pub device_runtime: Option<PathBuf>,
    /// Whether the flags ask for it, or silence the warning that would show the need.
    pub must_device_link: bool,
}

impl Toolchain {
    pub fn new(
        host: &Host,
        kernels: &Kernels,
        selection: Option<&Selection>,
        dir: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        ["CXX", "CXXFLAGS"].into_iter().for_each(|name| _ = host.setting(name));
        let mut build = cc::Build::new();
        build
            .cpp(true)
            .opt_level(if kernels.debug { 0 } else { 2 })
            .debug(kernels.debug)
            .warnings(false)
            .cargo_metadata(false)
            .inherit_rustflags(false);
        let cxx = build.try_get_compiler().map_err(|cause| {
            Error::config(format!("found no C++ compiler: {cause}"))
                .with_help("install one, or name it in CXX")
        })?;
        let wrapper = Some(PathBuf::from(cxx.to_command().get_program()))
            .filter(|program| program != cxx.path());
        let implicit = join(
            IMPLICIT_FLAGS.iter().map(|name| host.var(name).unwrap_or_default().to_string_lossy()),
            "\n",
        );
        let mut toolchain = Self {
            context: Context::Cpu,
            launcher: host.setting("CUDALINK_LAUNCHER").map(PathBuf::from).or(wrapper),
            program: cxx.path().to_owned(),
            is_msvc: cxx.is_like_msvc(),
            common: cxx.args().iter().map(|flag| flag.to_string_lossy().into_owned()).collect(),
            compile_flags: Vec::new(),
            identity: format!("{} {implicit:?}", host.target.triple),
            toolkit: None,
            device_runtime: None,
            must_device_link: false,
        };
        files::write(&dir.join("include").join("cudalink.h"), launchers::HEADER)?;
        let mut includes = vec![dir.join("include")];
        for include in kernels.include_dirs.iter().map(|include| host.project_dir.join(include)) {
            includes.push(Some(include.clone()).filter(|dir| dir.is_dir()).ok_or_else(|| {
                Error::config(format!("the include directory {} does not exist", include.display()))
            })?);
        }
        match selection.and_then(|selection| Some((selection, selection.nvcc.as_deref()?))) {
            Some((selection, nvcc)) => {
                toolchain.use_nvcc(host, kernels, selection, nvcc, includes, warnings)?
            }
            None => toolchain.use_host_compiler(host, kernels, &includes)?,
        }
        Ok(toolchain)
    }

    fn use_host_compiler(
        &mut self,
        host: &Host,
        kernels: &Kernels,
        includes: &[PathBuf],
    ) -> Result<()> {
        self.identity += &banner(host, &self.program)?;
        let standard = if self.is_msvc { ["-std:c++17", "-TP"] } else { ["-std=c++17", "-xc++"] };
        let includes = includes.iter().map(|dir| format!("-I{}", dir.display()));
        self.compile_flags = standard
            .iter()
            .map(|flag| flag.to_string())
            .chain(includes)
            .chain(kernels.cpu_flags.iter().cloned())
            .collect();
        Ok(())
    }

    fn use_nvcc(
        &mut self,
        host: &Host,
        kernels: &Kernels,
        selection: &Selection,
        nvcc: &Path,
        mut includes: Vec<PathBuf>,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let flags = Flags::of(host, kernels);
        let in_flags = flags.values(&["ccbin", "compiler-bindir"]).pop().map(PathBuf::from);
        let named =
            || host.var("NVCC_CCBIN").or_else(|| host.var("CUDAHOSTCXX")).map(PathBuf::from);
        let cxx = in_flags.clone().or_else(named).unwrap_or_else(|| self.program.clone());
        let headers = include_dirs(host, selection);
        let cxx_banner = banner(host, &if cxx.is_dir() { cxx.join("g++") } else { cxx.clone() })?;
        if !self.is_msvc && !flags.has(&["allow-unsupported-compiler"]) {
            host_compiler::check(host, &cxx, &cxx_banner, &headers)?;
        }
        host.watch(nvcc);
        if Binary::open(nvcc).is_ok_and(|file| file.platform().1 != Target::native().arch) {
            return Err(Error::config(format!("{} is for another machine, and does not run here", nvcc.display()))
                .with_help("to cross-compile kernels, use a toolkit for this machine that has the target under `targets`"));
        }
        self.identity += &(cxx_banner + &banner(host, nvcc)? + &flags.in_files);
        self.must_device_link = flags.values(&["rdc", "relocatable-device-code"]) == ["true"]
            || flags.has(&["dc", "device-c", "w", "disable-warnings"]);
        let in_arch = flags.values(&["arch", "gpu-architecture"]);
        let listed = if kernels.gpus.is_empty() { &in_arch } else { &kernels.gpus };
        let architectures = gpus::choose(host, listed, nvcc, warnings)?;
        let for_host = std::mem::take(&mut self.common)
            .into_iter()
            .map(|flag| format!("-Xcompiler={}", flag.replace(',', "\\,")));
        self.common = [
            if kernels.output == Output::Ptx {
                architectures.ptx_flag()
            } else {
                architectures.flags()
            },
            for_host.collect(),
        ]
        .concat();
        self.common.extend(in_flags.is_none().then(|| format!("-ccbin={}", cxx.display())));
        self.common.extend(kernels.debug.then(|| "-G".to_owned()));
        self.compile_flags.extend((!flags.has(&["std"])).then(|| "-std=c++17".to_owned()));
        // Naming the system's own directory would change the order in which it is searched.
        includes.extend(headers.into_iter().filter(|dir| !dir.starts_with("/usr/include")));
        for dir in includes {
            self.compile_flags.push(format!("-I{}", nvcc_path(&dir)?));
        }
        self.compile_flags.extend(kernels.flags.iter().cloned());
        let archive = if host.target.is_windows() { "cudadevrt.lib" } else { "libcudadevrt.a" };
        let toolkit = selection.installation.as_ref().zip(catalog::by_name("cudart"));
        self.device_runtime = toolkit.and_then(|(toolkit, spec)| {
            toolkit.link_file(host, spec, archive, selection.cuda.map(|cuda| cuda.major()))
        });
        (self.context, self.program, self.is_msvc) = (Context::Cuda, nvcc.to_owned(), false);
        self.toolkit = Some(files::dir_of(files::dir_of(nvcc)).to_owned());
        Ok(())
    }

    pub fn flags(&self) -> String {
        format!("{:?} {:?}", self.common, self.compile_flags)
    }

    pub fn command(&self, host: &Host, is_compiling: bool) -> Command {
        let launcher = self.launcher.as_ref().filter(|_| is_compiling);
        let mut command = host.command(launcher.unwrap_or(&self.program));
        command.args(launcher.map(|_| &self.program)).args(&self.common);
        // MSVC finds its headers through variables that cc works out.
        command.envs(
            cc::windows_registry::find_tool(&host.target.triple, "cl.exe")
                .iter()
                .flat_map(cc::Tool::get_envs),
        );
        command
    }
}

/// nvcc splits a list at commas, and hands paths to a shell in double quotes.
pub fn nvcc_path(path: &Path) -> Result<String> {
    let text = plain_text(path)?;
    if text.contains(['$', '`']) {
        return Err(Error::config(format!(
            "cannot give nvcc the path {text}: its shell would expand it"
        ))
        .with_help("move it to a path without `$` or a backquote"));
    }
    Ok(if text.contains(',') { format!("\"{text}\"") } else { text.to_owned() })
}

fn banner(host: &Host, program: &Path) -> Result<String> {
    let output = host.command(program).arg("--version").output().map_err(|cause| {
        Error::io("run", program, cause).with_help("install it; CXX names the C++ compiler")
    })?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}
