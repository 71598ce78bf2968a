//! What the audit learns about a package's files from cargo's build of that package.

use super::build_outputs::{script_output, without_search_kind};
use super::cuda_feature::CudaFeature;
use super::flags::BuildFlags;
use super::graph::{DevDependencies, Graph};
use crate::helper::store::receipt::{Receipt, ReceiptEntry};
use crate::helper::util::files;
use crate::project::clients::{Build, Clients, Crate};
use anyhow::Result;
use cargo_metadata::{Artifact, BuildScript, Message, Metadata, Package, PackageId};
use rustc_hash::FxHashMap;
use std::path::PathBuf;

/// What is known from the finished build of one package and the crates that are linked into it.
#[derive(Debug, Default)]
pub struct BuildFacts {
    /// The package's name.
    pub package: String,
    /// The path of the package's `Cargo.toml`.
    pub manifest: PathBuf,
    /// Whether every member of the package's workspace was built too.
    pub is_whole_workspace: bool,
    /// Whether the files are the package's tests and examples.
    pub is_for_development: bool,
    /// Whether a member of the workspace depends on the package.
    pub has_dependents: bool,
    /// Cargo's target and build directories, with their symlinks resolved.
    pub build_dirs: Vec<PathBuf>,
    /// The receipts of the build scripts that call cudalink-build, each of which records the
    /// libraries that the script chose. The package's own receipt comes first.
    pub receipts: Vec<Receipt>,
    /// Pairs of a dependency's name and an rpath entry that its build script printed.
    pub dependency_rpaths: Vec<(String, PathBuf)>,
    /// The names that dependencies' build scripts gave the linker with `rustc-link-lib`.
    pub linked_by_dependencies: Vec<String>,
    /// The directories that build scripts gave the linker.
    pub link_dirs: Vec<PathBuf>,
    /// The crates that use CUDA, such as cudarc, and are linked into the package.
    pub clients: Clients,
    /// The feature behind which the package has CUDA, or else one of the workspace's members that
    /// it depends on.
    pub cuda_feature: Option<CudaFeature>,
}

/// What cargo reported in its JSON messages during one build.
#[derive(Debug, Default)]
pub(super) struct BuildMessages {
    pub artifacts: Vec<Artifact>,
    /// Each package that was built, with its features.
    features: FxHashMap<PackageId, Vec<String>>,
    /// The result of each package's build script.
    scripts: FxHashMap<PackageId, BuildScript>,
}

impl BuildMessages {
    /// Records a message about an artifact or a build script, and ignores any other.
    pub fn add(&mut self, message: Message) {
        match message {
            Message::CompilerArtifact(artifact) => {
                let features = self.features.entry(artifact.package_id.clone()).or_default();
                features.extend_from_slice(&artifact.features);
                self.artifacts.push(artifact);
            }
            Message::BuildScriptExecuted(script) => {
                self.scripts.insert(script.package_id.clone(), script);
            }
            _ => {}
        }
    }

    fn was_built(&self, id: &PackageId) -> bool {
        self.features.contains_key(id)
    }

    /// Describes a package as it was built, or returns `None` if it was not built.
    fn built_crate<'a>(&'a self, package: &'a Package) -> Option<Crate<'a>> {
        Some(Crate {
            package,
            features: self.features.get(&package.id)?.iter().map(String::as_str).collect(),
            // The next two fields are only used to guess a crate's needs before it is built.
            declares_libraries: false,
            build_dependencies: Vec::new(),
            build_variables: self.scripts.get(&package.id).map_or(&[], |script| &script.env),
            scans: None,
        })
    }
}

impl BuildFacts {
    /// Gathers the facts about `package`.
    pub(super) fn gather(
        graph: &Graph,
        messages: &BuildMessages,
        package: &Package,
        dev: DevDependencies,
        flags: &BuildFlags,
    ) -> Result<Self> {
        let linked = graph.closure(package, dev);
        let crates = linked.iter().filter_map(|resolved| messages.built_crate(resolved.package));
        let build = Build { crates: crates.collect(), is_finished: true };

        let members = &graph.metadata.workspace_members;
        let mut facts = Self {
            package: package.name.to_string(),
            manifest: package.manifest_path.clone().into(),
            is_whole_workspace: members.iter().all(|id| messages.was_built(id)),
            is_for_development: dev == DevDependencies::Included,
            has_dependents: graph.members().iter().any(|member| depends_on(member, package)),
            build_dirs: build_dirs(&graph.metadata, flags),
            clients: Clients::detect(&build)?,
            cuda_feature: cuda_feature(graph, package, &build)?,
            ..Self::default()
        };
        for krate in &build.crates {
            if let Some(script) = messages.scripts.get(&krate.package.id) {
                let dependency_name = (krate.package.id != package.id).then(|| krate.name());
                facts.add_script(script, dependency_name)?;
            }
        }
        Ok(facts)
    }

    /// Adds a build script's receipt, link directories and rpath entries. `dependency_name` is
    /// `None` for the package's own script.
    fn add_script(&mut self, script: &BuildScript, dependency_name: Option<&str>) -> Result<()> {
        let out_dir = script.out_dir.as_std_path();
        // Cargo's messages leave out a script's linker arguments.
        let output = script_output(files::dir_of(out_dir));

        // A receipt stays in `OUT_DIR` even after the script stops calling cudalink-build. So
        // ignore the receipt if the output lacks the `cfg` directive that cudalink-build prints.
        let is_stale = output.as_ref().is_some_and(|text| !text.contains("cfg=cudalink"));
        let receipt = Receipt::path_in(out_dir);
        if receipt.is_file() && !is_stale {
            self.receipts.push(Receipt::read(&receipt)?);
        }

        for path in &script.linked_paths {
            self.link_dirs.push(without_search_kind(path.as_str()).into());
        }

        if dependency_name.is_some() {
            // An entry reads `[KIND=]NAME`.
            let names =
                script.linked_libs.iter().filter_map(|entry| entry.as_str().rsplit('=').next());
            self.linked_by_dependencies.extend(names.map(str::to_owned));
        }

        if let (Some(name), Some(output)) = (dependency_name, output) {
            for dir in rpaths(&output) {
                self.dependency_rpaths.push((name.to_owned(), dir));
            }
        }
        Ok(())
    }

    /// Returns the receipt that the named package's build script wrote.
    pub fn receipt_of(&self, package: &str) -> Option<&Receipt> {
        self.receipts.iter().find(|receipt| receipt.package == package)
    }

    /// Yields every library that the package or one of its dependencies chose.
    pub fn chosen_libraries(&self) -> impl Iterator<Item = &ReceiptEntry> {
        self.receipts.iter().flat_map(|receipt| &receipt.libraries)
    }
}

/// Finds the feature that turns CUDA on in the build of `package`. The key `feature` of a package's
/// table names it, if there is one.
fn cuda_feature(
    graph: &Graph,
    package: &Package,
    build: &Build<'_>,
) -> Result<Option<CudaFeature>> {
    let members = &graph.metadata.workspace_members;
    for krate in build.crates.iter().filter(|krate| members.contains(&krate.package.id)) {
        let declared = graph.build_settings(krate.package)?.feature;
        let Some(mut feature) = CudaFeature::detect(krate.package, declared, &krate.features)
        else {
            continue;
        };
        if krate.package.id != package.id {
            feature.name = format!("{}/{}", krate.name(), feature.name);
        }
        return Ok(Some(feature));
    }
    Ok(None)
}

/// Whether `member` is another package than `package`, and has it as a dependency.
fn depends_on(member: &Package, package: &Package) -> bool {
    member.id != package.id
        && member.dependencies.iter().any(|dependency| dependency.name == *package.name)
}

/// Lists the directories that cargo may have built in, with their symlinks resolved.
fn build_dirs(metadata: &Metadata, flags: &BuildFlags) -> Vec<PathBuf> {
    let dirs = [
        flags.target_dir.as_deref(),
        Some(metadata.target_directory.as_std_path()),
        metadata.build_directory.as_ref().map(|dir| dir.as_std_path()),
    ];
    dirs.into_iter().flatten().map(files::real).collect()
}

/// Extracts the directories that a build script's output passes to the linker's `-rpath`.
fn rpaths(script_output: &str) -> Vec<PathBuf> {
    let mut arguments = linker_arguments(script_output).into_iter();
    let mut dirs = Vec::new();

    while let Some(argument) = arguments.next() {
        let path_list = match argument.trim_start_matches('-') {
            "rpath" => arguments.next(),
            other => other.strip_prefix("rpath="),
        };
        if let Some(path_list) = path_list {
            dirs.extend(path_list.split(':').map(PathBuf::from));
        }
    }
    dirs
}

/// Extracts the arguments of the `rustc-link-arg` directives as the linker gets them, which is
/// without the compiler's `-Wl,` and `-Xlinker`.
fn linker_arguments(script_output: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    for directive in script_output.lines().filter_map(|line| line.strip_prefix("cargo:")) {
        if let Some((key, argument)) = directive.trim_start_matches(':').split_once('=')
            && key.starts_with("rustc-link-arg")
            && argument != "-Xlinker"
        {
            match argument.strip_prefix("-Wl,") {
                Some(list) => arguments.extend(list.split(',')),
                None => arguments.push(argument),
            }
        }
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_rpath_is_read() {
        let printed = "cargo:rustc-link-arg=-Wl,-rpath,/a:/b\n\
                       cargo::rustc-link-arg-bins=-Wl,--rpath=/c\n\
                       cargo::rustc-link-arg=-Xlinker\n\
                       cargo::rustc-link-arg=-rpath\n\
                       cargo::rustc-link-arg=-Xlinker\n\
                       cargo::rustc-link-arg=/d,e\n\
                       cargo:rustc-link-arg=-Wl,-rpath-link,/no\n\
                       cargo:warning=-Wl,-rpath,/no\n";
        assert_eq!(rpaths(printed), ["/a", "/b", "/c", "/d,e"].map(PathBuf::from));
    }
}
