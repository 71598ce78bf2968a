//! Reports libraries that should load, but that nothing in the process requests.
//!
//! A *split library* is a framework with a *CPU part* and a *GPU part*, such as `libtorch_cpu.so`
//! and `libtorch_cuda.so`. Without the GPU part, it runs on the CPU.

use super::rule::{Rule, SharedExpectation};
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::helper::catalog::{self, DRIVER, LibrarySpec, Role, TypedName};
use crate::helper::store::receipt::ReceiptEntry;
use crate::helper::util::files::name_of;
use crate::loader::{GroupId, ObjectId};
use anyhow::Result;
use glob::Pattern;

pub static RULE: Rule =
    Rule::new(&[&NOT_LOADED], check).with_shared_expectations(shared_expectations);

pub static NOT_LOADED: Code = Code {
    number: 11,
    name: "not-loaded",
    level: "error for `--expect` and `keep`; otherwise a warning",
    summary: "A library that should load is never reached.",
    explanation: "The linker drops a library whose symbols are not used. The program then runs, \
        and falls back to the CPU in silence.",
    fix: "Set `keep = true` on the library, or stop declaring it.",
};

const KEEP_BY_HAND: &str = "link the library after `-Wl,--no-as-needed`";

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut reported_names = Vec::new();

    // In an audited directory, `shared_expectations` handles `--expect`, because only one of the
    // directory's files has to load the library.
    if case.subject.dir.is_none() {
        for name in &case.subject.policy.expect {
            if !is_reached(case, name) {
                findings.push(never_loads(case, name, "which it is expected to"));
                reported_names.push(NamePattern::new(name));
            }
        }
    }

    for entry in declared_shared_libraries(case) {
        if entry.keep && !is_reached(case, &entry.name) {
            let help = "call `cudalink_build::setup()` in this package's own build script";
            findings.push(never_loads(case, &entry.name, "which is marked `keep`").help(help));
            reported_names.push(NamePattern::new(&entry.name));
        }
    }

    // If an error says that a framework is not loaded, do not also warn of its GPU part.
    for spec in catalog::libraries() {
        if !reported_names.iter().any(|name| name.refers_to(spec)) {
            findings.extend(dropped_gpu_part(case, spec));
        }
    }
    Ok(findings)
}

fn shared_expectations(case: &Case<'_>) -> Vec<SharedExpectation> {
    let mut expectations = Vec::new();

    if case.subject.dir.is_some() {
        for name in &case.subject.policy.expect {
            expectations.push(expect_loaded(case, name));
        }
    }

    for entry in declared_shared_libraries(case) {
        let is_relevant = must_use(case, &entry.name) || counts_as_used(case, &entry.name);
        if entry.linked && !entry.keep && is_relevant {
            expectations.push(expect_used(case, &entry.name));
        }
    }
    expectations
}

/// Whether it is a mistake if neither the artifact nor another of its package uses a declared library.
///
/// A library is declared for all that use the package, so tests and examples need not use it. Nor need
/// any artifact of a package that others depend on. And if a dependency links NVIDIA's libraries, the
/// table names what that dependency needs to build, whether or not the program calls it.
fn must_use(case: &Case<'_>, link_name: &str) -> bool {
    let Some(facts) = &case.subject.facts else { return false };
    let is_nvidias =
        |name: &str| catalog::by_link_name(name).is_some_and(LibrarySpec::is_from_nvidia);
    let is_for_dependency =
        is_nvidias(link_name) && facts.linked_by_dependencies.iter().any(|name| is_nvidias(name));
    !facts.is_for_development && !facts.has_dependents && !is_for_dependency
}

/// Expects some member of the audited directory to load a library that `--expect` names.
fn expect_loaded(case: &Case<'_>, name: &str) -> SharedExpectation {
    let message = format!("nothing here loads {name}, which is expected");
    SharedExpectation {
        is_met: is_reached(case, name),
        if_unmet: case
            .finding_about(name, &NOT_LOADED, ObjectId::ROOT, message)
            .help_unless_rust(case.subject, KEEP_BY_HAND),
    }
}

/// Expects some artifact of the package to use a library that its build script links.
fn expect_used(case: &Case<'_>, name: &str) -> SharedExpectation {
    let message = format!(
        "{name} is declared, but the linker dropped it from every artifact, as none uses it"
    );
    let finding = case.finding_about(name, &NOT_LOADED, ObjectId::ROOT, message);
    SharedExpectation {
        is_met: counts_as_used(case, name),
        if_unmet: finding.level(Level::Warning),
    }
}

/// Whether the artifact uses a declared library. The driver is always treated as used. A split
/// library is used if its CPU part loads; [`dropped_gpu_part`] checks its GPU part.
fn counts_as_used(case: &Case<'_>, link_name: &str) -> bool {
    if is_reached(case, link_name) {
        return true;
    }
    let Some(spec) = catalog::by_name(link_name) else { return false };
    spec.role == Role::Driver
        || spec.split.as_ref().is_some_and(|split| is_reached(case, split.cpu_part))
}

fn never_loads(case: &Case<'_>, name: &str, why_it_should: &str) -> Finding {
    let artifact = case.process.name_of(ObjectId::ROOT);
    let message = format!("{artifact} never loads {name}, {why_it_should}");
    case.finding_about(name, &NOT_LOADED, ObjectId::ROOT, message)
        .help_unless_rust(case.subject, KEEP_BY_HAND)
}

/// Reports a program that loads only the CPU part of a split library, such as `libtorch_cpu.so`,
/// although the GPU part is installed beside it.
fn dropped_gpu_part(case: &Case<'_>, spec: &LibrarySpec) -> Option<Finding> {
    let split = spec.split.as_ref()?;
    let cpu_part = case.with_stem(split.cpu_part).next()?;
    let dir = case.process.objects[cpu_part].origin();

    let [gpu_file, gpu_dll] = file_names(split.gpu_part);
    let files = case.process.files();
    let is_installed = files.is_file(&dir.join(&gpu_file)) || files.is_file(&dir.join(gpu_dll));
    // Python loads the GPU part itself, when it imports the framework.
    let is_for_python = case.extension.is_some() || case.loading_package().is_some();
    if !is_installed
        || is_for_python
        || case.subject.is_vendors()
        || is_reached(case, split.gpu_part)
    {
        return None;
    }

    let name = spec.name;
    let why = format!("which lies beside lib{}.so, so {name} will report no GPU", split.cpu_part);
    let help = format!(
        "write `link = [{{ name = \"{name}\", keep = true }}]` in [package.metadata.cudalink]"
    );
    let finding = never_loads(case, &gpu_file, &why).level(Level::Warning).help(help);
    Some(finding.help_unless_rust(case.subject, KEEP_BY_HAND))
}

/// Returns the file names, on Linux and on Windows, of an unversioned library with this stem.
fn file_names(stem: &str) -> [String; 2] {
    [false, true].map(|is_dll| catalog::unversioned_name(stem, is_dll))
}

/// Lists the shared libraries that the package's own build script asked for. With
/// `driver = "lazy"`, the driver is left out, because the artifact then has built-in forwarding
/// code and does not link `libcuda`.
fn declared_shared_libraries<'c>(case: &'c Case<'_>) -> Vec<&'c ReceiptEntry> {
    let Some(receipt) = case.subject.own_receipt() else { return Vec::new() };

    let mut shared = Vec::new();
    for entry in &receipt.libraries {
        let is_lazy_driver = receipt.lazy_driver && entry.name == DRIVER.name;
        if !entry.statically && !is_lazy_driver {
            shared.push(entry);
        }
    }
    shared
}

/// Whether the process requests or loads the library that the user calls `name`.
fn is_reached(case: &Case<'_>, name: &str) -> bool {
    let pattern = NamePattern::new(name);

    let requests = case.process.requests.iter();
    let requested = requests.map(|request| (name_of(request.name.as_ref()), request.group));
    let loaded = case.process.objects.iter().map(|object| (name_of(&object.path), object.group));
    requested.chain(loaded).any(|(file_name, group)| {
        pattern.matches(&file_name) && !is_failed_optional_load(case, group)
    })
}

/// Whether `group`, the libraries that one `dlopen` loads, is optional and fails to load.
///
/// Such libraries are treated as never reached. The libraries of a required `dlopen` that fails are
/// treated as reached, because another rule already reports that failure as an error.
fn is_failed_optional_load(case: &Case<'_>, group: GroupId) -> bool {
    case.severity(group) != Level::Error && case.faults().any(|fault| fault.group == group)
}

/// A library as `--expect` names it: by a [`TypedName`] such as `nvinfer`, or by a glob.
#[derive(Debug)]
struct NamePattern<'a> {
    text: &'a str,
    typed: TypedName<'a>,
    /// The text as a glob, or `None` if it is not a valid glob. Such a text may still match as a
    /// file name.
    glob: Option<Pattern>,
}

impl<'a> NamePattern<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, typed: TypedName::new(text), glob: Pattern::new(text).ok() }
    }

    fn matches(&self, file_name: &str) -> bool {
        self.typed.matches(file_name)
            || self.glob.as_ref().is_some_and(|glob| glob.matches(file_name))
    }

    /// Whether the pattern names a library of the catalog, one of its files, or its GPU part.
    fn refers_to(&self, spec: &LibrarySpec) -> bool {
        if self.typed.library() == Some(spec) || catalog::family_of(self.text) == Some(spec) {
            return true;
        }
        let Some(split) = &spec.split else { return false };
        file_names(split.gpu_part).iter().any(|file_name| self.matches(file_name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_may_be_named_in_several_ways() {
        for text in
            ["libnvinfer.so.10", "libnvinfer.so", "libnvinfer", "nvinfer", "tensorrt", "*infer.*"]
        {
            assert!(NamePattern::new(text).matches("libnvinfer.so.10"), "{text}");
            assert!(!NamePattern::new(text).matches("libnvinfer_plugin.so.10"), "{text}");
        }
        assert!(!NamePattern::new("libnvinfer.so.1").matches("libnvinfer.so.10"));
    }

    #[test]
    fn a_name_that_only_contains_a_frameworks_name_is_another_library() {
        let torch = catalog::by_name("torch").unwrap();

        for text in ["torch", "pytorch", "libtorch.so", "libtorch_cuda.so", "torch_cuda", "*_cuda*"]
        {
            assert!(NamePattern::new(text).refers_to(torch), "{text}");
        }
        for text in ["libtorchvision.so", "libmy_torch_ops.so", "cudnn"] {
            assert!(!NamePattern::new(text).refers_to(torch), "{text}");
        }
    }
}
