//! Fills in `[package.metadata.cudalink]`. A list that the user has written is extended, and any
//! other key is left as it is.

use super::further_features::FurtherFeature;
use super::packages::Member;
use crate::helper::catalog::{Abi, DRIVER};
use crate::helper::manifest::{LibraryRequest, LinkMode, Manifest};
use crate::helper::needs::Needs;
use crate::util::edits::{Log, push_like_last, table_at};
use anyhow::Result;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

/// The keys that lead to the table.
const PATH: [&str; 3] = ["package", "metadata", "cudalink"];

/// A key of the table, with its value.
pub type TableEntry = (&'static str, Value);

/// Returns the entries that state the `needs` of a member, in the order in which they are written.
///
/// If features choose the CUDA major, each library is listed once for each such feature, in place of
/// one `cuda-version`.
pub fn entries_for(
    needs: &Needs,
    member: &Member<'_>,
    further: &[FurtherFeature<'_>],
) -> Vec<TableEntry> {
    let mut entries = Vec::new();
    let choices = &member.major_features;
    if !needs.cuda.is_any() && choices.is_empty() {
        entries.push(("cuda-version", needs.cuda.to_string().into()));
    }

    // The table can have only one `feature`. If there are several, each entry names its own.
    let has_several = further.iter().any(|feature| feature.is_independent);
    let own_feature = if has_several { member.feature } else { None };

    for (key, mode) in [("link", LinkMode::Link), ("load", LinkMode::Load)] {
        let mut list = Array::new();
        for request in needs.requests.iter().filter(|request| request.mode == mode) {
            if choices.is_empty() {
                list.push(library_value(request, own_feature, None));
            }
            for (feature, major) in choices {
                list.push(library_value(request, Some(feature), Some(*major)));
            }
        }
        for FurtherFeature { name, needs, .. } in further {
            let requests = needs.requests.iter().filter(|request| request.mode == mode);
            list.extend(requests.map(|request| library_value(request, Some(name), None)));
        }
        entries.extend(list_entry(key, list));
    }

    // A tool that is needed at run time is listed under `run-time-files` alone.
    let mut tools = needs.tool_names();
    tools.retain(|tool| !needs.run_time_files.iter().any(|component| component.name == *tool));
    entries.extend(list_entry("tools", tools.into_iter().collect()));
    entries.extend(entry_for_run_time_files(needs));

    // As under `cargo cudalink build`, the program starts without a driver.
    let mut requests =
        further.iter().flat_map(|feature| &feature.needs.requests).chain(&needs.requests);
    if requests.any(|request| request.links_driver() && *request.spec == DRIVER) {
        entries.push(("driver", "lazy".into()));
    }
    if let Some(feature) = member.feature
        && choices.iter().all(|(choosing, _)| *choosing != feature)
        && !needs.is_empty()
        && !has_several
    {
        entries.push(("feature", feature.into()));
    }
    entries
}

/// Returns the entry `run-time-files`, or `None` if the program needs no such files.
fn entry_for_run_time_files(needs: &Needs) -> Option<TableEntry> {
    let names = needs.run_time_files.iter().map(|component| component.name);
    list_entry("run-time-files", names.collect())
}

/// Returns an entry for a list, or `None` if the list is empty.
fn list_entry(key: &'static str, list: Array) -> Option<TableEntry> {
    if list.is_empty() { None } else { Some((key, list.into())) }
}

/// Formats a library for the `link` or `load` list: as its name, or as an inline table if it has
/// options. `feature` is the one that the entry is for, which may choose a CUDA `major`.
fn library_value(request: &LibraryRequest, feature: Option<&str>, major: Option<u32>) -> Value {
    if !request.keep && !request.statically && feature.is_none() {
        return request.spec.name.into();
    }

    let mut table = InlineTable::new();
    table.insert("name", request.spec.name.into());
    // Other libraries, such as cuRAND, have version numbers of their own.
    if let Some(major) = major
        && (request.spec.follows_cuda_version || matches!(request.spec.abi, Abi::SameAsCuda))
    {
        table.insert("version", major.to_string().into());
    }
    if let Some(feature) = feature {
        table.insert("feature", feature.into());
    }
    if request.keep {
        table.insert("keep", true.into());
    }
    if request.statically {
        table.insert("static", true.into());
    }
    table.into()
}

/// Writes `entries` into the table in `document`. `existing` has the package's tables as they were
/// read, if it has any.
///
/// Returns a note for each list that only the workspace's table has. Other members use that list
/// too, so it is not extended.
pub fn add_missing(
    entries: Vec<TableEntry>,
    existing: Option<&Manifest>,
    document: &mut DocumentMut,
    log: &mut Log,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (key, value) in entries {
        let has_key = existing.map(|existing| existing.has_key(key)).transpose()?;
        if has_key != Some(true) {
            log.push(format!("set {key} = {value} in [package.metadata.cudalink]"));
            table_at(document, &PATH)?.insert(key, value.into());
        } else if let Value::Array(additions) = value {
            match own_value(document, key) {
                Some(list) => {
                    log.push(format!(
                        "added {additions} to `{key}` in [package.metadata.cudalink]"
                    ));
                    extend(list, additions);
                }
                None => notes
                    .push(format!("add {additions} to `{key}` in [workspace.metadata.cudalink]")),
            }
        }
    }
    Ok(notes)
}

/// Finds the value of a key in the package's own table.
fn own_value<'d>(document: &'d mut DocumentMut, key: &str) -> Option<&'d mut Value> {
    let mut item: &mut Item = document.as_item_mut();
    for part in PATH.into_iter().chain([key]) {
        item = item.as_table_like_mut()?.get_mut(part)?;
    }
    // A list may be written as `[[package.metadata.cudalink.link]]`.
    item.make_value();
    item.as_value_mut()
}

/// Appends `additions` to a list, or to a single value that stands for a list of one.
fn extend(list: &mut Value, additions: Array) {
    if !list.is_array() {
        let (only, decor) = (list.clone().decorated("", ""), list.decor().clone());
        *list = [only].into_iter().collect::<Array>().into();
        *list.decor_mut() = decor;
    }
    if let Value::Array(list) = list {
        for mut value in additions {
            value.decor_mut().clear();
            push_like_last(list, value);
        }
    }
}
