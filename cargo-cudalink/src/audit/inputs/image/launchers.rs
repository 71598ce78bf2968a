//! Following a *launcher*: a program such as `tini` or `env`, which runs the command in its
//! arguments.

use super::programs::ProgramKind;
use super::shell::{LIBRARY_PATH, Shell, parse_assignment};
use std::path::Path;

/// Returns the states in which a launcher of this kind may start its command. `arguments` are the
/// launcher's own.
pub fn states_after(kind: ProgramKind, arguments: &[String], mut shell: Shell) -> Vec<Shell> {
    match kind {
        ProgramKind::Env => apply_env(arguments, &mut shell),
        ProgramKind::UserSwitcher => shell.user = arguments.first().cloned(),
        // A program such as `sudo` may or may not pass the library path on.
        ProgramKind::FilteringTool | ProgramKind::Other
            if shell.environment().any(|(name, _)| name == LIBRARY_PATH) =>
        {
            let mut without_path = shell.clone();
            without_path.unset(LIBRARY_PATH);
            return [shell, without_path].map(|way| with_assignments(arguments, way)).into();
        }
        ProgramKind::FilteringTool | ProgramKind::Other => {
            shell = with_assignments(arguments, shell)
        }
        ProgramKind::Loader => {
            if let Some(path) = arguments.iter().skip_while(|word| *word != "--library-path").nth(1)
            {
                shell.export(LIBRARY_PATH, path);
            }
        }
        _ => {}
    }
    vec![shell]
}

/// Returns the shell's command and state for `su USER -c CODE`, or `None` for any other command.
pub fn su_command(
    program: &Path,
    arguments: &[String],
    shell: &Shell,
) -> Option<(Vec<String>, Shell)> {
    if !program.ends_with("su") && !program.ends_with("runuser") {
        return None;
    }
    let code = arguments.iter().skip_while(|word| *word != "-c").nth(1)?;

    // The value of `-s` is the path of a shell.
    let mut operands =
        arguments.iter().filter(|word| !word.starts_with(['-', '/']) && *word != code);
    let mut shell = shell.clone();
    shell.user = Some(operands.next().map_or("root", String::as_str).to_owned());
    if arguments.iter().any(|word| ["-", "-l", "--login"].contains(&word.as_str())) {
        shell.clear_variables();
        shell.run_unknown_code();
    }
    Some((vec!["/bin/sh".to_owned(), "-c".to_owned(), code.clone()], shell))
}

fn with_assignments(arguments: &[String], mut shell: Shell) -> Shell {
    for (name, value) in arguments.iter().filter_map(|word| parse_assignment(word)) {
        shell.export(name, value);
    }
    shell
}

fn apply_env(arguments: &[String], shell: &mut Shell) {
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if let Some((name, value)) = parse_assignment(word) {
            shell.export(name, value);
        } else if let Some(name) = word.strip_prefix("--unset=") {
            shell.unset(name);
        } else if let Some(name) = word.strip_prefix("-u") {
            shell.unset(if name.is_empty() { words.next().unwrap_or_default() } else { name });
        } else if ["-", "-i", "--ignore-environment"].contains(&word) {
            shell.clear_variables();
        } else if !["--", "-S"].contains(&word) {
            shell.run_unknown_code();
        }
    }
}
