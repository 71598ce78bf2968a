//! `mixed-versions`.

use crate::audit::{Case, Finding, cudnn};
use crate::helper::catalog::Abi;
use crate::loader::ObjectId;
use crate::text::some_of;

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let Some(front) = case.with_stem("cudnn").next() else { return Vec::new() };
    parts(case, front).into_iter().chain(toolkit(case, front)).collect()
}

fn parts(case: &Case<'_>, front: ObjectId) -> Option<Finding> {
    let abi = case.own_name(front)?.abi();
    let files = case.process.object_ids().filter(|index| {
        case.own_name(*index).is_some_and(|name| cudnn::is_cudnn(name) && name.abi() == abi)
    });
    let dated: Vec<_> =
        files.filter_map(|index| Some((index, cudnn::release(case, index)?))).collect();
    let &(first, release) = dated.first()?;
    // The front library's content does not tell its patch level, so each file is compared with all.
    let differs = |own: &cudalink_build::Version| {
        let before = dated.iter().take_while(|(_, other)| other != own);
        before
            .into_iter()
            .any(|(_, other)| other.parts().iter().zip(own.parts()).any(|(a, b)| a != b))
    };
    let strays: Vec<_> = dated.iter().filter(|(_, own)| differs(own)).collect();
    let &&(stray, other) = strays.first()?;
    let names = some_of(strays.iter().map(|(index, _)| case.process.name_of(*index)), 3);
    let message = format!("cuDNN {release} loads parts of cuDNN {other}: {names}");
    let locations = [(first, release), (stray, other)]
        .map(|(index, release)| format!("{} is {release}", case.display_path(index)));
    Some(
        case.finding(&super::MIXED_VERSIONS, stray, &case.process.name_of(stray), message)
            .notes(locations),
    )
}

fn toolkit(case: &Case<'_>, front: ObjectId) -> Option<Finding> {
    let process = &case.process;
    // What cuDNN opens by itself is of its own major, and says nothing of the program's.
    let is_programs = |index: &ObjectId| !process.chain(*index).contains(&front);
    let numbered = |index: ObjectId| {
        let name = case.own_name(index)?;
        matches!(name.family()?.abi, Abi::SameAsCuda).then_some((index, name.abi()?))
    };
    let mut majors: Vec<(ObjectId, u32)> = case.with_stem("cudart").filter_map(numbered).collect();
    if majors.is_empty() {
        majors = process.object_ids().filter(is_programs).filter_map(numbered).collect();
    }
    let &(other, major) = majors.first()?;
    let built_for = case
        .cudnn_major()
        .filter(|built_for| majors.iter().all(|(_, major)| major != built_for))?;
    let message = format!(
        "cuDNN is built for CUDA {built_for}, and loads with {} of CUDA {major}",
        process.name_of(other)
    );
    let finding = case.finding(&super::MIXED_VERSIONS, front, &process.name_of(front), message);
    let help = format!(
        "use the cuDNN for CUDA {major} (`nvidia-cudnn-cu{major}`); `cudalink_build::setup()` chooses a matching pair"
    );
    Some(finding.note(format!("cuDNN is {}", case.display_path(front))).help(help))
}
