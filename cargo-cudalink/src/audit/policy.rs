//! The user's settings for the audit of an artifact. `policy_text` reads them from flags and
//! manifests.

use super::code::Code;
use super::contents::cxx::StringAbi;
use super::finding::Finding;
use crate::helper::manifest::Origin;
use crate::helper::needs::Target;
use crate::helper::util::files::name_of;
use crate::project::cargo::CudaFeature;
use cudalink_build::Version;
use glob::Pattern;
use std::path::PathBuf;

/// What an artifact must meet, and which findings are accepted. Each field comes from a flag of
/// `audit`, or from the manifest's key of that name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    /// Whether warnings count as errors.
    pub denies_warnings: bool,
    pub allow: Vec<Exception>,
    /// Whether the artifact must run on another machine as it is.
    pub portable: bool,
    /// The directory or image to audit against, in place of this machine.
    pub sysroot: Option<PathBuf>,
    /// The libraries that the artifact opens at run time.
    pub load: Vec<String>,
    /// The libraries that must end up loaded.
    pub expect: Vec<String>,
    /// The symbols that the artifact must export.
    pub require_symbols: Vec<String>,
    /// The symbols that may stay undefined, because the program that loads the artifact has them.
    pub allow_undefined: Vec<Pattern>,
    /// The `std::string` ABI that C++ symbols must use.
    pub cxx_abi: Option<StringAbi>,
    /// The namespaces in which C++ symbols are counted. An empty list means all namespaces.
    pub cxx_namespaces: Vec<String>,
    /// The minimum number of symbols with the ABI `cxx_abi` that the artifact must have.
    pub cxx_min_symbols: Option<usize>,
    /// The GPUs, the driver and the glibc to check against.
    pub target: Target,
    /// The feature behind which the artifact's project has CUDA.
    pub cuda_feature: Option<CudaFeature>,
    /// Whether `CUDALINK_REQUIRE` is set, so that a build without CUDA must not pass.
    pub requires_cuda: bool,
}

/// An entry of the allow list, by which the user accepts findings with one code.
#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    pub code: &'static Code,
    /// A glob that limits the exception to findings about matching names.
    pub name: Option<Pattern>,
    pub reason: String,
    pub source: ExceptionSource,
}

/// Where an exception is written, which decides whether it is reported if it matches nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum ExceptionSource {
    /// The flag `--allow`.
    CommandLine,
    /// The package's table in this manifest.
    Package(PathBuf),
    /// The workspace's table in this manifest.
    Workspace(PathBuf),
    /// The user did not write the exception. A command such as `bundle` made it for its own audit.
    Implied,
}

impl Policy {
    /// Returns the oldest driver branch that the artifact must run on, such as 580, if the target
    /// names one.
    pub fn driver(&self) -> Option<u32> {
        self.target.driver.as_ref().map(|driver| driver.value)
    }

    /// Returns the oldest glibc that the artifact must run on, if the target names one.
    pub fn glibc(&self) -> Option<Version> {
        self.target.glibc.as_ref().map(|glibc| glibc.value)
    }

    /// Whether the GPUs to check are just the project's build targets, because neither a flag nor
    /// the manifest's `audit` table names a GPU.
    pub fn has_default_gpus(&self) -> bool {
        !self.target.gpus.iter().any(|gpu| is_set_for_audit(&gpu.origin))
    }

    /// Returns a policy with only the settings that affect whether a file loads.
    pub fn for_loading(&self) -> Self {
        let Self { allow, load, allow_undefined, sysroot, .. } = self.clone();
        Self { allow, load, allow_undefined, sysroot, ..Self::default() }
    }

    /// Finds the first exception that covers a finding.
    pub(super) fn exception_for(&self, finding: &Finding) -> Option<&Exception> {
        self.allow.iter().find(|exception| exception.covers(finding))
    }
}

/// Whether a setting comes from a flag, or from the manifest's `audit` table.
fn is_set_for_audit(origin: &Origin) -> bool {
    origin.is_audit_key() || matches!(origin, Origin::Flag(_))
}

impl Exception {
    /// Makes an exception for a command's own audit. It is not reported if it matches nothing.
    pub fn implied(code: &'static Code, name: &Pattern, reason: &str) -> Self {
        Self {
            code,
            name: Some(name.clone()),
            reason: reason.to_owned(),
            source: ExceptionSource::Implied,
        }
    }

    /// Whether the exception accepts a finding. If the finding is about a path, the glob may match
    /// the whole path or only its file name.
    pub(super) fn covers(&self, finding: &Finding) -> bool {
        if self.code != finding.code {
            return false;
        }
        let Some(glob) = &self.name else { return true };
        glob.matches(&finding.name) || glob.matches(&name_of(finding.name.as_ref()))
    }
}
