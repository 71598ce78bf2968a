//! `cxx-abi`.

use crate::audit::contents::cxx::{Abi, Census, demangle};
use crate::audit::{Case, Finding, Level};
use crate::helper::catalog::FileName;
use crate::loader::{Object, ObjectId};
use crate::text::some_of;
use anyhow::{Result, ensure};

pub fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let (process, policy) = (&case.process, &case.subject.policy);
    let Some(abi) = policy.cxx_abi else {
        ensure!(
            policy.cxx_namespace.is_empty() && policy.cxx_min_symbols.is_none(),
            "--cxx-namespace and --cxx-min-symbols need --cxx-abi"
        );
        return Ok(Vec::new());
    };
    ensure!(
        process.root().elf().is_some(),
        "cannot check --cxx-abi of {}: only libstdc++ has two ABIs",
        case.display_path(ObjectId::ROOT)
    );
    let mut counted = Census::default();
    // NVIDIA's libraries have symbols of both ABIs.
    let is_from_nvidia = |object: &Object| {
        object
            .soname
            .as_ref()
            .and_then(|name| FileName::parse(name.to_str()?)?.family())
            .is_some_and(|spec| spec.is_from_nvidia())
    };
    case.members()
        .enumerate()
        .filter(|(at, object)| *at == 0 || !is_from_nvidia(object))
        .map(|(_, object)| object)
        .for_each(|object| counted.add(object, &policy.cxx_namespace));
    let mut subject = process.name_of(ObjectId::ROOT).into_owned();
    if counted.new.is_empty() && counted.old.is_empty() && !policy.cxx_namespace.is_empty() {
        process.objects[1..]
            .iter()
            .for_each(|loaded| counted.add(&loaded.object, &policy.cxx_namespace));
        subject += " with its libraries";
    }
    let scope = if policy.cxx_namespace.is_empty() {
        String::new()
    } else {
        format!(" in {}", policy.cxx_namespace.join(", "))
    };
    let counts = format!(
        "{subject} has {} cxx11 and {} pre-cxx11 symbols{scope}",
        counted.new.len(),
        counted.old.len()
    );
    let (right, wrong) = if abi == Abi::Cxx11 {
        (counted.new, counted.old)
    } else {
        (counted.old, &counted.new | &counted.tagged)
    };
    let finding = |message| {
        case.finding(&super::CXX_ABI, ObjectId::ROOT, &process.name_of(ObjectId::ROOT), message)
    };
    let least = policy.cxx_min_symbols.unwrap_or(0);
    let mut wrong = Vec::from_iter(wrong);
    wrong.sort_unstable();
    Ok(vec![if !wrong.is_empty() {
        finding(format!("{counts}, and only {} is allowed", abi.name()))
            .note(format!("of the other ABI: {}", some_of(wrong.into_iter().map(demangle), 2)))
            .help(format!("compile every part with {}", abi.flag()))
    } else if right.len() < least {
        finding(format!("{counts}, fewer than the {least} required"))
            .help("check the file and the namespaces, or lower --cxx-min-symbols")
    } else {
        finding(counts).level(Level::Note).help("")
    }])
}
