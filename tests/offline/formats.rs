//! The output formats, and the files that are generated from the code.

use crate::prelude::*;

const HOSTILE: &str = "lib\n::error::forged\u{1b}[2J\u{9b}|%0A.so";

fn broken(sandbox: &Sandbox, name: &str) {
    let library = sandbox.cc().program(
        "gone/libx.so",
        "",
        &["-shared", "-Xlinker", "-soname", "-Xlinker", name],
    );
    sandbox.cc().program("app", MAIN, &[text(&library)]);
}

fn audit(sandbox: &Sandbox, format: &str) -> Run {
    sandbox.cudalink(&["audit", "app", "--message-format", format]).exits(1)
}

/// Fails if a committed file is not what the code makes. `CUDALINK_BLESS=1` writes it anew.
#[track_caller]
fn assert_generated(name: &str, content: &str) {
    if std::env::var_os("CUDALINK_BLESS").is_some() {
        write(&checkout().join(name), content);
    }
    assert!(
        fs::read_to_string(checkout().join(name)).unwrap_or_default() == content,
        "{name} is out of date; run the tests with CUDALINK_BLESS=1"
    );
}

#[test]
fn each_format_reports_the_finding() {
    let sandbox = Sandbox::new();
    broken(&sandbox, "libx.so.1");
    let message = "app needs libx.so.1 and will not find it";
    audit(&sandbox, "human")
        .says(format!("error[missing-library]: {message}\n  --> app\n   = note: searched"))
        .says("failed: app")
        .never_says("\u{1b}");
    audit(&sandbox, "short").says(format!("app: error[missing-library]: {message}\nfailed"));
    sandbox.cudalink(&["audit", "app", "--color", "always"]).says("\u{1b}[");
    sandbox
        .cudalink(&["tree", "app"])
        .exits(1)
        .says("libx.so.1 not found")
        .says("tried /etc/ld.so.cache")
        .never_says("libc.so");
    sandbox.cudalink(&["tree", "-v", "/bin/true"]).ok().says("libc.so.6 => ").says("[ld.so.cache]");

    let json = audit(&sandbox, "json").json();
    let library = json["artifacts"][0]["libraries"]
        .as_array()
        .unwrap()
        .iter()
        .find(|library| library["name"] == "libx.so.1")
        .unwrap();
    let app = text(&sandbox.path("app")).to_owned();
    assert_eq!(
        *library,
        serde_json::json!({ "name": "libx.so.1", "path": null, "via": null, "requested_by": app, "dlopen": false })
    );
    assert_eq!(
        (&json["schema"], &json["artifacts"][0]["findings"][0]["message"]),
        (&1.into(), &message.into())
    );

    let summary = sandbox.write("summary.md", "earlier\n");
    audit(&sandbox.with("GITHUB_STEP_SUMMARY", &summary), "github")
        .says(format!("::error file=app,title=cudalink%3A missing-library::{message}%0A"));
    let summary = fs::read_to_string(summary).unwrap();
    assert!(
        summary.starts_with("earlier\n### cudalink audit failed") && summary.contains(message),
        "{summary}"
    );

    let run = &audit(&sandbox, "sarif").json()["runs"][0];
    let result = &run["results"][0];
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        result["ruleId"]
    );
    assert_eq!((&result["ruleId"], &result["level"]), (&"missing-library".into(), &"error".into()));
}

#[test]
fn a_hostile_name_stays_text() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.with("GITHUB_STEP_SUMMARY", sandbox.path("summary.md"));
    broken(&sandbox, HOSTILE);
    let mut outputs = ["human", "short", "json", "github", "sarif"]
        .map(|format| audit(&sandbox, format).all())
        .to_vec();
    outputs.extend(
        [sandbox.cudalink(&["tree", "app"]), sandbox.cudalink(&["audit", HOSTILE])]
            .map(|run| run.all()),
    );
    outputs.push(fs::read_to_string(sandbox.path("summary.md")).unwrap());
    for output in outputs {
        assert!(output.contains("forged") && !output.contains(['\u{1b}', '\u{9b}']), "{output}");
        assert!(!output.lines().any(|line| line.trim_start().starts_with("::error::")), "{output}");
    }
    audit(&sandbox, "github").says("%250A");
    assert_eq!(audit(&sandbox, "json").json()["artifacts"][0]["findings"][0]["name"], HOSTILE);
}

#[test]
fn explain_and_completions() {
    let sandbox = Sandbox::new();
    sandbox.cudalink(&["explain"]).ok().says("missing-dlopen").says("bundled-driver");
    sandbox.cudalink(&["cudalink", "explain", "stub-library"]).ok().says("error 34").says("Fix: ");
    sandbox.cudalink(&["explain", "stub-libary"]).exits(2).says("did you mean `stub-library`?");
    assert_eq!(
        sandbox.cudalink(&["explain", "cxx-abi", "--message-format=json"]).json()["rules"][0]["code"],
        "cxx-abi"
    );
    let script = sandbox.write(
        "completions.bash",
        sandbox.cudalink(&["completions", "bash"]).ok().says("--cxx-namespace").stdout,
    );
    sandbox.command("bash").arg("-n").arg(script).run().ok();
}

#[test]
fn generated_docs_are_current() {
    let sandbox = Sandbox::new();
    assert_generated("docs/findings.md", &sandbox.cudalink(&["explain", "--markdown"]).ok().stdout);
    assert_generated(
        "docs/audit.schema.json",
        &sandbox.cudalink(&["explain", "--schema"]).ok().stdout,
    );
}
