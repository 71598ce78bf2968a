//! SARIF 2.1.0, for code scanning.

use super::github::in_checkout;
use crate::audit::{Artifact, Finding, Report, rules};
use crate::helper::text::{join, printable};
use serde_json::{Value, json};

pub fn log(report: &Report) -> Value {
    let rule = |rule: &crate::audit::Code| {
        json!({
            "id": rule.name,
            "shortDescription": { "text": rule.summary },
            "fullDescription": { "text": rule.explanation },
            "help": { "text": rule.fix },
        })
    };
    let reported = report.findings().map(|(artifact, finding)| result(artifact, finding));
    let allowed = report.artifacts.iter().flat_map(|artifact| {
        artifact.allowed.iter().map(move |allowed| {
            let mut result = result(artifact, &allowed.finding);
            result["suppressions"] =
                json!([{ "kind": "external", "justification": allowed.reason }]);
            result
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "cudalink",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules::all_codes().into_iter().map(rule).collect::<Vec<_>>(),
            } },
            "results": reported.chain(allowed).collect::<Vec<_>>(),
        }],
    })
}

/// A built file is not in the repository, so a result points at the manifest where there is one.
fn result(artifact: &Artifact, finding: &Finding) -> Value {
    let file = in_checkout(artifact.manifest.as_deref().unwrap_or(artifact.path.as_ref()));
    json!({
        "ruleId": finding.code.name,
        "ruleIndex": finding.code.number,
        "level": finding.level.name(),
        "message": { "text": join(finding.lines().iter().map(|line| printable(line)), "\n") },
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri(&file) }, "region": { "startLine": 1 } } }],
    })
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let scheme = if std::path::Path::new(path).is_absolute() {
        if path.starts_with('/') { "file://" } else { "file:///" }
    } else {
        ""
    };
    format!("{scheme}{}", path.bytes().map(encode).collect::<String>())
}
