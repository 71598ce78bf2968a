//! The output formats, and the files that are generated from the code.

use crate::prelude::*;

#[test]
fn json_and_sarif_are_valid() {
    let sandbox = Sandbox::new();
    app_that_lacks(&sandbox, "lib x.so");
    let tools = wheel_with_dependencies("jsonschema==4.*");
    let downloader = Project::bare(&sandbox, "schema", "[dependencies]\nserde-sarif = \"=0.8.0\"");
    downloader.write("src/lib.rs", "");
    let metadata = downloader.cargo(&["metadata", "--format-version=1"]).ok().json();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "serde-sarif")
        .unwrap();
    let sarif_schema =
        Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json");
    let app = sandbox.path("app");
    for (format, schema) in
        [("json", checkout().join("docs/audit.schema.json")), ("sarif", sarif_schema)]
    {
        let flags = [
            "audit",
            text(&app),
            "--expect=liby.so",
            "--allow=not-loaded",
            "--message-format",
            format,
        ];
        let output = sandbox.write("output.json", sandbox.cudalink(&flags).exits(1).stdout);
        let check = "import json, sys, jsonschema; jsonschema.validate(*(json.load(open(name)) for name in sys.argv[1:]))";
        sandbox
            .with_callers_path()
            .with("PYTHONPATH", &tools)
            .command("python3")
            .args(["-c", check])
            .args([output, schema])
            .run()
            .ok();
    }
}
