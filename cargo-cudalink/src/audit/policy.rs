//! What is demanded of an artifact, from flags and from `[package.metadata.cudalink.audit]`.

use super::contents::cxx::Abi;
use super::{Allowed, Case, Code, Finding, Level};
use crate::audit::rules;
use crate::helper::config::TABLE_KEYS;
use crate::helper::config::table::{Document, Value};
use crate::helper::gpu::Gpu;
use crate::helper::host::files;
use crate::helper::text::{push_unique, unknown_name};
use crate::loader::ObjectId;
use anyhow::Result;
use clap::{Args, ValueEnum};
use cudalink_build::{Error, Version};
use glob::Pattern;
use std::path::{Path, PathBuf};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Checks")]
pub struct Policy {
    /// Fail on warnings too
    #[arg(long, value_name = "warnings", value_parser = deny)]
    pub deny: Option<bool>,
    /// Accept findings of a code, or only those about names that match
    #[arg(long, value_name = "CODE[=GLOB]", value_parser = Exception::parse)]
    pub allow: Vec<Exception>,
    /// Demand that it runs on another machine as it is
    #[arg(long)]
    pub portable: bool,
    /// Audit against another root, such as an unpacked container image
    #[arg(long, value_name = "DIR")]
    pub sysroot: Option<PathBuf>,
    /// A library that the artifact opens at run time
    #[arg(long, value_name = "NAME")]
    pub load: Vec<String>,
    /// A library that must load
    #[arg(long, value_name = "NAME")]
    pub expect: Vec<String>,
    /// A symbol that the artifact must export
    #[arg(long, value_name = "SYM")]
    pub require_symbol: Vec<String>,
    /// Symbols that the loading program provides
    #[arg(long, value_name = "GLOB", value_parser = pattern)]
    pub allow_undefined: Vec<Pattern>,
    /// The oldest glibc to run on, such as 2.28
    #[arg(long, value_name = "VERSION", value_parser = glibc)]
    pub glibc: Option<Version>,
    /// The std::string ABI that C++ symbols must use
    #[arg(long, value_name = "ABI")]
    pub cxx_abi: Option<Abi>,
    /// Count only symbols in this C++ namespace
    #[arg(long, value_name = "NS", value_delimiter = ',')]
    pub cxx_namespace: Vec<String>,
    /// The fewest symbols of that ABI that there must be
    #[arg(long, value_name = "N")]
    pub cxx_min_symbols: Option<usize>,
    /// A GPU that there must be code for, such as sm_90
    #[arg(long, value_name = "GPU", value_delimiter = ',', value_parser = Gpu::parse)]
    pub gpu: Vec<Gpu>,
    /// The oldest driver to run on, such as 550
    #[arg(long, value_name = "VERSION", value_parser = driver)]
    pub driver: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    code: &'static Code,
    name: Option<Pattern>,
    reason: String,
    /// Absent for the command line.
    source: Option<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Source {
    manifest: PathBuf,
    /// Whether it is the workspace's table.
    is_shared: bool,
}

#[rustfmt::skip]
const KEYS: [&str; 17] = [
    "deny", "allow", "portable", "sysroot", "load", "expect", "require-symbol", "require-symbols", "allow-undefined", "glibc",
    "cxx-abi", "cxx-namespace", "cxx-namespaces", "cxx-min-symbols", "gpu", "gpus", "driver",
];

fn deny(text: &str) -> Result<bool, Error> {
    if text == "warnings" {
        Ok(true)
    } else {
        Err(unknown_name("thing to deny", text, &["warnings"]))
    }
}

fn pattern(text: &str) -> Result<Pattern, Error> {
    Pattern::new(text)
        .map_err(|cause| Error::config(format!("`{text}` is not a glob: {}", cause.msg)))
}

fn glibc(text: &str) -> Result<Version, Error> {
    let version = Version::exact(text.trim()).filter(|version| version.minor().is_some());
    version.ok_or_else(|| Error::config(format!("`{text}` is not a glibc version such as 2.28")))
}

fn driver(text: &str) -> Result<u32, Error> {
    let branch = Version::exact(text.trim().trim_start_matches(['r', 'R']))
        .map(|version| version.major())
        .filter(|branch| *branch >= 100);
    branch.ok_or_else(|| Error::config(format!("`{text}` is not a driver version such as 550")))
}

impl Exception {
    fn parse(text: &str) -> Result<Self, Error> {
        let (code, name) =
            text.split_once('=').map_or((text, None), |(code, name)| (code, Some(name)));
        Ok(Self {
            code: rules::parse_code(code)?,
            name: name.map(pattern).transpose()?,
            reason: "--allow".to_owned(),
            source: None,
        })
    }

    /// One that a command makes for itself, which may well match nothing.
    pub fn implied(code: &'static Code, name: &Pattern, reason: &str) -> Self {
        Self {
            code,
            name: Some(name.clone()),
            reason: reason.to_owned(),
            source: Some(Source::default()),
        }
    }

    fn read(table: Value<'_>, source: &Source) -> Result<Self, Error> {
        let reason = table
            .get("reason")
            .map(Value::text)
            .transpose()?
            .filter(|reason| !reason.trim().is_empty());
        let needs_reason = || {
            table.locate(
                Error::config("an `allow` entry needs a `reason`")
                    .with_help(r#"write { code = "...", name = "...", reason = "..." }"#),
            )
        };
        let reason = reason.ok_or_else(needs_reason)?.to_owned();
        table.check_keys(&["code", "name", "reason"])?;
        let name = table.get("name").map(|name| name.parse(pattern)).transpose()?;
        Ok(Self {
            code: table.required("code")?.parse(rules::parse_code)?,
            name,
            reason,
            source: Some(source.clone()),
        })
    }

    fn covers(&self, finding: &Finding) -> bool {
        let names = [&*finding.name, &files::name_of(finding.name.as_ref())];
        self.code == finding.code
            && self
                .name
                .as_ref()
                .is_none_or(|pattern| names.iter().any(|name| pattern.matches(name)))
    }
}

impl Policy {
    /// These flags, then the package's table, then the workspace's. Lists add up; otherwise the first wins.
    pub fn with_manifest(&self, manifest: &Path) -> Result<Self> {
        let mut policy = self.clone();
        let mut kernel_gpus = Vec::new();
        let manifests_from = |dir: &Path| {
            let all = dir.ancestors().map(|dir| dir.join("Cargo.toml"));
            all.filter(|file| file.is_file()).collect::<Vec<_>>().into_iter()
        };
        let mut pending = manifests_from(files::dir_of(manifest));
        while let Some(file) = pending.next() {
            let is_workspace = Document::read(&file)?.with_root(|root| {
                let package =
                    root.at(&["package", "metadata", "cudalink"]).filter(|_| file == manifest);
                let shared = root.at(&["workspace", "metadata", "cudalink"]);
                for (table, is_shared) in [(package, false), (shared, true)] {
                    // A misspelt `audit` would otherwise turn the gate off.
                    table.iter().try_for_each(|table| table.check_keys(&TABLE_KEYS))?;
                    let source = Source { manifest: file.clone(), is_shared };
                    table
                        .and_then(|table| table.get("audit"))
                        .map_or(Ok(()), |table| policy.read(table, &source))?;
                }
                if let Some(dir) = root.at(&["package", "workspace"]).filter(|_| file == manifest) {
                    pending =
                        manifests_from(&files::real(&files::dir_of(manifest).join(dir.text()?)));
                }
                let listed = package
                    .and_then(|table| table.at(&["kernels", "gpus"]))
                    .map(Value::texts)
                    .transpose()?;
                kernel_gpus.extend(
                    listed
                        .into_iter()
                        .flatten()
                        .filter_map(|name| Gpu::parse(name.split(['-', '+']).next()?).ok()),
                );
                Ok(root.get("workspace").is_some())
            })?;
            if is_workspace {
                break;
            }
        }
        if policy.gpu.is_empty() {
            policy.gpu = kernel_gpus;
        }
        Ok(policy)
    }

    fn read(&mut self, table: Value<'_>, source: &Source) -> Result<(), Error> {
        table.check_keys(&KEYS)?;
        let abi = |text| {
            Abi::from_str(text, true)
                .map_err(|_| unknown_name("ABI", text, &["cxx11", "pre-cxx11"]))
        };
        let count = |text: &str| {
            text.parse().map_err(|_| Error::config(format!("`{text}` is not a count")))
        };
        for value in table.entries()?.into_iter().flat_map(Value::items) {
            match value.key().trim_end_matches('s') {
                "deny" => self.deny = Some(value.parse(deny)?),
                "allow" => self.allow.push(Exception::read(value, source)?),
                "portable" => self.portable |= value.flag()?,
                "sysroot" => {
                    _ = self
                        .sysroot
                        .get_or_insert(files::dir_of(&source.manifest).join(value.text()?))
                }
                "load" => push_unique(&mut self.load, value.text()?.to_owned()),
                "expect" => push_unique(&mut self.expect, value.text()?.to_owned()),
                "require-symbol" => push_unique(&mut self.require_symbol, value.text()?.to_owned()),
                "allow-undefined" => self.allow_undefined.push(value.parse(pattern)?),
                "glibc" => _ = self.glibc.get_or_insert(value.parse(glibc)?),
                "cxx-abi" => _ = self.cxx_abi.get_or_insert(value.parse(abi)?),
                "cxx-namespace" => push_unique(&mut self.cxx_namespace, value.text()?.to_owned()),
                "cxx-min-symbol" => _ = self.cxx_min_symbols.get_or_insert(value.parse(count)?),
                "gpu" => push_unique(&mut self.gpu, value.parse(Gpu::parse)?),
                _ => _ = self.driver.get_or_insert(value.parse(driver)?),
            }
        }
        Ok(())
    }
}

/// Takes out the findings that exceptions cover, reports idle exceptions, and applies `--deny`.
pub(super) fn apply_allow_list(
    cases: &[Case<'_>],
    findings: &mut [Vec<Finding>],
) -> Vec<Vec<Allowed>> {
    let mut settled: Vec<&Exception> = Vec::new();
    let mut allowed = Vec::new();
    for (case, findings) in cases.iter().zip(&mut *findings) {
        let mut excused = Vec::new();
        findings.retain(|finding| {
            let covering: Vec<_> = case
                .subject
                .policy
                .allow
                .iter()
                .filter(|exception| exception.covers(finding))
                .collect();
            covering.iter().for_each(|exception| push_unique(&mut settled, exception));
            excused.extend(covering.first().map(|exception| Allowed {
                finding: finding.clone(),
                reason: exception.reason.clone(),
            }));
            covering.is_empty()
        });
        allowed.push(excused);
    }
    for (case, findings) in cases.iter().zip(findings) {
        let policy = &case.subject.policy;
        // A manifest's exceptions are for all that it builds, and named files may be only some of that.
        let is_judged = |exception: &&Exception| {
            let is_all_built = |source: &Source| {
                case.subject
                    .facts
                    .as_ref()
                    .is_some_and(|facts| facts.is_whole_workspace || !source.is_shared)
            };
            exception.code != &rules::UNUSED_ALLOW
                && exception.source.as_ref().is_none_or(is_all_built)
        };
        for exception in policy.allow.iter().filter(is_judged) {
            if !settled.contains(&exception) {
                settled.push(exception);
                let name = exception.name.as_ref().map_or(String::new(), |name| format!("={name}"));
                let source =
                    exception.source.as_ref().map_or("the command line".to_owned(), |source| {
                        crate::text::display_path(&source.manifest)
                    });
                let message =
                    format!("the exception `{}{name}` in {source} matches nothing", exception.code);
                let finding = case
                    .finding(&rules::UNUSED_ALLOW, ObjectId::ROOT, exception.code.name, message)
                    .level(Level::Warning);
                findings.extend(Some(finding).filter(|finding| {
                    !policy.allow.iter().any(|exception| exception.covers(finding))
                }));
            }
        }
        for finding in findings
            .iter_mut()
            .filter(|finding| policy.deny.is_some() && finding.level == Level::Warning)
        {
            finding.level = Level::Error;
            finding.notes.push("this is an error because warnings are denied".to_owned());
        }
    }
    allowed
}
