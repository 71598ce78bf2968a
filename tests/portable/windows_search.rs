//! What only the search on Windows has to allow for.

use crate::prelude::*;

#[test]
fn pythons_own_and_its_users_packages_are_found_despite_the_stores_placeholder() {
    let sandbox = for_windows();
    program_in(&sandbox.path("WindowsApps"), "python3");
    program_in(&sandbox.path("interpreter"), "python");
    sandbox.write("interpreter/python3.dll", "");
    sandbox.write("interpreter/python312.dll", "");

    let sandbox = sandbox
        .with_on_path(&sandbox.path("WindowsApps"))
        .with_on_path(&sandbox.path("interpreter"))
        .with("PYTHONNOUSERSITE", "")
        .with("APPDATA", sandbox.path("Roaming"));

    install_runtime(&sandbox, "Roaming/Python/Python311/site-packages");
    sandbox.cudalink(&["doctor", "cudart"]).exits(1);
    for site in ["interpreter/Lib/site-packages", "Roaming/Python/Python312/site-packages"] {
        install_runtime(&sandbox, site);
        assert_eq!(chosen(&sandbox), sandbox.path(site));
    }
}

#[test]
fn cargos_env_table_yields_to_a_variable_in_any_case() {
    let sandbox = for_windows();
    install_runtime(&sandbox, "site");
    sandbox.write(".cargo/config.toml", "[env]\nCUDALINK_ROOT = 'absent'");

    sandbox.cudalink(&["doctor", "cudart"]).refuses(2, "it does not exist");
    let with_variable = sandbox.with("cudalink_root", sandbox.path("site"));
    assert_eq!(chosen(&with_variable), sandbox.path("site"));
}

#[test]
fn this_machines_cxx_runtime_is_not_taken_to_be_everywhere() {
    let sandbox = Sandbox::new();
    let app = sandbox.write("app.exe", exe(&["vcruntime140.dll"]));
    sandbox.audit(&app, &[]).is_clean().has("note[not-checked]", "vcruntime140.dll");
}
