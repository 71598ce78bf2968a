//! What `install` says.

use crate::helper::config::Needs;
use crate::install::Outcome;
use crate::text::display_path;
use indicatif::DecimalBytes;
use serde_json::{Value, json};
use walkdir::WalkDir;

pub fn human(outcome: &Outcome, needs: &Needs) -> String {
    let cuda = outcome.selection.cuda.map_or("unknown".to_owned(), |cuda| cuda.to_string());
    format!("{} (CUDA {cuda}) in {}", needs.summary_of_names(), display_path(&outcome.set))
}

pub fn with_size(outcome: &Outcome, needs: &Needs) -> String {
    let files = WalkDir::new(&outcome.set).into_iter().flatten();
    let bytes = files.filter_map(|entry| entry.metadata().ok()).map(|it| it.len()).sum();
    format!("{}, {}", human(outcome, needs), DecimalBytes(bytes))
}

pub fn json(outcome: &Outcome) -> Value {
    let libraries = outcome.selection.found();
    let libraries =
        libraries.map(|it| json!({ "name": it.spec.name, "path": it.path.to_string_lossy() }));
    json!({
        "schema": 1,
        "path": outcome.set.to_string_lossy(),
        "new": outcome.is_new,
        "cuda": outcome.selection.cuda.map(|cuda| cuda.to_string()),
        "libraries": Vec::from_iter(libraries),
    })
}
