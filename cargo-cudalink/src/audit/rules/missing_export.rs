//! Checks that some artifact exports each symbol that `--require-symbol` names.

use super::rule::{Rule, SharedExpectation};
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::loader::ObjectId;

pub static RULE: Rule =
    Rule::without_check(&[&MISSING_EXPORT]).with_shared_expectations(shared_expectations);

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

fn shared_expectations(case: &Case<'_>) -> Vec<SharedExpectation> {
    let symbols = &case.subject.policy.require_symbols;
    symbols.iter().map(|symbol| expect_export(case, symbol)).collect()
}

fn expect_export(case: &Case<'_>, symbol: &str) -> SharedExpectation {
    let message = format!("{} does not export {symbol}", case.process.name_of(ObjectId::ROOT));
    SharedExpectation {
        is_met: case.members().any(|object| object.exports(symbol)),
        if_unmet: case
            .finding_about(symbol, &MISSING_EXPORT, ObjectId::ROOT, message)
            .help_unless_rust(
                case.subject,
                "define it, and do not hide it with `-fvisibility` or a version script",
            ),
    }
}
