//! The schema of the manifest's table accepts what the product accepts, and refuses its mistakes.

use crate::prelude::*;

/// Prints `valid` or `invalid` for the package's table.
const VALIDATE: &str = "import json, sys, tomllib, jsonschema
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
table = tomllib.load(open('Cargo.toml', 'rb'))['package']['metadata']['cudalink']
print('valid' if jsonschema.Draft7Validator(schema).is_valid(table) else 'invalid')";

const RIGHT: &[&str] = &[
    "",
    "cuda-version = 12.10\nmin-driver = 550\ngpus = [80, 8.6, 'sm_90']\noptional = true",
    "link = 'cudart'\nload = ['nvrtc', 'cudnn >=9.1']\ndriver = 'lazy'\nrpath = 'pinned'",
    "link = [{ name = 'cublas', version = 12, static = true, keep = true }]",
    "link = { name = 'cudart' }\ntools = ['nvcc', 'headers']\nrun-time-files = 'libdevice'",
    "rpath = ['$ORIGIN/../lib', '/opt/lib']",
    "rpath = '$ORIGIN'",
    "kernels = { sources = 'a.cu', context = 'cpu', output = 'ptx', device-link = false }",
    "kernels = { sources = ['*.cu'], defines = { A = 1 }, cpu-flags = '-O1' }",
    "kernels = { sources = 'a.cu', defines = ['A=1', 'B'] }",
    "audit = { deny = 'warnings', glibc = 2.28, cxx-abi = 'cxx11', gpu = 90, portable = true }",
    "audit.allow = [{ code = 'missing-library', name = 'libmpi*', reason = 'a plug-in' }]",
];

const WRONG: &[&str] = &[
    "lnik = 'cudart'",
    "optional = 'yes'",
    "cuda-version = true",
    "link = [{ version = 12 }]",
    "link = [{ name = 'cudart', statik = true }]",
    "driver = 'lasy'",
    "rpath = 'whel'",
    "tools = 'nvc'",
    "run-time-files = ['nvcc']",
    "kernels = { sources = 'a.cu', context = 'gpu' }",
    "kernels = { sources = 'a.cu', output = 'cubin' }",
    "kernels = { sources = 'a.cu', flag = '-O1' }",
    "audit.deny = 'errors'",
    "audit.cxx-abi = 'new'",
    "audit.portabel = true",
    "audit.allow = ['missing-library']",
    "audit.allow = [{ code = 'missing-library' }]",
    "audit.allow = [{ code = 'missing', reason = 'a plug-in' }]",
];

#[test]
fn the_schema_and_the_product_agree() {
    let tools = wheel_with_dependencies("jsonschema==4.*");
    let project = Sandbox::new().with_callers_path().project("", "empty");
    project.sandbox.cc().program("app/program", MAIN, &[]);

    for (tables, expected) in [(RIGHT, "valid\n"), (WRONG, "invalid\n")] {
        for table in tables {
            project.set_table(table);
            let mut python = project.with("PYTHONPATH", &tools).command("python3");
            python.args(["-c", VALIDATE]).arg(checkout().join("docs/manifest.schema.json"));
            assert_eq!(python.run().ok().stdout, expected, "{table}");

            let runs = [project.cudalink(&["doctor"]), project.cudalink(&["audit", "program"])];
            let is_refused = runs.iter().any(|run| run.code == Some(2));
            assert_eq!(is_refused, expected == "invalid\n", "{table}\n{}\n{}", runs[0], runs[1]);
        }
    }
}
