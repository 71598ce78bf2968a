//! The JSON output of `install`, and the output of `install --dry-run`.

use crate::helper::store::lock::FILE_NAME;
use crate::helper::util::text::printable;
use crate::provision::install::{InstallOutcome, Preview, describe_download};
use crate::provision::tools::Offer;
use crate::util::text::display_path;
use indicatif::DecimalBytes;
use serde_json::{Value, json};

/// Describes the set of CUDA packages that `install` installed or reused.
pub fn json(outcome: &InstallOutcome) -> Value {
    let libraries: Vec<Value> = (outcome.selection.found())
        .map(|found| json!({ "name": found.spec.name, "path": found.path.to_string_lossy() }))
        .collect();
    json!({
        "schema": 1,
        "path": outcome.set.to_string_lossy(),
        "new": outcome.is_new,
        "cuda": outcome.selection.cuda.map(|cuda| cuda.to_string()),
        "reasons": outcome.reasons,
        "libraries": libraries,
    })
}

/// Lists what `install` would download. `would_lock` says that it would choose packages for the
/// lock.
pub fn preview(preview: &Preview, would_lock: bool) -> String {
    let mut out = match preview {
        Preview::Reuse(set) => {
            format!("Would download nothing: {} has it all\n", display_path(set))
        }
        Preview::Fetch(offers) => {
            let lines: String = offers.iter().map(describe_offer).collect();
            format!("Would download {}:\n{lines}", describe_download(offers))
        }
        Preview::FetchNewest(requirements) => format!(
            "Would download the newest wheels for {}\n\
             uv, or pip 25.3 or later, can tell which those are without downloading them\n",
            requirements.join(" ")
        ),
    };
    if would_lock {
        out += &format!("Would record the packages in {FILE_NAME}\n");
    }
    out
}

/// Describes what `install` would download, as JSON. What is not known is `null`.
pub fn preview_json(preview: &Preview, would_lock: bool) -> Value {
    let (set, offers) = match preview {
        Preview::Reuse(set) => (Some(set.to_string_lossy()), Some(&[][..])),
        Preview::Fetch(offers) => (None, Some(offers.as_slice())),
        Preview::FetchNewest(_) => (None, None),
    };
    let downloads: Option<Vec<Value>> =
        offers.map(|offers| offers.iter().map(offer_json).collect());
    json!({ "schema": 1, "path": set, "downloads": downloads, "locks": would_lock })
}

fn describe_offer(Offer { package, bytes }: &Offer) -> String {
    let size = bytes.map(|bytes| format!(" ({})", DecimalBytes(bytes))).unwrap_or_default();
    format!("  {} {}{size}\n", printable(&package.name), printable(&package.version))
}

fn offer_json(Offer { package, bytes }: &Offer) -> Value {
    json!({ "name": package.name, "version": package.version, "bytes": bytes })
}
