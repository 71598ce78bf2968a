//! What `doctor` says.

use crate::doctor::{Checkup, Choice, Chosen, Driver, Installed, Library};
use crate::helper::text::printable;
use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, styled};
use crate::text::display_path;
use crate::this_machine::InstalledGpu;

pub fn human(checkup: &Checkup) -> String {
    let mut out = installations(checkup);
    out += &format!("\n{}: {}\n", styled(BOLD, "Driver"), printable(&driver(&checkup.driver)));
    for warning in checkup.driver.iter().flat_map(|driver| &driver.warnings) {
        out += &format!("  {}: {}\n", styled(YELLOW, "warning"), printable(warning));
    }
    for InstalledGpu { name, architecture } in &checkup.gpus {
        let architecture = architecture.as_ref().map_or(String::new(), |it| format!(" ({it})"));
        out += &format!("{}: {}{architecture}\n", styled(BOLD, "GPU"), printable(name));
    }
    out.extend(checkup.choices.iter().map(choice));
    out
}

fn installations(checkup: &Checkup) -> String {
    let (title, target) = (styled(BOLD, "Installations"), printable(&checkup.target));
    let mut out = format!("{title} for {target}, in search order\n");

    let (empty, with_cuda): (Vec<_>, Vec<_>) =
        checkup.installations.iter().partition(|it| it.is_empty());
    if with_cuda.is_empty() {
        out += "  none has CUDA\n";
    }
    out.extend(with_cuda.into_iter().map(installation));

    for Installed { root, origin, .. } in empty {
        let line = format!("{} ({origin}): no CUDA", display_path(root));
        out += &format!("  {}\n", styled(DIM, line));
    }
    if let Some(why) = &checkup.restriction {
        out += &format!("  nothing else was searched, because {}\n", printable(why));
    }
    out
}

fn installation(installed: &Installed) -> String {
    let mut details = format!("{}, {}", installed.source, installed.origin);
    if !installed.cuda.is_empty() {
        details += &format!(", CUDA {}", installed.cuda.join(" and "));
    }
    let mut contents = Vec::from_iter(installed.libraries.iter().map(name_and_version));
    if installed.nvcc.is_some() {
        contents.push("nvcc".to_owned());
    }

    let root = styled(BOLD, display_path(&installed.root));
    let mut out = format!("  {root} ({})\n    {}\n", printable(&details), contents.join(", "));
    for problem in &installed.problems {
        out += &format!("    {}\n", styled(YELLOW, problem));
    }
    out
}

fn name_and_version(library: &Library) -> String {
    match &library.version {
        Some(version) => format!("{} {version}", library.name),
        None => library.name.to_owned(),
    }
}

fn driver(driver: &Option<Driver>) -> String {
    match driver {
        Some(Driver { path, version: Some(version), .. }) => format!("{path}, version {version}"),
        Some(Driver { path, version: None, .. }) => path.clone(),
        None => "none is installed; building and auditing need none".to_owned(),
    }
}

fn choice(choice: &Choice) -> String {
    let asker = styled(BOLD, choice.package.as_deref().unwrap_or("A build"));
    let mut out = format!("\n{asker} asks for {}\n", printable(&choice.wants));

    for rejection in &choice.rejected {
        out += &format!("  {} {}\n", styled(DIM, "passed over"), printable(rejection));
    }
    out += &match &choice.chosen {
        Some(found) => chosen(found),
        None => format!("  {}\n", styled(RED, "nothing fits")),
    };
    for warning in &choice.warnings {
        out += &format!("  {}: {}\n", styled(YELLOW, "warning"), printable(warning));
    }
    for help in &choice.help {
        out += &format!("  {}: {}\n", styled(BOLD, "help"), printable(help));
    }
    out
}

fn chosen(chosen: &Chosen) -> String {
    let mut source = chosen.root.as_ref().map_or("the driver alone".to_owned(), display_path);
    if let Some(cuda) = &chosen.cuda {
        source = format!("CUDA {cuda} from {source}");
    }
    let mut out = format!("  {} {source}\n", styled(GREEN, "chooses"));

    let file_line = |name: &str, path: &str| format!("    {name:<20} {}\n", display_path(path));
    out.extend(chosen.libraries.iter().map(|it| file_line(&name_and_version(it), &it.path)));
    out.extend(chosen.nvcc.iter().map(|path| file_line("nvcc", path)));
    out
}
