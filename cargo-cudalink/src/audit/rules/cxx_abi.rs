//! Checks that C++ symbols use the `std::string` ABI that `--cxx-abi` names. libstdc++ has
//! [two such ABIs](https://gcc.gnu.org/onlinedocs/libstdc++/manual/using_dual_abi.html).

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::contents::cxx::{Census, StringAbi, demangle};
use crate::audit::finding::{Finding, Level};
use crate::audit::vendor::is_from_nvidia;
use crate::loader::{Object, ObjectId};
use crate::util::text::some_of;
use anyhow::{Result, ensure};
use itertools::Itertools;

pub static RULE: Rule = Rule::new(&[&CXX_ABI], check);

pub static CXX_ABI: Code = Code {
    number: 14,
    name: "cxx-abi",
    level: "error",
    summary: "C++ symbols use the wrong `std::string` ABI.",
    explanation: "`--cxx-abi` counts the distinct symbols that involve `std::string` or \
        `std::list`, in the namespaces of `--cxx-namespace`, using the full symbol table where \
        there is one. If the artifact has none in those namespaces, the libraries that it loads \
        are counted. `--cxx-min-symbols` keeps the check from passing on nothing.",
    fix: "Build every part with the same `-D_GLIBCXX_USE_CXX11_ABI`.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let policy = &case.subject.policy;
    let Some(abi) = policy.cxx_abi else {
        ensure!(
            policy.cxx_namespaces.is_empty() && policy.cxx_min_symbols.is_none(),
            "--cxx-namespace and --cxx-min-symbols need --cxx-abi"
        );
        return Ok(Vec::new());
    };
    ensure!(
        case.process.root().elf().is_some(),
        "cannot check --cxx-abi of {}: only libstdc++ has two ABIs",
        case.display_path(ObjectId::ROOT)
    );
    Ok(vec![check_abi(case, abi)])
}

/// Returns an error finding if a symbol uses the other ABI, or if too few symbols use `abi`.
/// Otherwise returns a note with the number of symbols of each ABI.
fn check_abi(case: &Case<'_>, abi: StringAbi) -> Finding {
    let (census, summary) = count_symbols(case);
    let (right, wrong) = match abi {
        StringAbi::Cxx11 => (census.cxx11, census.pre_cxx11),
        // An `[abi:cxx11]` tag shows the new ABI too, so such a symbol is also wrong.
        StringAbi::PreCxx11 => (census.pre_cxx11, &census.cxx11 | &census.tagged),
    };

    if !wrong.is_empty() {
        let message = format!("{summary}, and only {} is allowed", abi.name());
        let examples = some_of(wrong.into_iter().sorted_unstable().map(demangle), 2);
        return case
            .finding(&CXX_ABI, ObjectId::ROOT, message)
            .note(format!("of the other ABI: {examples}"))
            .help(format!("compile every part with {}", abi.flag()));
    }

    if let Some(minimum) = case.subject.policy.cxx_min_symbols
        && right.len() < minimum
    {
        let message = format!("{summary}, fewer than the {minimum} required");
        return case
            .finding(&CXX_ABI, ObjectId::ROOT, message)
            .help("check the file and the namespaces, or lower --cxx-min-symbols");
    }

    case.finding(&CXX_ABI, ObjectId::ROOT, summary).level(Level::Note).help("")
}

/// Collects the symbols of each ABI. Also returns a sentence such as "app has 3 cxx11 and 0
/// pre-cxx11 symbols".
fn count_symbols<'c>(case: &'c Case<'_>) -> (Census<'c>, String) {
    let namespaces = &case.subject.policy.cxx_namespaces;
    let mut census = Census::new(namespaces);
    let mut counted_files = case.process.name_of(ObjectId::ROOT).into_owned();

    // Count the artifact and the libraries shipped with it, but not NVIDIA's, which use both ABIs.
    census.add(case.process.root());
    for library in case.members().skip(1).filter(|library| !has_nvidias_soname(library)) {
        census.add(library);
    }

    // If those files have no symbol in the namespaces of `--cxx-namespace`, the user must mean some
    // other loaded library. So count all loaded libraries.
    if census.cxx11.is_empty() && census.pre_cxx11.is_empty() && !namespaces.is_empty() {
        for library in case.process.libraries() {
            census.add(&library.object);
        }
        counted_files += " with its libraries";
    }

    let (new, old) = (census.cxx11.len(), census.pre_cxx11.len());
    let mut sentence = format!("{counted_files} has {new} cxx11 and {old} pre-cxx11 symbols");
    if !namespaces.is_empty() {
        sentence += &format!(" in {}", namespaces.join(", "));
    }
    (census, sentence)
}

fn has_nvidias_soname(object: &Object) -> bool {
    object.soname.as_ref().and_then(|name| name.to_str()).is_some_and(is_from_nvidia)
}
