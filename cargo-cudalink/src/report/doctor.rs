//! What `doctor` says.

use super::{BOLD, DIM, GREEN, RED, YELLOW, styled};
use crate::doctor::{Checkup, Choice, Installed, Library};
use crate::helper::text::{join, printable};
use crate::text::display_path;
use std::fmt::Write;

pub fn human(checkup: &Checkup) -> String {
    let mut out = format!(
        "{} for {}, in search order\n",
        styled(BOLD, "Installations"),
        printable(&checkup.target)
    );
    let (with_cuda, empty): (Vec<&Installed>, Vec<&Installed>) = checkup
        .installations
        .iter()
        .partition(|i| !i.libraries.is_empty() || !i.problems.is_empty() || i.nvcc.is_some());
    for installed in &with_cuda {
        let releases = if installed.cuda.is_empty() {
            String::new()
        } else {
            format!(", CUDA {}", installed.cuda.join(" and "))
        };
        _ = writeln!(
            out,
            "  {} {}",
            styled(BOLD, display_path(&installed.root)),
            printable(&format!("({}, {}{releases})", installed.source, installed.origin))
        );
        let names = installed
            .libraries
            .iter()
            .map(with_version)
            .chain(installed.nvcc.iter().map(|_| "nvcc".to_owned()));
        _ = writeln!(out, "    {}", join(names, ", "));
        installed
            .problems
            .iter()
            .for_each(|problem| _ = writeln!(out, "    {}", styled(YELLOW, problem)));
    }
    if with_cuda.is_empty() {
        out += "  none has CUDA\n";
    }
    for installed in empty {
        _ = writeln!(
            out,
            "  {}",
            styled(
                DIM,
                format_args!("{} ({}): no CUDA", display_path(&installed.root), installed.origin)
            )
        );
    }
    checkup.restriction.iter().for_each(|why| {
        _ = writeln!(out, "  nothing else was searched, because {}", printable(why))
    });
    let driver = checkup.driver.as_ref().map_or(
        "none is installed; building and auditing need none".to_owned(),
        |driver| {
            format!(
                "{}{}",
                driver.path,
                driver
                    .version
                    .as_ref()
                    .map_or(String::new(), |version| format!(", version {version}"))
            )
        },
    );
    _ = writeln!(out, "\n{}: {}", styled(BOLD, "Driver"), printable(&driver));
    checkup.choices.iter().for_each(|choice| describe(&mut out, choice));
    out
}

fn with_version(library: &Library) -> String {
    library
        .version
        .as_ref()
        .map_or(library.name.to_owned(), |version| format!("{} {version}", library.name))
}

fn describe(out: &mut String, choice: &Choice) {
    let asker = choice.package.as_deref().unwrap_or("A build");
    _ = writeln!(out, "\n{} asks for {}", styled(BOLD, asker), printable(&choice.wants));
    choice.rejected.iter().for_each(|rejection| {
        _ = writeln!(out, "  {} {}", styled(DIM, "passed over"), printable(rejection))
    });
    match &choice.chosen {
        None => _ = writeln!(out, "  {}", styled(RED, "nothing fits")),
        Some(chosen) => {
            let release =
                chosen.cuda.as_ref().map_or(String::new(), |cuda| format!("CUDA {cuda} from "));
            _ = writeln!(
                out,
                "  {} {release}{}",
                styled(GREEN, "chooses"),
                printable(
                    &chosen.root.as_ref().map_or("the driver alone".to_owned(), display_path)
                )
            );
            let files =
                chosen.libraries.iter().map(|library| (with_version(library), &library.path));
            for (name, path) in
                files.chain(chosen.nvcc.iter().map(|path| ("nvcc".to_owned(), path)))
            {
                _ = writeln!(out, "    {name:<20} {}", printable(&display_path(path)));
            }
        }
    }
    choice.warnings.iter().for_each(|warning| {
        _ = writeln!(out, "  {}: {}", styled(YELLOW, "warning"), printable(warning))
    });
    choice
        .help
        .iter()
        .for_each(|help| _ = writeln!(out, "  {}: {}", styled(BOLD, "help"), printable(help)));
}
