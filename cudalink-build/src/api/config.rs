//! [`Config`], the entry point for build scripts that want more than `setup()` does.

use crate::api::probe::Probe;
use crate::discover::{REQUIRE_VARIABLE, ways};
use crate::emit::{self, CHECK_ONLY_VARIABLE, Directives};
use crate::host::Host;
use crate::host::cargo_config::with_origins;
use crate::manifest::{
    BuildSettings, BuildingWorkspace, Driver, Kernels, Library, LinkMode, Manifest, Origin, Rpath,
    Sourced,
};
use crate::needs::{Job, LAZY_VARIABLE, Needs, Target, TargetSources};
use crate::store::receipt;
use crate::util::error::{Error, Result};
use std::fmt::Display;
use std::sync::Arc;

/// The settings of `[package.metadata.cudalink]`, as a builder.
///
/// Mistakes in the arguments are reported by [`setup`](Self::setup), [`emit`](Self::emit) and
/// [`probe`](Self::probe).
///
/// ```no_run
/// # fn main() -> Result<(), cudalink_build::Error> {
/// let cuda = cudalink_build::Config::new().cuda_version("12").link("cudart").setup()?;
/// for dir in cuda.include_dirs() {
///     eprintln!("headers in {}", dir.display());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    settings: BuildSettings,
}

impl Config {
    /// Creates an empty configuration, without reading the manifest's table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a configuration from `[package.metadata.cudalink]` of the package that is being
    /// built. `[workspace.metadata.cudalink]` supplies the defaults for that table.
    pub fn from_manifest() -> Result<Self> {
        let manifest = Manifest::read(&Host::from_build_script().project_dir)?;
        Ok(Self { settings: manifest.build_settings()? })
    }

    /// Limits the CUDA releases to accept: `12`, `12.9` or `>=12, <14`. The default is any release.
    pub fn cuda_version(&mut self, requirement: &str) -> &mut Self {
        self.settings.cuda_version = Some(from_method("Config::cuda_version", requirement));
        self
    }

    /// Links a library: `"cudart"`, `"cudnn >=9.1"` or a [`Library`].
    pub fn link(&mut self, library: impl Into<Library>) -> &mut Self {
        self.settings.libraries.push((LinkMode::Link, library.into()));
        self
    }

    /// Makes a library findable for code that opens it at run time, without linking it.
    pub fn load(&mut self, library: impl Into<Library>) -> &mut Self {
        self.settings.libraries.push((LinkMode::Load, library.into()));
        self
    }

    /// Requires the installation to have a tool: `nvcc`, `headers`, `libdevice` or `tileiras`.
    pub fn tool(&mut self, name: &str) -> &mut Self {
        self.settings.tools.push(name.to_owned());
        self
    }

    /// Lets the program find `headers`, `libdevice` or `tileiras` while it runs. At startup the
    /// program sets `CUDA_PATH` (or `CUDA_TOOLKIT_PATH` for `tileiras`), unless that variable is
    /// already set.
    pub fn run_time_file(&mut self, name: &str) -> &mut Self {
        self.settings.run_time_files.push(name.to_owned());
        self
    }

    /// Adds a GPU that the program must run on: `sm_90`, `90`, `9.0`, `90a`, `native` or
    /// `all-major`.
    ///
    /// This method, [`min_driver`](Self::min_driver) and [`glibc`](Self::glibc) affect only this
    /// build script. `cargo cudalink` does not see them, because it reads the manifest's table.
    pub fn gpu(&mut self, gpu: &str) -> &mut Self {
        let gpus = &mut self.settings.target_keys.gpus;
        let list = match gpus.take() {
            Some(earlier) => format!("{},{gpu}", earlier.value),
            None => gpu.to_owned(),
        };
        *gpus = Some(from_method("Config::gpu", list));
        self
    }

    /// Names the oldest driver that the program must run on, such as `550` or `"550.54.14"`.
    pub fn min_driver(&mut self, version: impl Display) -> &mut Self {
        self.settings.target_keys.min_driver = Some(from_method("Config::min_driver", version));
        self
    }

    /// Names the oldest glibc that the program must run on, such as `"2.28"`. It does not change
    /// how the program is compiled.
    pub fn glibc(&mut self, version: &str) -> &mut Self {
        self.settings.target_keys.glibc = Some(from_method("Config::glibc", version));
        self
    }

    /// Makes the whole configuration depend on a cargo feature. While the feature is off, nothing
    /// is searched for or linked.
    pub fn feature(&mut self, feature: &str) -> &mut Self {
        self.settings.feature = Some(feature.to_owned());
        self
    }

    /// If `optional` is true and CUDA is absent, [`emit`](Self::emit) prints a warning instead of
    /// failing, and leaves `cfg(cudalink)` unset.
    pub fn optional(&mut self, optional: bool) -> &mut Self {
        self.settings.optional = optional;
        self
    }

    /// Chooses how the driver is linked.
    pub fn driver(&mut self, driver: Driver) -> &mut Self {
        self.settings.driver = Some(driver);
        self
    }

    /// If `lazy` is true, each library is opened at its first call, so that the program starts on a
    /// machine without CUDA.
    pub fn lazy(&mut self, lazy: bool) -> &mut Self {
        self.settings.lazy = lazy;
        self
    }

    /// Chooses how the built file finds its libraries.
    pub fn rpath(&mut self, rpath: Rpath) -> &mut Self {
        self.settings.rpath = Some(rpath);
        self
    }

    /// Compiles kernels too, with the nvcc of the installation that is linked.
    pub fn kernels(&mut self, kernels: Kernels) -> &mut Self {
        self.settings.target_keys.kernel_gpus =
            (!kernels.gpus.is_empty()).then(|| from_method("Kernels::gpu", kernels.gpus.join(",")));
        self.settings.kernels = Some(kernels);
        self
    }

    /// Searches for CUDA, tells cargo how to link it and when to rerun the build script, and
    /// returns what was linked.
    ///
    /// If CUDA is `optional` and absent, [`Probe::is_found`] is false for the result.
    pub fn setup(&self) -> Result<Probe> {
        let host = Arc::new(Host::from_build_script());
        self.setup_on(host.clone()).map_err(|error| with_origins(&host, error))
    }

    fn setup_on(&self, host: Arc<Host>) -> Result<Probe> {
        let needs = self.needs(&host)?;

        let mut directives = Directives::default();
        let is_feature_on = needs.is_some();
        if self.settings.is_blank() && is_feature_on && !may_get_libraries_from_dependency(&host) {
            directives.warn(
                "cudalink has nothing to link: name libraries in `link` or `load` under \
                 [package.metadata.cudalink]",
            );
        }
        let has_nothing_to_open = needs.as_ref().is_some_and(Needs::is_empty);
        if self.settings.lazy && has_nothing_to_open && host.setting(LAZY_VARIABLE).is_none() {
            directives.warn(format_args!(
                "`lazy = true` has no effect, because this table names no library; list those of your \
                 dependencies in `link`, or set {LAZY_VARIABLE}=1 for every crate"
            ));
        }

        for warning in needs.iter().flat_map(|needs| &needs.target.warnings) {
            directives.warn(warning);
        }

        let probe = match (Probe::search(host.clone(), needs.clone()), needs) {
            (Err(error), Some(needs)) if needs.optional && error.is_not_found() => {
                if host.setting_flag(REQUIRE_VARIABLE)? {
                    let help = "CUDA is optional for this package, but CUDALINK_REQUIRE is set";
                    return Err(error.with_help(help));
                }
                emit::warn_of_absence(&mut directives, &host, &needs, &error);
                Probe::new(host, Some(needs), None)
            }
            (Err(error), Some(needs)) if error.is_not_found() => {
                if !host.setting_flag(CHECK_ONLY_VARIABLE)? {
                    return Err(with_help_for_strangers(error, &host, &needs));
                }
                Probe::for_checking(host, needs)
            }
            (outcome, _) => outcome?,
        };

        probe.emit_after(directives)?;
        Ok(probe)
    }

    /// Like [`setup`](Self::setup), but does not return what was linked.
    pub fn emit(&self) -> Result<()> {
        self.setup()?;
        Ok(())
    }

    /// Searches, and returns what was chosen. Nothing is linked until [`Probe::emit`] is called.
    ///
    /// Absent CUDA is an error here even if `optional` is set; see
    /// [`Error::is_not_found`](crate::Error::is_not_found). A build script may continue after that
    /// error, so this method then prints `rerun-if` lines that make cargo rerun the script when
    /// CUDA appears. Like any `rerun-if` line, these stop cargo from rerunning the script for every
    /// change in the package.
    pub fn probe(&self) -> Result<Probe> {
        let host = Arc::new(Host::from_build_script());
        let outcome = self.needs(&host).and_then(|needs| Probe::search(host.clone(), needs));

        if outcome.as_ref().is_err_and(|error| error.is_not_found()) {
            emit::after_failed_probe(&host)?;
        }
        outcome.map_err(|error| with_origins(&host, error))
    }

    /// Works out what this build needs, including the libraries that its dependencies chose.
    /// Returns `None` if the cargo feature that enables CUDA is off.
    fn needs(&self, host: &Host) -> Result<Option<Needs>> {
        let needs = Needs::from_settings(&self.settings, host, |name| host.has_feature(name))?;
        let Some(mut needs) = needs else { return Ok(None) };

        needs.inherit_from_dependencies(host)?;
        let sources = TargetSources::for_build_script(host, &needs.target_keys);
        needs.target = Target::resolve(Job::Search, sources)?;
        Ok(Some(needs))
    }
}

/// Adds the usual ways to get CUDA to the error for its absence, and the way to do without.
fn with_help_for_strangers(error: Error, host: &Host, needs: &Needs) -> Error {
    let error = ways::usual_ways(host, needs).into_iter().fold(error, Error::with_help);
    error.with_help(format!(
        "to use `cargo check`, `cargo doc` and an editor without CUDA, set {CHECK_ONLY_VARIABLE}=1"
    ))
}

/// Whether a dependency may link CUDA for this package, so that blank settings are no mistake.
fn may_get_libraries_from_dependency(host: &Host) -> bool {
    receipt::any_is_passed_on(host)
        || BuildingWorkspace::candidates(host).any(|found| found.has_other_users_of_helper())
}

/// Pairs a value with the builder method that set it, so that errors can name the method.
fn from_method(name: &'static str, value: impl Display) -> Sourced<String> {
    Sourced { value: value.to_string(), origin: Origin::Method(name) }
}
