//! Real shells complete `cargo cudalink`. Bash is in the offline tier.

use crate::prelude::*;

fn with_script(shell: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_callers_path();
    sandbox.write("script.ps1", sandbox.cudalink(&["completions", shell]).ok().stdout);
    sandbox
}

#[test]
fn fish() {
    let fish = conda(&["fish", "powershell"]).join("bin/fish");
    let complete = |line: &str| {
        let script = format!("source script.ps1; complete -C '{line}'");
        with_script("fish").command(&fish).args(["-c", &script]).run().ok()
    };

    complete("cargo cudalink au").prints("audit");
    complete("cargo cudalink audit --port").prints("--portable");
    complete("cargo build --port").never_says("--portable");
}

#[test]
fn powershell() {
    let environment = conda(&["fish", "powershell"]);
    let script = ". ./script.ps1
        foreach ($line in 'cargo cudalink au', 'cargo cudalink audit --port') {
            (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText
        }";

    let sandbox = with_script("powershell");
    let mut shell = sandbox.command(environment.join("bin/pwsh"));
    shell.env("DOTNET_ROOT", environment.join("lib/dotnet"));
    shell.envs([
        ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
    ]);
    shell.env("POWERSHELL_UPDATECHECK", "Off");
    shell.args(["-c", script]).run().ok().prints("audit").prints("--portable");
}

/// These two complete only at a terminal. So zsh's `zpty` types a line, Tab and Enter, and a stand-in
/// for cargo prints what the line has become.
#[test]
fn zsh_and_elvish() {
    let bin = conda(&["zsh", "elvish"]).join("bin");
    let typist = r#"zmodload zsh/zpty
        zpty shell "stty rows 40 cols 200; $1"
        zpty -w shell "$2"$'\t'
        zpty -r shell screen "*ran*end*"
        print -r -- $screen"#;

    for (shell, start) in [("zsh", "ZDOTDIR=. zsh -d"), ("elvish", "elvish -rc script.ps1")] {
        let sandbox = with_script(shell).with_on_path(&bin).with("TERM", "xterm");
        sandbox.write(".zshrc", "autoload compinit; compinit -u -D; source ./script.ps1");
        sandbox.script("stand-in/cargo", "echo ran $* end");
        let sandbox = sandbox.with_on_path(&sandbox.path("stand-in"));
        let complete = |line: &str| {
            let arguments = ["60", "zsh", "-fc", typist, "-", start, line];
            sandbox.command("timeout").args(arguments).run().ok()
        };

        complete("cargo cudalink au").prints("ran cudalink audit end");
        complete("cargo cudalink audit --port").prints("ran cudalink audit --portable end");
        complete("cargo build --port").prints("ran build --port end");
    }
}
