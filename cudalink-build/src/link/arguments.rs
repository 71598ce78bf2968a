//! A plan as arguments for the C compiler that links an ELF file.

use super::paths::{is_system_dir, search_path_entry};
use super::plan::{Link, Plan};

/// Links one library. The linker drops it if nothing uses it, unless it is to be kept.
pub fn for_library(link: &Link) -> Vec<String> {
    let library = format!("-l{}", link.name);
    if !link.keep {
        return vec![library];
    }
    vec!["-Wl,--push-state,--no-as-needed".to_owned(), library, "-Wl,--pop-state".to_owned()]
}

pub fn for_search_path(plan: &Plan) -> Vec<String> {
    let mut arguments = Vec::new();
    for entry in &plan.search_path {
        arguments.extend(linker_option("-rpath", entry));
    }

    // GNU ld insists on finding the libraries' own dependencies.
    for dir in &plan.library_dirs {
        if !is_system_dir(dir)
            && let Ok(entry) = search_path_entry(dir)
            && !plan.search_path.contains(&entry)
        {
            arguments.extend(linker_option("-rpath-link", &entry));
        }
    }

    // DT_RPATH, unlike DT_RUNPATH, is inherited by libraries and outranks LD_LIBRARY_PATH.
    if !plan.search_path.is_empty() {
        arguments.push("-Wl,--disable-new-dtags".to_owned());
    }
    arguments
}

fn linker_option(option: &str, value: &str) -> Vec<String> {
    // The compiler splits what follows `-Wl,` at commas.
    if value.contains(',') {
        return ["-Xlinker", option, "-Xlinker", value].map(str::to_owned).to_vec();
    }
    vec![format!("-Wl,{option},{value}")]
}
