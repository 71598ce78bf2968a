//! Reports an audit in which nothing uses CUDA, although the user expects it to. This runs after
//! the other rules, because one artifact with CUDA is enough.

use super::gpu::NO_GPU_CODE;
use super::rule::Rule;
use crate::audit::code::Code;
use crate::audit::examine::Examined;
use crate::audit::finding::{Finding, Level};
use crate::audit::policy::Policy;
use crate::helper::util::files::name_of;
use crate::helper::util::text::shell_word;
use crate::project::cargo::CudaFeature;

pub static RULE: Rule = Rule::without_check(&[&NO_CUDA]);

pub static NO_CUDA: Code = Code {
    number: 33,
    name: "no-cuda",
    level: "warning; an error with `CUDALINK_REQUIRE=1`",
    summary: "Nothing that was audited uses CUDA.",
    explanation: "A build for the CPU loads everywhere, so its audit proves nothing about CUDA. \
        The finding is given if the project has CUDA behind a feature, or if GPUs are named. A \
        file uses CUDA if it links or opens one of NVIDIA's libraries, or has GPU code.",
    fix: "Build with the feature that turns CUDA on. If the build is meant for the CPU, allow the \
        finding.",
};

/// Adds the finding to the first artifact whose policy expects CUDA, if no artifact uses it.
pub fn check(examined: &mut [Examined<'_>]) {
    let Some(first) = examined.iter().position(|file| expects_cuda(&file.subject.policy)) else {
        return;
    };
    // A library that is missing may be the one that uses CUDA.
    if examined.iter().any(|file| !file.loads() || file.cuda_use.is_used()) {
        return;
    }

    // Kernels that were built for the CPU have a finding of their own, which names the cause.
    let mut findings = examined.iter().flat_map(|file| &file.artifact.findings);
    if findings.any(|finding| finding.code == &NO_GPU_CODE) {
        return;
    }

    let subject = examined[first].subject;
    let (name, policy) = (name_of(&subject.path), &subject.policy);
    let what = match examined.len() {
        1 => format!("{name} does not use CUDA"),
        _ => "nothing that was audited uses CUDA".to_owned(),
    };
    let (message, help) = match &policy.cuda_feature {
        Some(CudaFeature { name, is_on: false }) => (
            format!("{what}, which the project has behind the feature `{name}`"),
            format!("build with `--features {}`, or pass `--allow no-cuda`", shell_word(name)),
        ),
        Some(CudaFeature { name, is_on: true }) => (
            format!("{what}, although the feature `{name}` is on"),
            "check that the build found CUDA, and that the program calls it".to_owned(),
        ),
        None => (
            format!("{what}, so there is nothing to run on the GPUs that are named"),
            "audit the build that has CUDA, or pass `--allow no-cuda`".to_owned(),
        ),
    };

    let artifact = &mut examined[first].artifact;
    let level = if policy.requires_cuda { Level::Error } else { Level::Warning };
    let finding = Finding::about_file(&NO_CUDA, &name, artifact.path.as_ref(), message);
    artifact.findings.push(finding.level(level).help(help));
}

fn expects_cuda(policy: &Policy) -> bool {
    policy.cuda_feature.is_some() || !policy.target.gpus.is_empty()
}
