//! `env`.

use crate::prelude::*;

const ODD: &str = "it's a \"$(venv)\" \\ é";

fn round_trips(format: &str, shell: &[&str], script: &str) {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.with_callers_path().with("VIRTUAL_ENV", sandbox.venv(ODD, &[CUDART_12]));
    sandbox.write("settings.ps1", sandbox.cudalink(&["env", "--format", format]).ok().stdout);
    let printed = sandbox.command(shell[0]).args(&shell[1..]).arg(script).run().ok().stdout;
    assert_eq!(printed.trim_end(), text(&sandbox.path(ODD).join(SITE)));
}

#[test]
fn fish_and_powershell_read_back_what_was_written() {
    let bin = conda(&["fish", "powershell"]).join("bin");
    round_trips(
        "fish",
        &[text(&bin.join("fish")), "-c"],
        "source settings.ps1; printenv CUDALINK_ROOT",
    );
    let dotnet = format!("DOTNET_ROOT={}", text(&bin.join("../lib/dotnet")));
    round_trips(
        "powershell",
        &[
            "env",
            &dotnet,
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
            "POWERSHELL_TELEMETRY_OPTOUT=1",
            "POWERSHELL_UPDATECHECK=Off",
            text(&bin.join("pwsh")),
            "-c",
        ],
        ". ./settings.ps1; printenv CUDALINK_ROOT",
    );
}
