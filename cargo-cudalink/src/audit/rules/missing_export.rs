//! Symbols that `--require-symbol` demands.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::Finding;
use crate::loader::ObjectId;

pub static RULE: Rule = Rule::together(&[&MISSING_EXPORT], check);

pub static MISSING_EXPORT: Code = Code {
    number: 12,
    name: "missing-export",
    level: "error",
    summary: "A required symbol is not exported.",
    explanation: "`--require-symbol` names a symbol that the artifact must define in its dynamic \
        symbol table.",
    fix: "Mark the function `#[unsafe(no_mangle)] pub extern \"C\"`, and check that the feature \
        which has it is on.",
};

fn check(cases: &[&Case<'_>]) -> Vec<Finding> {
    // A library is the likelier place for an export, so the finding names one if there is one.
    let case = cases.iter().find(|case| !case.process.root().is_executable()).unwrap_or(&cases[0]);

    let mut findings = Vec::new();
    for symbol in &case.subject.policy.require_symbols {
        if !cases.iter().flat_map(|case| case.members()).any(|object| object.exports(symbol)) {
            let message =
                format!("{} does not export {symbol}", case.process.name_of(ObjectId::ROOT));
            findings.push(case.finding_about(symbol, &MISSING_EXPORT, ObjectId::ROOT, message));
        }
    }
    findings
}
