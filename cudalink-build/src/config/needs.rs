//! A configuration made definite: names looked up, and features, variables and the choices of
//! dependencies applied.

use super::{Config, Context, Driver, Kernels, Library, Output, Rpath};
use crate::catalog::{self, LibrarySpec, Role};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::text::join;
use crate::version::Requirement;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkMode {
    Link,
    Load,
}

#[derive(Clone, Debug)]
pub struct LibraryRequest {
    pub spec: &'static LibrarySpec,
    pub mode: LinkMode,
    pub version: Requirement,
    pub statically: bool,
    pub keep: bool,
    /// The file that a dependency chose, and so the only one that will do.
    pub inherited: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub cuda: Requirement,
    pub requests: Vec<LibraryRequest>,
    pub nvcc: bool,
    pub kernels: Option<Kernels>,
    pub optional: bool,
    pub driver: Driver,
    pub rpath: Option<Rpath>,
    /// The roots of each installation that a dependency chose from, with that dependency's name.
    pub inherited: Vec<(String, Vec<PathBuf>)>,
}

impl LibraryRequest {
    pub fn new(spec: &'static LibrarySpec, mode: LinkMode) -> Self {
        Self {
            spec,
            mode,
            version: Requirement::default(),
            statically: false,
            keep: false,
            inherited: None,
        }
    }
}

impl Library {
    #[doc(hidden)]
    pub fn resolve(&self, mode: LinkMode) -> Result<LibraryRequest> {
        let spec = catalog::lookup(&self.name)?;
        let mut request = LibraryRequest {
            statically: self.statically,
            keep: self.keep,
            ..LibraryRequest::new(spec, mode)
        };
        for version in &self.versions {
            request.version.narrow(&Requirement::parse(version)?);
        }
        if spec.role == Role::Driver && !request.version.is_any() {
            return Err(Error::config(format!(
                "`{}` takes no version: it comes with the host's driver",
                spec.name
            ))
            .with_help("use `cuda-version` for the toolkit"));
        }
        let refuse = |why: &str| {
            Err(Error::config(format!("`{}` cannot be static: {why}", spec.name))
                .with_help("remove `static`"))
        };
        match mode {
            LinkMode::Load if self.statically => refuse("it is opened at run time"),
            _ if self.statically && spec.role == Role::Driver => {
                refuse("it comes with the host's driver")
            }
            _ if self.statically && spec.archives.is_empty() => {
                refuse("only its shared library is supported")
            }
            _ => Ok(request),
        }
    }
}

impl Config {
    /// What is asked for with these features on; `None` if the table's own feature is off.
    #[doc(hidden)]
    pub fn needs(&self, host: &Host, has_feature: &dyn Fn(&str) -> bool) -> Result<Option<Needs>> {
        let is_on = |feature: &Option<String>| feature.as_deref().is_none_or(has_feature);
        if !is_on(&self.feature) {
            return Ok(None);
        }
        let mut needs = Needs {
            cuda: Requirement::of_cuda(self.cuda_version.as_deref().unwrap_or_default())?,
            optional: self.optional,
            driver: self.driver.unwrap_or_default(),
            rpath: self.rpath.clone(),
            kernels: self.kernels.clone(),
            ..Needs::default()
        };
        for (mode, library) in &self.libraries {
            let request = library.resolve(*mode)?;
            if is_on(&library.feature) {
                needs.add(request)?;
            }
        }
        if needs.driver == Driver::Lazy {
            needs.add(Library::new("cuda").resolve(LinkMode::Link)?)?;
        }
        if let Some(kernels) = &self.kernels {
            needs.nvcc = kernels.context_in(host)? == Context::Cuda;
            if needs.nvcc && kernels.output == Output::Archive {
                needs.add(Library::new("cudart").resolve(LinkMode::Link)?)?;
            }
        }
        needs.apply_variables(host)?;
        Ok(Some(needs))
    }

    /// Whether it names no library, whatever the features.
    pub(crate) fn is_blank(&self) -> bool {
        self.libraries.is_empty() && self.driver.is_none() && self.kernels.is_none()
    }
}

impl Needs {
    /// Adds a request, or merges it with an earlier one for the same library.
    pub fn add(&mut self, new: LibraryRequest) -> Result<()> {
        let Some(known) = self.requests.iter_mut().find(|known| known.spec == new.spec) else {
            self.requests.push(new);
            return Ok(());
        };
        if let (Some(one), Some(other)) = (&known.inherited, &new.inherited)
            && one != other
        {
            let conflict =
                format!("dependencies chose both {} and {}", one.display(), other.display());
            return Err(
                Error::config(conflict).with_help("set CUDALINK_ROOT, so that all choose alike")
            );
        }
        known.version.narrow(&new.version);
        known.keep |= new.keep;
        known.statically |= new.statically;
        known.inherited = known.inherited.take().or(new.inherited);
        if new.mode == LinkMode::Link {
            known.mode = LinkMode::Link;
        }
        Ok(())
    }

    /// Asks for what `other` asks for too.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.cuda.narrow(&other.cuda);
        self.nvcc |= other.nvcc;
        other.requests.into_iter().try_for_each(|request| self.add(request))
    }

    pub fn apply_variables(&mut self, host: &Host) -> Result<()> {
        if let Some(text) = host.setting_text("CUDALINK_CUDA_VERSION") {
            self.cuda.narrow(
                &Requirement::of_cuda(&text).map_err(|e| e.within("CUDALINK_CUDA_VERSION"))?,
            );
        }
        if let Some(text) = host.setting_text("CUDALINK_RPATH") {
            self.rpath = Some(Rpath::parse(&text).map_err(|e| e.within("CUDALINK_RPATH"))?);
        }
        Ok(())
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &LibraryRequest> {
        self.requests.iter().filter(move |request| request.spec.role == role)
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && !self.nvcc
    }
}

impl Needs {
    /// `cudart, cudnn >=9.1 for CUDA 12`
    pub fn summary(&self) -> String {
        let names = self.summary_of_names();
        if self.cuda.is_any() { names } else { format!("{names} for CUDA {}", self.cuda) }
    }

    pub fn summary_of_names(&self) -> String {
        let name = |r: &LibraryRequest| format!("{}{r}", if r.statically { "static " } else { "" });
        join(self.requests.iter().map(name).chain(self.nvcc.then(|| "nvcc".to_owned())), ", ")
    }
}

/// `cudnn >=9.1`, as it is written in the manifest.
impl std::fmt::Display for LibraryRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.spec.name)?;
        if self.version.is_any() { Ok(()) } else { write!(f, " {}", self.version) }
    }
}
