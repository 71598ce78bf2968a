//! `env`.

use crate::prelude::*;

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
