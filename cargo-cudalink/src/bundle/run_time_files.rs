//! The headers and tools that a program compiles kernels with, which go in the bundle's `cuda`
//! directory. A program that was built with a default for their variable looks there first.

use crate::audit::Case;
use crate::audit::run_time_files::{Place, search};
use crate::clients::RunTimeFile;
use std::path::PathBuf;
use walkdir::WalkDir;

/// Each file's place in the bundle, with its source. There are none if the program would not look
/// in the bundle, which the bundle's audit then reports.
pub fn places(case: &Case<'_>, file: &RunTimeFile) -> Vec<(String, PathBuf)> {
    let found = search(case, file);
    if found.lacking.is_some() || found.place == Place::Usual {
        return Vec::new();
    }

    let mut places = Vec::new();
    for name in file.component.shipped {
        let entries = WalkDir::new(found.root.join(name)).follow_links(true).into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            if let Ok(inside) = entry.path().strip_prefix(&found.root) {
                places.push((format!("cuda/{}", inside.display()), entry.path().to_owned()));
            }
        }
    }
    places
}
