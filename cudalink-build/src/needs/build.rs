//! What one build needs: its settings with the names looked up, and with features, variables and
//! the choices of dependencies applied.

use super::target::Target;
use crate::catalog::{self, Component, Role};
use crate::host::Host;
use crate::manifest::{
    BuildSettings, Context, Driver, Kernels, Library, LibraryRequest, LinkMode, Origin, Output,
    Rpath, TargetKeys, Tool,
};
use crate::util::error::{Error, Result};
use crate::util::requirement::Requirement;
use crate::util::text::push_unique;
use std::path::PathBuf;

/// The variable that overrides `lazy`.
pub const LAZY_VARIABLE: &str = "CUDALINK_LAZY";

/// The libraries, tools and CUDA releases that a build needs, and how they are to be linked.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The acceptable CUDA releases.
    pub cuda: Requirement,
    /// A sentence for each setting or feature that narrows the CUDA release, such as
    /// "CUDALINK_CUDA_VERSION is `12`".
    pub cuda_origins: Vec<String>,
    pub requests: Vec<LibraryRequest>,
    pub nvcc: bool,
    /// The parts of the toolkit that must be installed besides libraries and nvcc, such as headers.
    pub components: Vec<&'static Component>,
    /// The components that the program looks for while it runs.
    pub run_time_files: Vec<&'static Component>,
    /// Those of `run_time_files` that a table lists, rather than that a client crate implies.
    pub declared_run_time_files: Vec<&'static Component>,
    /// The GPUs, driver and glibc that each package's tables declare.
    pub target_keys: Vec<TargetKeys>,
    /// The machines that the program must run on. This is resolved from `target_keys` after the
    /// keys of all packages have been collected.
    pub target: Target,
    pub kernels: Option<Kernels>,
    /// Whether the build goes on without CUDA if none is found.
    pub optional: bool,
    pub driver: Driver,
    /// Whether each of the driver's libraries is opened at its first call, not only `libcuda`.
    pub lazy_driver_libraries: bool,
    /// Whether each library is opened at its first call.
    pub lazy: bool,
    pub rpath: Option<Rpath>,
    /// Each installation that a dependency chose from, as the dependency's name and the
    /// installation's roots.
    pub inherited: Vec<(String, Vec<PathBuf>)>,
}

impl Needs {
    /// Applies features and variables to a package's settings. The result is `None` if the
    /// settings' own `feature` is off.
    pub fn from_settings(
        settings: &BuildSettings,
        host: &Host,
        has_feature: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        if let Some(manifest) = &settings.workspace_manifest {
            host.disk.watch(manifest);
        }
        if let Some(feature) = &settings.feature
            && !has_feature(feature)
        {
            return Ok(None);
        }

        let mut needs = Self {
            optional: settings.optional,
            driver: settings.driver.unwrap_or_default(),
            lazy: settings.lazy,
            rpath: settings.rpath.clone(),
            target_keys: vec![settings.target_keys.clone()],
            ..Self::default()
        };
        if let Some(version) = &settings.cuda_version {
            needs.cuda = Requirement::parse_cuda(&version.value)?;
            if matches!(version.origin, Origin::Key { .. }) {
                let mut origin = format!("{} is `{}`", version.origin, needs.cuda);
                if let Some(feature) = &settings.feature {
                    origin += &format!(", for the feature `{feature}`");
                }
                needs.cuda_origins.push(origin);
            }
        }
        for (mode, library) in &settings.libraries {
            // A mistake is reported even while the library's feature is off.
            let request = library.resolve(*mode)?;
            if library.feature.as_deref().is_none_or(&has_feature) {
                if let Some(feature) = &library.feature
                    && !request.version.is_any()
                {
                    needs.cuda_origins.push(format!("the feature `{feature}` asks for {request}"));
                }
                needs.add(request)?;
            }
        }
        if needs.driver == Driver::Lazy {
            needs.add(LibraryRequest::new(&catalog::DRIVER, LinkMode::Link))?;
        }
        if let Some(kernels) = &settings.kernels {
            needs.add_kernels(kernels, host)?;
        }
        for name in &settings.tools {
            needs.add_tool(Tool::parse(name)?);
        }
        for name in &settings.run_time_files {
            needs.add_run_time_file(Component::parse(name)?);
        }
        needs.declared_run_time_files = needs.run_time_files.clone();

        needs.apply_variables(host)?;
        Ok(Some(needs))
    }

    /// Parses names such as `cudart`, `cublas >=12.4`, `static cufft` and `nvcc`.
    pub fn from_names(names: &[String]) -> Result<Self> {
        let mut needs = Self::default();
        for name in names {
            if let Some(tool) = Tool::from_name(name) {
                needs.add_tool(tool);
            } else if let Some(name) = name.trim().strip_prefix("static ") {
                needs.add(Library::new(name).statically(true).resolve(LinkMode::Link)?)?;
            } else {
                let mut request = Library::new(name).resolve(LinkMode::Load)?;
                // A library that is named must be linkable too. That matters only for the driver,
                // which needs a stub or headers, so request the driver in `Link` mode.
                if request.spec.role == Role::Driver {
                    request.mode = LinkMode::Link;
                }
                needs.add(request)?;
            }
        }
        Ok(needs)
    }

    fn add_kernels(&mut self, kernels: &Kernels, host: &Host) -> Result<()> {
        if !cfg!(feature = "kernels") {
            return Err(Error::config(
                "this package has kernels, and cudalink-build cannot compile them",
            )
            .with_help("add `features = [\"kernels\"]` to the build dependency cudalink-build"));
        }
        self.kernels = Some(kernels.clone());
        self.nvcc = kernels.context_in(host)? == Context::Cuda;
        // The generated wrappers launch kernels through cudart, so it must be linked.
        if self.nvcc && kernels.output == Output::Archive {
            self.add(LibraryRequest::new(&catalog::CUDART, LinkMode::Link))?;
        }
        Ok(())
    }

    /// Adds a request, or merges it with an earlier one for the same library.
    pub fn add(&mut self, new: LibraryRequest) -> Result<()> {
        let Some(known) = self.requests.iter_mut().find(|known| known.spec == new.spec) else {
            self.requests.push(new);
            return Ok(());
        };

        if let (Some(one), Some(other)) = (&known.inherited, &new.inherited)
            && one != other
        {
            let (one, other) = (one.display(), other.display());
            return Err(Error::config(format!("dependencies chose both {one} and {other}"))
                .with_help("set CUDALINK_ROOT, so that all choose alike"));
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

    /// Adds nvcc or a component.
    pub fn add_tool(&mut self, tool: Tool) {
        match tool {
            Tool::Nvcc => self.nvcc = true,
            Tool::Component(component) => push_unique(&mut self.components, component),
        }
    }

    /// The tools that are needed, nvcc first.
    pub fn tools(&self) -> impl Iterator<Item = Tool> {
        let components = self.components.iter().copied().map(Tool::Component);
        self.nvcc.then_some(Tool::Nvcc).into_iter().chain(components)
    }

    /// The names of the tools that are needed.
    pub fn tool_names(&self) -> Vec<&'static str> {
        self.tools().map(Tool::name).collect()
    }

    /// Adds a component that the program looks for while it runs.
    pub fn add_run_time_file(&mut self, component: &'static Component) {
        push_unique(&mut self.components, component);
        push_unique(&mut self.run_time_files, component);
    }

    /// Adds the libraries, the tools, the requirement on CUDA and the target keys of `other`.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.constrain_by(&other);
        self.nvcc |= other.nvcc;
        self.lazy |= other.lazy;
        for component in other.components {
            push_unique(&mut self.components, component);
        }
        for component in other.run_time_files {
            self.add_run_time_file(component);
        }
        for component in other.declared_run_time_files {
            push_unique(&mut self.declared_run_time_files, component);
        }
        for request in other.requests {
            self.add(request)?;
        }
        Ok(())
    }

    /// Adds only the requirement on CUDA and the target keys of `other`, without its libraries.
    pub fn constrain_by(&mut self, other: &Self) {
        self.cuda.narrow(&other.cuda);
        for origin in &other.cuda_origins {
            push_unique(&mut self.cuda_origins, origin.clone());
        }
        self.target_keys.extend_from_slice(&other.target_keys);
    }

    /// Applies `CUDALINK_CUDA_VERSION`, `CUDALINK_RPATH` and [`LAZY_VARIABLE`].
    pub fn apply_variables(&mut self, host: &Host) -> Result<()> {
        if let Some(cuda) = host.parse_setting("CUDALINK_CUDA_VERSION", Requirement::parse_cuda)? {
            self.cuda.narrow(&cuda);
            push_unique(&mut self.cuda_origins, format!("CUDALINK_CUDA_VERSION is `{cuda}`"));
        }
        if let Some(rpath) = host.parse_setting("CUDALINK_RPATH", Rpath::parse)? {
            self.rpath = Some(rpath);
        }
        if host.setting(LAZY_VARIABLE).is_some() {
            self.lazy = host.setting_flag(LAZY_VARIABLE)?;
        }
        Ok(())
    }

    /// The requests for the libraries with the given role.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &LibraryRequest> {
        self.requests.iter().filter(move |request| request.spec.role == role)
    }

    /// Whether no library and no tool is needed.
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.tool_names().is_empty()
    }

    /// Describes the needs, as in "cudart, cudnn >=9.1 for CUDA 12".
    pub fn summary(&self) -> String {
        let names = self.summary_of_names();
        if self.cuda.is_any() { names } else { format!("{names} for CUDA {}", self.cuda) }
    }

    /// Lists the names with their versions, as in "static cudart, cudnn >=9.1, nvcc".
    pub fn summary_of_names(&self) -> String {
        self.names().join(", ")
    }

    /// The names of the needed libraries and tools, without versions and sorted.
    pub fn plain_names(&self) -> Vec<String> {
        let mut names = self.requests.iter().map(LibraryRequest::plain_name).collect::<Vec<_>>();
        names.extend(self.tool_names().into_iter().map(str::to_owned));
        names.sort();
        names
    }

    /// The names of the needed libraries and tools with their versions, in the form that
    /// [`Self::from_names`] reads.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for request in &self.requests {
            let qualifier = if request.statically { "static " } else { "" };
            names.push(format!("{qualifier}{request}"));
        }
        names.extend(self.tool_names().into_iter().map(str::to_owned));
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Manifest;
    use crate::util::platform::Platform;

    fn needs(table: &str, defaults: &str, features: &[&str]) -> Option<Needs> {
        let host = Host::new([], Platform::native(), PathBuf::new());
        let settings = Manifest::from_tables(table, defaults).unwrap().build_settings().unwrap();
        Needs::from_settings(&settings, &host, |name| features.contains(&name)).unwrap()
    }

    fn summary(table: &str, features: &[&str]) -> Option<String> {
        needs(table, "", features).map(|needs| needs.summary())
    }

    #[test]
    fn each_key_that_a_member_leaves_out_is_the_workspaces() {
        let defaults =
            "cuda-version = 12\nlink = 'cublas'\noptional = true\nkernels.include = 'shared'";

        let plain = needs("", defaults, &[]).unwrap();
        assert_eq!((plain.summary().as_str(), plain.optional), ("cublas for CUDA 12", true));

        let own =
            needs("link = []\noptional = false\nkernels.sources = 'a.cu'", defaults, &[]).unwrap();
        assert_eq!((own.summary().as_str(), own.optional), ("cudart, nvcc for CUDA 12", false));
        let kernels = own.kernels.unwrap();
        assert_eq!(
            [kernels.sources, kernels.include_dirs].concat(),
            ["a.cu", "up/shared"].map(PathBuf::from)
        );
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
}
