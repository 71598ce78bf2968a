//! Checks the ONNX Runtime that the caller's `ORT_DYLIB_PATH` names.
//!
//! The verdict ignores the variable, but ort does not when the program starts from this shell. The
//! runtime that people have at hand is often the one for the CPU.

use super::libraries::MISSING_DLOPEN;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::finding::{Finding, Level};
use crate::audit::installed_driver::is_on_this_machine;
use crate::helper::catalog::unversioned_name;
use crate::helper::util::files::dir_of;
use crate::loader::ObjectId;
use crate::project::clients::{ORT_CUDA_PROVIDER, ORT_RUNTIME_VARIABLE};
use crate::util::text::display_path;
use anyhow::Result;
use std::path::PathBuf;

pub static RULE: Rule = Rule::new(&[], check);

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let Some(value) = std::env::var_os(ORT_RUNTIME_VARIABLE) else { return Ok(Vec::new()) };
    let clients = case.clients();
    if !is_on_this_machine(case)
        || !clients.opens_onnx_runtime()
        || clients.uses_plug_in(ORT_CUDA_PROVIDER) != Some(true)
    {
        return Ok(Vec::new());
    }

    // ort takes a relative path from the program's directory, and failing that lets the loader search.
    let files = case.process.files();
    let beside_program = case.process.objects[ObjectId::ROOT].origin().join(&value);
    let runtime: Option<PathBuf> = if files.is_file(&beside_program) {
        Some(beside_program)
    } else {
        case.process.peek(ObjectId::ROOT, &value)
    };
    let Some(runtime) = runtime else { return Ok(Vec::new()) };

    let provider = unversioned_name(ORT_CUDA_PROVIDER, case.process.root().pe().is_some());
    if files.is_file(&dir_of(&runtime).join(&provider)) {
        return Ok(Vec::new());
    }
    let message = format!(
        "this shell's {ORT_RUNTIME_VARIABLE} names {}, which has no CUDA provider",
        display_path(&runtime)
    );
    let finding = case
        .finding_about(&provider, &MISSING_DLOPEN, ObjectId::ROOT, message)
        .level(Level::Warning)
        .note(format!("{provider} is not beside it, so the program would use the CPU"))
        .help(format!("unset {ORT_RUNTIME_VARIABLE}, or name the runtime of `onnxruntime-gpu`"));
    Ok(vec![finding])
}
